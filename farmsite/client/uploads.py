"""Freezing files on the farm: hash them, declare them, and send what it lacks."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from farmsite.client.errors import ApiError, FileError
from farmsite.client.file_records import READ_FLAGS, hash_file, is_same_version, remember
from farmsite.client.transfers import PIECE_BYTES, Meter, Progress, keep_trying, size_text
from sessions.manifests import (
    BATCH_BYTES,
    MAX_FILES,
    SMALL_BLOB,
    BadPath,
    Entry,
    batch_header,
    check_paths,
)

if TYPE_CHECKING:
    from farmsite.client import Client

_MOST_KEPT_BYTES = 64 * 2**20  # Of small files, so that they are read just once.


class Upload:
    """Making one checks all that can be checked without reading a file."""

    def __init__(
        self,
        farm: Client,
        files: Mapping[str, str | os.PathLike[str]],
        progress: Progress,
        outage: float = 60,
    ) -> None:
        self.farm, self.progress, self.outage = farm, progress, outage
        self.files = {path: os.fspath(local) for path, local in files.items()}
        if len(files) > MAX_FILES:
            raise FileError(f"A job has {MAX_FILES:,} inputs at most, and this has {len(files):,}.")
        try:
            for path in files:
                path.encode()
            check_paths(files)
        except UnicodeError:
            raise FileError(
                f"The name {path!a} is not UTF-8, or this machine's locale is not. Rename it, or "
                "set LANG=C.UTF-8."
            ) from None
        except BadPath as error:
            raise FileError(str(error)) from None
        self.statuses = {path: _input_status(local) for path, local in self.files.items()}
        self.size = sum(status.st_size for status in self.statuses.values())
        self._refuse_too_large()
        self.blobs: dict[str, Entry] = {}
        self.kept: dict[str, bytes] = {}

    def send(self) -> dict[str, Any]:
        entries = list(self._hash())
        self.blobs = {entry.sha256: entry for entry in entries}
        body = {"files": entries}
        reply = self.farm._send("POST", "manifests/", body, retry_for=self.outage, repeatable=True)
        declared = self.farm._json(reply)
        self.route = f"manifests/{declared['id']}/"
        self.meter = Meter(self.progress, "uploading", self._bytes_lacking(declared))
        states = [declared]

        def send_missing() -> None:
            self._send_missing(states.pop() if states else self.farm.get(self.route))

        keep_trying(send_missing, self.meter, self.outage)
        sent = {"sent_files": len(declared["missing"]), "sent_size": self.meter.total}
        return {"manifest": declared["id"], "files": len(entries), "size": self.size, **sent}

    def _refuse_too_large(self) -> None:
        limits = self.farm.get("manifests/limits/")
        for path, status in self.statuses.items():
            if status.st_size > limits["max_file_size"]:
                raise FileError(
                    f"The input {path!r} is {size_text(status.st_size)}, and this farm takes files "
                    f"of {size_text(limits['max_file_size'])} at most (FARM_MAX_FILE_SIZE)."
                )
        if self.size > limits["max_upload_size"]:
            raise FileError(
                f"The inputs come to {size_text(self.size)}, and this farm takes "
                f"{size_text(limits['max_upload_size'])} at most (FARM_MAX_UPLOAD_SIZE)."
            )

    def _hash(self) -> Iterator[Entry]:
        from functools import partial
        from hashlib import sha256

        meter, room = Meter(self.progress, "hashing", self.size), _MOST_KEPT_BYTES
        for path in sorted(self.files):
            local, status = self.files[path], self.statuses[path]
            try:
                if status.st_size <= SMALL_BLOB:
                    content = _read_small(local, status)
                    digest = sha256(content).hexdigest()
                    if (room := room - len(content)) >= 0:
                        self.kept[digest] = content
                    meter.add(path, len(content))
                else:
                    digest = hash_file(local, status, partial(meter.add, path))
                    if not is_same_version(status, os.stat(local)):
                        raise _changed(local)
            except OSError as error:
                raise _unreadable(local, error) from None
            yield Entry(path, digest, status.st_size, bool(status.st_mode & stat.S_IXUSR))

    def _bytes_lacking(self, state: dict[str, Any]) -> int:
        held = state["partial"]
        return sum(self.blobs[each].size - held.get(each, 0) for each in state["missing"])

    def _send_missing(self, state: dict[str, Any]) -> None:
        self.meter.done = self.meter.total - self._bytes_lacking(state)
        missing = [self.blobs[digest] for digest in state["missing"]]
        for batch, body in self._batches(entry for entry in missing if entry.size <= SMALL_BLOB):
            self._put("POST", "blobs/", [body], len(body), batch)
            self.meter.add(batch[-1].path, sum(entry.size for entry in batch))
        for entry in missing:
            if entry.size > SMALL_BLOB:
                offset = state["partial"].get(entry.sha256, 0)
                route = f"blobs/{entry.sha256}/?offset={offset}"
                self._put("PUT", route, self._pieces(entry, offset), entry.size - offset, [entry])

    def _batches(self, entries: Iterable[Entry]) -> Iterator[tuple[list[Entry], bytes]]:
        batch: list[Entry] = []
        pieces: list[bytes] = []
        room = BATCH_BYTES
        for entry in entries:
            header = batch_header(entry.sha256, entry.size)
            if (size := len(header) + entry.size) > room:
                yield batch, b"".join(pieces)
                batch, pieces, room = [], [], BATCH_BYTES
            batch.append(entry)
            pieces += header, self._content(entry)
            room -= size
        if batch:
            yield batch, b"".join(pieces)

    def _put(
        self, method: str, route: str, body: Iterable[bytes], size: int, entries: list[Entry]
    ) -> None:
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        try:
            self.farm._send(method, self.route + route, retry_for=0, headers=headers, stream=body)
        except ApiError as error:
            if error.errors[0].get("code") == "wrong_hash":
                self._blame_changed(entries)
            raise

    def _blame_changed(self, entries: list[Entry]) -> None:
        """A file can change and keep its size and time, so the farm is the first to notice."""
        for entry in entries:
            local = self.files[entry.path]
            remember("hash", local, "")
            if hash_file(local, _input_status(local), lambda size: None) != entry.sha256:
                raise _changed(local) from None

    def _content(self, entry: Entry) -> bytes:
        local = self.files[entry.path]
        try:
            return self.kept.get(entry.sha256) or _read_small(local, self.statuses[entry.path])
        except OSError as error:
            raise _unreadable(local, error) from None

    def _pieces(self, entry: Entry, offset: int) -> Iterator[bytes]:
        local = self.files[entry.path]
        try:
            with open(os.open(local, READ_FLAGS), "rb", buffering=0) as file:
                file.seek(offset)
                while offset < entry.size:
                    piece = file.read(min(PIECE_BYTES, entry.size - offset))
                    now = os.fstat(file.fileno())
                    if not piece or not is_same_version(self.statuses[entry.path], now):
                        raise _changed(local)
                    yield piece
                    offset += len(piece)
                    self.meter.add(entry.path, len(piece))
        except OSError as error:
            raise _unreadable(local, error) from None


def _input_status(local: str) -> os.stat_result:
    try:
        status = os.stat(local)
    except OSError as error:
        raise _unreadable(local, error) from None
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, a socket or a device"
        raise FileError(f"The input {local} is {kind}, and only files can travel.")
    return status


def _read_small(local: str, status: os.stat_result) -> bytes:
    """With no file object, which would cost more than the reading."""
    descriptor = os.open(local, READ_FLAGS)
    try:
        content = os.read(descriptor, status.st_size + 1)
        while len(content) < status.st_size and (more := os.read(descriptor, status.st_size)):
            content += more
        if len(content) != status.st_size or not is_same_version(status, os.fstat(descriptor)):
            raise _changed(local)
        return content
    finally:
        os.close(descriptor)


def _changed(local: str) -> FileError:
    return FileError(
        f"The input {local} changed while it was being read, so nothing was submitted. "
        "Submit again once it is saved."
    )


def _unreadable(local: str, error: OSError) -> FileError:
    return FileError(f"Cannot read the input {local}: {error.strerror}.")
