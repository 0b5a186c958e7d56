"""The cache and its downloads, against a server that is a dictionary."""

import io
from types import SimpleNamespace

import pytest

from farmsite.agent.files.cache import Cache, Crowded
from farmsite.agent.files.downloads import Download
from farmsite.agent.files.listings import Listings
from farmsite.agent.files.transfer import FileTransfer, TransferFailed
from sessions.manifests import Entry, batch_header
from tests.support.files import sha

MB = 2**20


class Shelf:
    def __init__(self, blobs, *, obeys_ranges=True):
        self.blobs, self.obeys_ranges, self.ranges = blobs, obeys_ranges, []

    def insist(self, step):
        return step()

    def request(self, method, path, document=None, Range=""):
        if document:
            parts = ((name, self.blobs[name]) for name in document["sha256"])
            body = b"".join(batch_header(name, len(data)) + data for name, data in parts)
            return SimpleNamespace(body=io.BytesIO(body))
        self.ranges.append(Range)
        start = int(Range[6:-1]) * self.obeys_ranges
        body = io.BytesIO(self.blobs[path.split("/")[1]][start:])
        return SimpleNamespace(status=206 if self.obeys_ranges else 200, body=body)

    def read(self, response):
        return response.body.read()

    def read_into(self, response, buffer):
        return response.body.readinto(buffer)


def bring(cache, data, shelf=None):
    name = sha(data)
    with cache.holding({name: len(data)}, 0):
        download = Download(cache, shelf or Shelf({name: data}), FileTransfer())
        download.bring({name: len(data)}, [Entry("scene", name, len(data), False)])
    return name


def test_the_least_recently_used_goes_first_and_nothing_that_is_held(tmp_path):
    cache = Cache(tmp_path, 3 * MB)
    a, b, c = (bring(cache, letter * MB) for letter in (b"a", b"b", b"c"))
    bring(cache, b"a" * MB, Shelf({}))
    with cache.holding({b: MB}, 0):
        d = bring(cache, b"d" * MB)
        with pytest.raises(Crowded):
            bring(cache, b"e" * 3 * MB)
    assert {each.name for each in tmp_path.iterdir()} == {a, b, d}
    assert not cache.has(c)
    assert bring(cache, b"e" * 3 * MB) == next(tmp_path.iterdir()).name


@pytest.mark.parametrize(
    ("left", "obeys_ranges", "asked"),
    [
        (b"aaa", True, ["bytes=3-"]),
        (b"aaa", False, ["bytes=3-"]),
        (b"bad", True, ["bytes=3-", "bytes=0-"]),
    ],
)
def test_a_later_agent_resumes_a_blob_and_checks_all_of_it(tmp_path, left, obeys_ranges, asked):
    data = b"a" * 3 * MB
    (tmp_path / f"{sha(data)}.part").write_bytes(left)
    shelf = Shelf({sha(data): data}, obeys_ranges=obeys_ranges)
    name = bring(Cache(tmp_path, 0), data, shelf)
    assert ((tmp_path / name).read_bytes(), shelf.ranges) == (data, asked)


def test_a_blob_that_a_power_cut_left_short_is_fetched_again(tmp_path):
    (tmp_path / sha(b"whole")).touch()
    assert (tmp_path / bring(Cache(tmp_path, 0), b"whole")).read_bytes() == b"whole"


@pytest.mark.parametrize("size", [10, 2 * MB])
def test_a_blob_with_the_wrong_hash_is_named_and_never_kept(tmp_path, size):
    with pytest.raises(TransferFailed, match="The input scene arrived with the wrong hash"):
        bring(Cache(tmp_path, 0), b"a" * size, Shelf({sha(b"a" * size): b"b" * size}))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("path", "name"),
    [(path, "0" * 64) for path in ("../a", "/a", "a/../../b", "C:a", "a\\b")]
    + [("a", "../secret")],
)
def test_a_list_that_leads_out_of_the_tree_or_the_cache_is_refused(tmp_path, path, name):
    shelf = Shelf({})
    shelf.json = lambda *_: {"files": [[path, name, 1, False]]}
    with pytest.raises(ValueError, match="the server's list"):
        Listings(tmp_path / "landmarks").of({"inputs": "digest", "upstream": False}, shelf)
