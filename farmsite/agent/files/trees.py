"""A frame's private copy of its job's files. A warm slot keeps one across its frames."""

import os
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from io import FileIO

from farmsite.agent.files.cache import Cache
from farmsite.agent.files.downloads import PIECE_BYTES
from farmsite.agent.files.transfer import FileTransfer
from farmsite.agent.runner.interface import Folder
from sessions.manifests import Entry

READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)

Files = Mapping[str, Entry]  # By path.


class Spoilt(Exception):
    """A blob is not in the cache as the index says."""


class Tree:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._present: dict[str, Entry] = {}  # What was put there, or uploaded from there.
        self._makers: dict[str, str] = {}  # For each of those outputs, its grant.

    @property
    def entries(self) -> set[Entry]:
        return set(self._present.values())

    def note_outputs(self, uuid: str, outputs: Iterable[Entry]) -> None:
        for entry in outputs:
            self._present[entry.path], self._makers[entry.path] = entry, uuid

    def tidy(self, inputs: Files, upstream: Files, being_read: Container[str]) -> list[Entry]:
        """Removes what earlier frames got or made, and returns what this frame lacks.

        The outputs of the grants in `being_read` stay, for their thumbnails.
        """
        present = self._present
        staying = {path for path, uuid in self._makers.items() if uuid in being_read}
        wanted = {**inputs, **upstream} if upstream else inputs
        for path in present.keys() - wanted.keys() - staying:
            with suppress(OSError):
                self.folder.remove(path)
            del present[path]
        self._makers = {path: self._makers[path] for path in staying}
        return [
            entry
            for path, entry in wanted.items()
            if present.get(path) != entry and (path not in staying or path in upstream)
        ]

    def fill(self, entries: Iterable[Entry], cache: Cache, transfer: FileTransfer) -> None:
        """Copies, since a link would let the frame write in the cache."""
        buffer = memoryview(bytearray(PIECE_BYTES))
        for entry in entries:
            transfer.check()
            target = self.folder.create(entry.path, entry.executable)
            try:
                source = cache.path(entry.sha256)
                if entry.size and _copy(source, target, entry.size, buffer, transfer):
                    raise Spoilt(f"{entry.path} keeps vanishing from the cache")
            finally:
                os.close(target)
            self._present[entry.path] = entry


def _copy(path: str, target: int, size: int, buffer: memoryview, transfer: FileTransfer) -> int:
    """Returns how many of the bytes were not there."""
    with suppress(FileNotFoundError), FileIO(os.open(path, READ)) as source:
        while size and (count := source.readinto(buffer[:size])):
            transfer.check()
            size -= count
            piece = buffer[:count]
            while piece:
                piece = piece[os.write(target, piece) :]
    return size
