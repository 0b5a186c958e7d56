"""Bringing a job's outputs home, without harming a file that is someone's work."""

from __future__ import annotations

import errno
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from farmsite.client.errors import ApiError, FarmError, FileError, Unreachable
from farmsite.client.file_records import hash_file, is_same_version, recall, remember
from farmsite.client.inputs import is_inside
from farmsite.client.transfers import (
    PARTIAL_SUFFIX,
    PIECE_BYTES,
    Meter,
    Progress,
    keep_trying,
    size_text,
)
from sessions.manifests import BadPath, Entry, check_paths

if TYPE_CHECKING:
    from farmsite.client import Client

_RELIST_AFTER = 30  # Seconds. A retry can start and end between two looks at a job's counts.
_REPLACED, _LOST = 404, 410
_PARTIAL_FLAGS = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)


class _LeftAlone(FileError):
    """One output cannot land. The others still do."""


class Fetcher:
    """Keeps a folder up to date with a job's outputs. Use each on one thread.

    `to` defaults to the job's `workdir`. Or `place` is given each relative path, and returns
    where it goes, or None to skip it. Unless `overwrite` is set, a file is replaced only if an
    earlier fetch wrote it and it has not changed since.

    By relative path, `fetched` holds where each current output is, and `refused` why one is not.
    """

    def __init__(
        self,
        farm: Client,
        job: int,
        to: str | os.PathLike[str] | None = None,
        *,
        place: Callable[[str], str | os.PathLike[str] | None] | None = None,
        overwrite: bool = False,
        progress: Progress = None,
        outage: float = 60,
    ) -> None:
        self.fetched: dict[str, str] = {}
        self.refused: dict[str, str] = {}
        self.folder = "" if to is None else os.path.abspath(to)
        self._farm, self._job, self._place = farm, job, place or self._in_folder
        self._overwrite, self._progress, self._outage = overwrite, progress, outage
        self._landed: dict[str, str] = {}  # The hash of each of `fetched`.
        self._counts, self._listed_at = None, 0.0
        if to is None and place is None:
            self.folder = self._own_workdir()

    def keep_up(self, job: dict[str, Any]) -> list[str]:
        """`fetch`, if this look at the job shows that there may be more. For `Client.wait`."""
        is_quiet = job["counts"] == self._counts and job["state"] == "active"
        if is_quiet and time.monotonic() < self._listed_at + _RELIST_AFTER:
            return []
        written = self.fetch()
        self._counts, self._listed_at = job["counts"], time.monotonic()
        return written

    def fetch(self) -> list[str]:
        """Download what is new, and return the local paths that were written."""
        written: list[str] = []
        keep_trying(lambda: self._fetch_new(written), Meter(None, "listing", 0), self._outage)
        return written

    def _fetch_new(self, written: list[str]) -> None:
        rows = self._farm.files(self._job, "output")
        listed = [Entry(*(row[field] for field in Entry._fields)) for row in rows]
        new = [entry for entry in listed if self._landed.get(entry.path) != entry.sha256]
        meter = Meter(self._progress, "downloading", sum(entry.size for entry in new))
        self.refused = {}
        for entry in new:
            self.fetched.pop(entry.path, None)
            self._landed.pop(entry.path, None)
            start = meter.done
            try:
                if local := self._local_path(entry):
                    written += [local] if self._land(entry, local, meter) else []
                    self.fetched[entry.path], self._landed[entry.path] = local, entry.sha256
            except _LeftAlone as error:
                self.refused[entry.path] = str(error)
            except ApiError as error:
                if error.status == _REPLACED:
                    raise Unreachable(str(error)) from None  # So that the files are listed again.
                if error.status != _LOST:
                    raise
                self.refused[entry.path] = f"{entry.path}: {error}"
            meter.add(entry.path, start + entry.size - meter.done)
        _remove_partials(written)

    def _own_workdir(self) -> str:
        job = self._farm.job(self._job)
        # Else a job's author would choose where someone else's machine writes.
        if job["user"] != self._farm.get("me/")["name"]:
            raise FileError(f"Job {self._job} is {job['user']}'s, so say which folder to fetch to.")
        if not os.path.isabs(job["workdir"]) or (os.name == "nt" and job["workdir"][0] == "/"):
            raise FileError(
                f"Job {self._job}'s workdir, {job['workdir']!r}, is no path on this machine, so "
                "say which folder to fetch to."
            )
        return os.path.abspath(job["workdir"])

    def _local_path(self, entry: Entry) -> str:
        try:
            check_paths([entry.path])
        except BadPath as error:
            raise _LeftAlone(str(error)) from None
        if not re.fullmatch("[0-9a-f]{64}", entry.sha256):
            raise FarmError(f"The farm gave no SHA-256 for {entry.path!r}.")
        local = self._place(entry.path)
        return os.path.abspath(local) if local else ""

    def _in_folder(self, path: str) -> str:
        local = os.path.join(self.folder, *path.split("/"))
        real = os.path.realpath(os.path.dirname(local))
        if not is_inside(real, os.path.realpath(self.folder)):
            raise _LeftAlone(f"{local} was not written: a link leads out of the folder, to {real}.")
        return local

    def _land(self, entry: Entry, local: str, meter: Meter) -> bool:
        """Whether it had to be written."""
        with _writing(local):
            before = _status_if_any(local)
            if before and not stat.S_ISREG(before.st_mode):
                raise _LeftAlone(f"{local} was not replaced: it is a folder or a link, not a file.")
            if before:
                digest = hash_file(local, before, lambda size: None)
                if digest == entry.sha256:
                    return False
                if not self._overwrite and digest != (ours := recall("fetched", local)):
                    why = "has changed since it was fetched" if ours else "was not fetched"
                    raise _LeftAlone(f"{local} was not replaced: it {why}, and the farm's differs.")
            download = _Download(self._farm, self._job, entry, local, meter)
            keep_trying(download.resume, meter, self._outage)
            after = _status_if_any(local)
            if after and not (before and is_same_version(before, after)):
                if hash_file(local, after, lambda size: None) == entry.sha256:
                    return False  # Another fetch was quicker.
                if not self._overwrite:
                    raise _LeftAlone(f"{local} was not replaced: it changed during the download.")
            os.replace(download.partial, local)
        remember("fetched", local, entry.sha256)
        return True


class _Download:
    """One version of one output, into a hidden file beside its place.

    Two fetches may share that file, since each writes the same bytes at the same offsets.
    """

    def __init__(self, farm: Client, job: int, entry: Entry, local: str, meter: Meter) -> None:
        self.farm, self.entry, self.local = farm, entry, local
        self.meter, self.start = meter, meter.done
        self.partial = f"{_partial_stem(local)}-{entry.sha256[:16]}{PARTIAL_SUFFIX}"
        query = urlencode({"role": "output", "path": entry.path, "sha256": entry.sha256})
        self.route = f"jobs/{job}/files/download/?{query}"

    def resume(self) -> None:
        """Leaves the partial file whole and checked."""
        from hashlib import sha256

        os.makedirs(os.path.dirname(self.partial), exist_ok=True)
        mode = 0o777 if self.entry.executable else 0o666
        with open(os.open(self.partial, _PARTIAL_FLAGS, mode), "r+b") as self.file:
            self.digest, self.meter.done = sha256(), self.start
            while piece := self.file.read(PIECE_BYTES):
                self._count(piece)
            held = self.file.tell()
            if held < self.entry.size:
                self._require_room(self.entry.size - held)
                headers = {"Range": f"bytes={held}-"} if held else {}
                self.farm._send("GET", self.route, retry_for=0, headers=headers, receive=self._save)
        if self.digest.hexdigest() != self.entry.sha256:
            os.remove(self.partial)
            if held:  # What was kept may be at fault.
                return self.resume()
            raise _LeftAlone(f"{self.local} was not written: the farm's bytes have a wrong hash.")
        return None

    def _require_room(self, size: int) -> None:
        import shutil

        if size > (free := shutil.disk_usage(os.path.dirname(self.partial)).free):
            raise FileError(
                f"The disk is too full for {self.local}: it needs {size_text(size)}, and "
                f"{size_text(free)} is free. Make room, and fetch again."
            )

    def _save(self, response: Any) -> bytes:
        from hashlib import sha256

        if response.status != 206:  # A proxy may ignore the range.
            self.file.seek(0)
            self.digest, self.meter.done = sha256(), self.start
        buffer = memoryview(bytearray(min(PIECE_BYTES, self.entry.size)))
        while left := self.entry.size - self.file.tell():
            piece = buffer[: response.readinto(buffer[:left])]
            if not piece:
                raise ConnectionError("the download was cut")
            with _writing(self.local):  # Or it would be taken for the network's fault.
                self.file.write(piece)
            self._count(piece)
        return b""

    def _count(self, piece: bytes | memoryview) -> None:
        self.digest.update(piece)
        self.meter.add(self.entry.path, len(piece))


@contextmanager
def _writing(local: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise FileError(f"The disk is full, at {local}. Make room, and fetch again.") from None
        raise _LeftAlone(f"Cannot write {local}: {error.strerror}.") from None


def _status_if_any(local: str) -> os.stat_result | None:
    with suppress(FileNotFoundError):
        return os.lstat(local)
    return None


def _partial_stem(local: str) -> str:
    from hashlib import sha256

    folder, name = os.path.split(local)
    return os.path.join(folder, f".{sha256(os.fsencode(name)).hexdigest()[:16]}")


def _remove_partials(written: list[str]) -> None:
    """Those of versions that a retry replaced before they had all come."""
    stems = set(map(_partial_stem, written))
    for folder in set(map(os.path.dirname, written)):
        with suppress(OSError):
            for path in (os.path.join(folder, name) for name in os.listdir(folder)):
                if (
                    path.endswith(PARTIAL_SUFFIX)
                    and path.removesuffix(PARTIAL_SUFFIX)[:-17] in stems
                ):
                    os.remove(path)
