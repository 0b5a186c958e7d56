"""Blobs by their SHA-256, in a folder of the agent's home that no frame's tree points into.

The least recently used go first. Transfers' threads share it.
"""

import os
import shutil
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from farmsite.agent.files.transfer import FileTransfer, TransferFailed
from farmsite.agent.runner.file_states import state_of
from farmsite.agent.runner.home import DISK_RESERVE
from sessions.common.values.units import format_size

PARTIAL = ".part"
BLOCK = 4096  # What the smallest file takes on a disk.
MOST_BLOBS = 300_000  # Bounds the memory of the index.
TOUCH_ABOVE = 1024 * 1024  # Only larger blobs' last use outlives the agent.
WAIT_SECONDS = 0.2

Blobs = Mapping[str, int]  # Sizes by hash.


def on_disk(sizes: Iterable[int]) -> int:
    return sum(size if size > BLOCK else BLOCK for size in sizes)


def spare_bytes(folder: os.PathLike[str] | str) -> int:
    """What files may take, and leave the agent well short of calling the disk full."""
    disk = shutil.disk_usage(folder)
    return disk.free - 2 * min(DISK_RESERVE, disk.total // 20)


class Crowded(Exception):
    """There is no room now. There may be once other frames have ended."""

    @classmethod
    def by_disk(cls, folder: str, wanted: int, short: int) -> "Crowded":
        return cls(
            f"Its files need {format_size(wanted)} on the disk that holds {folder}, "
            f"which is {format_size(short)} short."
        )


class Cache:
    def __init__(self, folder: Path, cap: int) -> None:
        """Reads the folder, so make it in a thread. With no `cap`, a quarter of the disk."""
        folder.mkdir(mode=0o700, exist_ok=True)
        self.folder = str(folder)
        self.cap = cap or shutil.disk_usage(folder).total // 4
        found = [(entry.stat(), entry.name) for entry in os.scandir(folder)]
        found.sort(key=lambda each: each[0].st_mtime)
        self._sizes = {name: status.st_size for status, name in found}  # The oldest first.
        self._used = on_disk(self._sizes.values())
        self._pins: Counter[str] = Counter()
        self._pinned_bytes = 0  # Whether or not they have arrived.
        self._promised_bytes = 0  # Of the disk, to the holders of pins.
        self._arriving: dict[str, int] = {}  # The claimed blobs, and their bytes so far.
        self._changed = threading.Condition()

    def path(self, sha256: str) -> str:
        return f"{self.folder}/{sha256}"

    def has(self, sha256: str) -> bool:
        return sha256 in self._sizes

    def lacking(self, blobs: Blobs) -> dict[str, int]:
        """A power cut can leave a blob short, so its size counts too."""
        return {name: size for name, size in blobs.items() if self._sizes.get(name) != size}

    def bytes_held(self, names: Iterable[str]) -> int:
        sizes, arriving = self._sizes, self._arriving
        return sum(
            sizes.get(name) or arriving.get(name) or sizes.get(name + PARTIAL, 0) for name in names
        )

    @contextmanager
    def holding(self, blobs: Blobs, beside: int) -> Iterator[None]:
        """Makes room for the blobs and for `beside` more bytes on the disk, and keeps them."""
        with self._changed:
            promised = self._pin(blobs, beside)
        try:
            yield
        finally:
            with self._changed:
                self._promised_bytes -= promised
                self._unpin(blobs)
                for name in blobs.keys() & self._sizes.keys():
                    self._sizes[name] = self._sizes.pop(name)
            for name in (name for name, size in blobs.items() if size > TOUCH_ABOVE):
                with suppress(OSError):
                    os.utime(self.path(name))

    def _pin(self, blobs: Blobs, beside: int) -> int:
        """Returns the bytes of disk that it promised."""
        if (whole := on_disk(blobs.values())) > self.cap:
            raise TransferFailed(
                "no_space",
                f"Its files take {format_size(whole)}, and this host's cache holds "
                f"{format_size(self.cap)}. Raise the agent's --cache-size.",
            )
        lacking = self.lacking(blobs)
        wanted = beside + on_disk(size for name, size in lacking.items() if name not in self._pins)
        wanted -= sum(self._sizes.get(n + PARTIAL, 0) for n in lacking if n not in self._pins)
        self._pinned_bytes += on_disk(blobs[name] for name in blobs.keys() - self._pins.keys())
        self._pins.update(blobs.keys())
        unpinned = self._used - on_disk(self._sizes[n] for n in self._kept_by_pins())
        short = wanted + self._promised_bytes - spare_bytes(self.folder)
        if self._pinned_bytes <= self.cap and short <= unpinned:
            over_cap = unpinned + self._pinned_bytes - self.cap
            self._evict(max(short, over_cap), len(self._sizes) + len(lacking) - MOST_BLOBS)
            self._promised_bytes += wanted
            return wanted
        self._unpin(blobs)
        if short > unpinned:
            raise Crowded.by_disk(self.folder, wanted, short - unpinned)
        raise Crowded("Other frames' files fill this host's cache. Raise the agent's --cache-size.")

    def _kept_by_pins(self) -> list[str]:
        whole = self._pins.keys() & self._sizes.keys()
        partial = (name + PARTIAL for name in self._pins.keys() - whole)
        return [*whole, *filter(self.has, partial)]

    def _unpin(self, blobs: Blobs) -> None:
        pins = self._pins
        for name, size in blobs.items():
            if pins[name] > 1:
                pins[name] -= 1
            else:
                pins.pop(name)
                self._pinned_bytes -= max(size, BLOCK)

    def give_way(self) -> None:
        """To whatever else is filling the disk."""
        with self._changed:
            self._evict(-spare_bytes(self.folder), 0)

    def _evict(self, size: int, count: int) -> None:
        victims = []
        for name, own in self._sizes.items():
            if size <= 0 and count <= 0:
                break
            if name.removesuffix(PARTIAL) not in self._pins:
                victims.append(name)
                size, count = size - max(own, BLOCK), count - 1
        for name in victims:
            self.discard(name)

    def verify(self, blobs: Blobs) -> None:
        """Forgets those that someone has deleted or cut short."""
        for name, size in blobs.items():
            if (state_of(self.path(name)) or [None])[0] != size:
                self.discard(name)

    def discard(self, name: str) -> None:
        with self._changed, suppress(OSError):
            self._note(name, None)
            os.unlink(self.path(name))

    @contextmanager
    def claiming(self, blobs: Blobs) -> Iterator[dict[str, int]]:
        """Those that are lacking and that nobody else is fetching, for this thread to fetch."""
        with self._changed:
            own = {n: size for n, size in self.lacking(blobs).items() if n not in self._arriving}
            self._arriving |= dict.fromkeys(own, 0)
        try:
            os.makedirs(self.folder, mode=0o700, exist_ok=True)  # An admin may have deleted it.
            yield own
        finally:
            with self._changed:
                for name in own:
                    del self._arriving[name]
                self._changed.notify_all()

    def await_others(self, blobs: Blobs, transfer: FileTransfer) -> None:
        with self._changed:
            if blobs and blobs.keys() <= self._arriving.keys():
                self._changed.wait(WAIT_SECONDS)
        transfer.check()

    def note_partial(self, sha256: str, size: int) -> None:
        with self._changed:
            self._arriving[sha256] = size
            self._note(sha256 + PARTIAL, size)

    def complete(self, sha256: str, size: int) -> None:
        """Its partial file is whole, and has that hash."""
        os.replace(self.path(sha256 + PARTIAL), self.path(sha256))
        with self._changed:
            self._note(sha256 + PARTIAL, None)
            self._note(sha256, size)

    def _note(self, name: str, size: int | None) -> None:
        if (before := self._sizes.pop(name, None)) is not None:
            self._used -= max(before, BLOCK)
        if size is not None:
            self._sizes[name] = size
            self._used += max(size, BLOCK)
