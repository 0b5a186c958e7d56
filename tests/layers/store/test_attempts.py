"""What hosts may read and write, and whose outputs count."""

import pytest
from rest_framework.exceptions import PermissionDenied

from layers.actions.deletion import delete_job
from layers.actions.dependencies import add_dependency
from layers.launch.frames import frame_launches
from layers.models import Frame, Job, Layer
from sessions.access.tokens import issue_token
from sessions.check import differences
from sessions.common.errors import Conflict
from sessions.manifests import read_batch
from sessions.models import Grant
from tests.support.api import Caller
from tests.support.files import (
    agent_of,
    download,
    entries,
    files_of,
    sha,
    upload,
    upload_outputs,
)
from tests.support.ledger import (
    actor,
    add_host,
    command,
    cycle,
    finish,
    live_grants,
    recut,
    submit,
)

pytestmark = pytest.mark.usefixtures("folder", "checked", "host")

TREE = {f"tex/{number}.png": b"wood %d" % number for number in range(12)} | {"empty": b""}


def start(user, *layers, tree=TREE):
    job = Job.objects.get(pk=user.submit(*layers, inputs=upload(user, tree))["id"])
    cycle()
    return job


def number_of(grant):
    return Frame.objects.get(pk=grant.unit).number


def render(grants, name="sim"):
    for grant in grants:
        number = number_of(grant)
        upload_outputs(grant, {f"{name}.{number}": f"{name} {number}".encode()})
    finish(grants)


def upstream_of(grant):
    agent, base = agent_of(grant.host), f"transfers/{grant.uuid}/"
    listed = agent.read(f"{base}upstream/")["files"]
    return [download(agent, f"{base}blobs/{sha256}/").decode() for _, sha256, *_ in listed]


def test_a_host_reads_its_attempts_inputs(artist, host):
    job = start(artist)
    agent, base = agent_of(host), f"transfers/{live_grants()[0].uuid}/"
    assert sha(download(agent, f"{base}manifest/")) == job.inputs.digest
    assert agent.read(f"{base}manifest/")["files"] == sorted(entries(TREE)["files"])
    assert download(agent, f"{base}blobs/{sha(b'wood 3')}/", 206, Range="bytes=2-") == b"od 3"
    data = agent.post(f"{base}blobs/", {"sha256": list(map(sha, TREE.values()))}).getvalue()
    sent = {key: data[first : first + size] for key, first, size in read_batch(data)}
    assert sent == {sha(blob): blob for blob in TREE.values()}


def test_a_host_reads_nothing_else(artist, host):
    upload(artist, {"diary": b"secret"})
    start(artist)
    [grant] = live_grants()
    agent, base = agent_of(host), f"transfers/{grant.uuid}/"
    assert b"no_blob" in download(agent, f"{base}blobs/{sha(b'secret')}/", 404)
    agent.refusal("post", f"{base}blobs/", {"sha256": [sha(b"secret")]}, expect=404)
    claimed = agent.call("put", f"{base}outputs/", entries({"mine": b"secret"}), expect=200)
    assert claimed["missing"] == [sha(b"secret")]
    own = f"{base}blobs/{sha(b'wood 3')}/"
    download(agent_of(add_host("other")), own, 404)
    download(Caller(issue_token(kind="agent")), own, 401)
    download(artist, own, 401)
    finish([grant], "failed")
    assert b"no_grant" in download(agent, own, 404)
    agent.refusal("put", f"{base}outputs/", entries({"late": b"x"}), expect=404)


def test_a_lost_attempt_is_told_to_try_again(artist, host):
    start(artist)
    [grant] = live_grants()
    finish([grant], "failed")
    Grant.objects.filter(pk=grant.pk).update(stray="unheard")
    assert b"grant_lost" in download(agent_of(host), f"transfers/{grant.uuid}/outputs/", 409)
    Grant.objects.filter(pk=grant.pk).update(stray="")


def test_outputs_count_only_with_the_attempt_that_wins(artist, colleague):
    job = start(artist)
    for picture, cause, seen in [
        (b"half", "failed", {}),
        (b"good", "succeeded", {"a.exr": b"good", "good.log": b""}),
        (b"torn", "failed", {"a.exr": b"good", "good.log": b""}),
        (b"best", "succeeded", {"a.exr": b"best", "best.log": b""}),
    ]:
        if not live_grants():
            [first, _] = artist.read_all(f"jobs/{job.pk}/files/", role="output")
            command("retry-frames", job, state=["succeeded"])
            cycle()
        before = files_of(artist, job.pk, "output")
        upload_outputs(live_grants()[0], {"a.exr": picture, f"{picture.decode()}.log": b""})
        assert files_of(artist, job.pk, "output") == before
        finish(live_grants(), cause)
        assert files_of(colleague, job.pk, "output") == seen
    assert (first["layer"], first["frames"], first["role"]) == ("render", "1", "output")
    assert b"replaced" in download(artist, first["url"], 404)
    both = artist.read_all(f"jobs/{job.pk}/files/", page_size=2)
    assert [file["path"] for file in both] == [*sorted(TREE), "a.exr", "best.log"]


def test_the_check_finds_a_success_without_its_outputs(artist, host):
    start(artist)
    [grant] = live_grants()
    path = f"transfers/{grant.uuid}/outputs/"
    agent_of(host).call("put", path, entries({"a.exr": b"never sent"}), expect=200)
    finish([grant])
    assert differences() == [f"Grant {grant.pk} succeeded, and the store lacks its output 'a.exr'."]
    Grant.objects.filter(pk=grant.pk).update(cause="failed")


@pytest.mark.parametrize(
    ("depends", "given"),
    [
        ({"type": "frame_by_frame"}, ["sim 2"]),
        ({"type": "previous_frame"}, ["sim 1"]),
        ({"type": "whole"}, ["sim 1", "sim 2", "sim 3"]),
        ({"frame": 3}, ["sim 3"]),
    ],
)
def test_a_frame_gets_the_outputs_of_just_what_it_waits_for(artist, host, depends, given):
    start(
        artist,
        {"name": "sim", "frames": "1-3"},
        {"name": "other", "frames": "4"},
        {"frames": "2-3", "depends": [{"layer": "sim", **depends}]},
    )
    render(live_grants())
    cycle()
    [grant] = [each for each in live_grants(Layer.objects.last()) if number_of(each) == 2]
    assert upstream_of(grant) == given
    download(agent_of(host), f"transfers/{grant.uuid}/blobs/{sha(b'sim 4')}/", 404)


@pytest.mark.parametrize(
    ("depends", "given"),
    [
        ([{"type": "frame_by_frame"}], ["sim 3"]),
        ([{"type": "previous_frame"}, {"frame": 4}], ["sim 2"]),
        ([{"type": "whole"}], ["sim 1", "sim 2", "sim 3"]),
        ([{"frame": 4, "for_frame": 3}, {"frame": 1}], ["sim 1"]),
    ],
)
def test_an_unblocked_frame_gets_those_of_its_upstreams_files_that_exist(artist, depends, given):
    comp = {"name": "comp", "frames": "3-4", "chunk": 2, "command": ["go", "{frames}"]}
    comp["depends"] = [{"layer": "sim", **each} for each in depends]
    job = start(artist, {"name": "sim", "frames": "1-4"}, comp)
    render(live_grants()[:3])
    frame = Frame.objects.get(layer__name="comp")
    artist.call("post", f"jobs/{job.pk}/unblock-frames/", {"ids": [frame.pk]}, expect=200)
    cycle()
    [grant] = live_grants(frame.layer)
    assert frame_launches([grant])[0]["files"]["upstream"]
    assert upstream_of(grant) == given


def test_outputs_reach_a_colleagues_job_that_waits_for_them(artist, colleague):
    first = start(artist, {"frames": "1-2"})
    second = start(colleague, {"depends": [{"job": first.pk}]}, tree={})
    render(live_grants(first))
    cycle()
    assert upstream_of(live_grants(second)[0]) == ["sim 1", "sim 2"]


def test_a_dependant_gets_the_files_of_the_new_range_alone(artist):
    sim = {"name": "sim", "frames": "1-4", "chunk": 4, "command": ["go", "{frames}"]}
    comp = {"name": "comp", "frames": "2", "depends": [{"layer": "sim", "type": "frame_by_frame"}]}
    later = [comp | {"paused": True}, {"name": "movie", "depends": ["sim"], "paused": True}]
    job = start(artist, sim | {"outputs": ["./sim.{frame}"]}, *later)
    upload_outputs(live_grants()[0], {f"sim.{n}": b"%d" % n for n in range(1, 5)})
    finish(live_grants())
    for layer, body in zip(job.layers.all(), [{"frames": "2-3"}, {}, {}], strict=True):
        artist.call("patch", f"layers/{layer.pk}/", body | {"paused": False}, expect=200)
    cycle()
    assert [upstream_of(grant) for grant in live_grants()] == [["2", "3"]] * 2
    assert len(artist.read_all(f"jobs/{job.pk}/files/", role="output")) == 4


def test_a_dropped_frames_folder_is_withheld_too(artist):
    sim = {"name": "sim", "frames": "1,10", "outputs": ["sim/{frame}"]}
    job = start(artist, sim, {"name": "movie", "depends": ["sim"], "paused": True})
    for grant in live_grants():
        upload_outputs(grant, {f"sim/{number_of(grant)}/a/mesh": b"%d" % number_of(grant)})
    finish(live_grants())
    recut(job.layers.get(name="sim"), frames="10")
    recut(job.layers.get(name="movie"), paused=False)
    cycle()
    assert upstream_of(live_grants()[0]) == ["10"]


def test_only_an_admin_brings_another_jobs_files_into_an_admins_frames(artist):
    root, theirs = actor("root", "admin"), {"type": "whole", "job": start(artist).pk}
    add_dependency(theirs, submit(by=root).pk, actor=actor())
    travelling = submit(by=root, inputs=[])
    with pytest.raises(PermissionDenied):
        add_dependency(theirs, travelling.pk, actor=actor())
    add_dependency(theirs, travelling.pk, actor=root)


def test_outputs_stay_while_a_job_that_reads_them_may_be_retried(artist):
    first = start(artist)
    second = start(artist, {"depends": [{"job": first.pk}]})
    render(live_grants(first))
    cycle()
    command("kill", second)
    finish(live_grants(), "killed")
    with pytest.raises(Conflict, match="depends on it"):
        delete_job(first.pk, actor=actor())
    command("retry-frames", second, state=["waiting", "dead", "depend"])
    cycle()
    assert upstream_of(live_grants()[0]) == ["sim 1"]
    finish(live_grants())
    delete_job(first.pk, actor=actor())
