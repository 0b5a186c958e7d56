"""Sends a frame's outputs to the server."""

import hashlib
import os
import stat
import sys
from collections.abc import Container, Iterator
from io import FileIO

from farmsite.agent.files.downloads import PIECE_BYTES, in_batches
from farmsite.agent.files.server import Away, FileServer, Refused
from farmsite.agent.files.transfer import FileTransfer, TransferFailed
from farmsite.agent.runner.interface import Folder
from sessions.manifests import SMALL_BLOB, Entry, batch_header

CHANGED = "changed while it was being uploaded"


def _unfit(path: str, reason: object) -> TransferFailed:
    return TransferFailed("missing_output", f"Exited with 0, but the output {path} {reason}.")


class OutputUpload:
    def __init__(self, folder: Folder, server: FileServer, transfer: FileTransfer) -> None:
        self._folder, self._server, self._transfer = folder, server, transfer
        self._paths: dict[str, str] = {}  # By hash.
        self._sizes: dict[str, int] = {}
        self._sent = 0
        transfer.count_done = lambda: self._sent

    def send(self, outputs: list[str], known: Container[Entry] = ()) -> list[Entry]:
        """An output that is a folder stands for the files in it. Those `known` are left out."""
        paths = dict.fromkeys(path for output in outputs for path in self._files_at(output))
        entries = [entry for entry in map(self._entry, paths) if entry not in known]
        self._paths = {entry.sha256: entry.path for entry in entries}
        self._sizes = {entry.sha256: entry.size for entry in entries}
        self._transfer.total = sum(self._sizes.values())
        try:
            self._server.insist(lambda: self._send_missing(entries))
        except Refused as refusal:
            if refusal.code == "no_grant":
                raise
            raise TransferFailed(
                "missing_output", f"The farm refused its outputs: {refusal}"
            ) from None
        return entries

    def _files_at(self, output: str) -> list[str]:
        try:
            return self._folder.files_at(output)
        except OSError as error:
            raise _unfit(output, f"cannot be read: {error.strerror}") from None

    def _open(self, path: str) -> FileIO:
        try:
            path.encode()
            return FileIO(self._folder.open(path))
        except UnicodeError:
            raise _unfit(ascii(path), "has a name that is not UTF-8") from None
        except OSError as error:
            raise _unfit(path, f"cannot be read: {error.strerror}") from None

    def _entry(self, path: str) -> Entry:
        digest, size = hashlib.sha256(), 0
        with self._open(path) as file:
            before = os.fstat(file.fileno())
            while size <= before.st_size and (piece := file.read(PIECE_BYTES)):
                self._transfer.check()
                digest.update(piece)
                size += len(piece)
            if (size, os.fstat(file.fileno()).st_mtime_ns) != (before.st_size, before.st_mtime_ns):
                raise _unfit(path, CHANGED)
        executable = sys.platform != "win32" and bool(before.st_mode & stat.S_IXUSR)
        return Entry(path, digest.hexdigest(), size, executable)

    def _send_missing(self, entries: list[Entry]) -> None:
        """After a cut it starts again here, and the server says what it has."""
        state = self._server.json("PUT", "outputs/", {"files": list(map(tuple, entries))})
        if not (missing := {name: self._sizes[name] for name in state["missing"]}):
            return
        self._sent = self._transfer.total - sum(missing.values())
        for batch in in_batches(missing):
            try:
                self._send_batch(batch, state["partial"])
            except Refused as refusal:
                if refusal.code == "wrong_hash":
                    raise _unfit(self._changed_in(batch), CHANGED) from None
                raise
        if self._server.json("GET", "outputs/")["missing"]:
            raise Away("The server has not kept all that was sent.")

    def _send_batch(self, batch: dict[str, int], partial: dict[str, int]) -> None:
        if max(batch.values()) > SMALL_BLOB:
            [(name, size)] = batch.items()
            held = partial.get(name, 0)
            self._sent += held
            route = f"outputs/blobs/{name}/?offset={held}"
            self._server.send("PUT", route, self._pieces(name, held), size - held)
            return
        parts = ([batch_header(name, size), *self._pieces(name, 0)] for name, size in batch.items())
        body = b"".join(piece for part in parts for piece in part)
        self._server.send("POST", "outputs/blobs/", [body], len(body))

    def _pieces(self, name: str, offset: int) -> Iterator[bytes]:
        path, left = self._paths[name], self._sizes[name] - offset
        with self._open(path) as file:
            file.seek(offset)
            while left:
                if not (piece := file.read(min(left, PIECE_BYTES))):
                    raise _unfit(path, CHANGED)
                yield piece
                left -= len(piece)
                self._sent += len(piece)

    def _changed_in(self, batch: dict[str, int]) -> str:
        for name in batch:
            if self._entry(self._paths[name]).sha256 != name:
                return self._paths[name]
        raise Away("An output was damaged on its way to the server.")
