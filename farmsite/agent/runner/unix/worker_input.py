"""The pipe from which a worker reads its lines.

A line is written in two steps, and its line break only once the worker has read the rest. All that
the worker printed before it came back for more has been heard by then, so a second answer to one
line can never pass for the answer to the next.
"""

import fcntl
import os
import selectors
import sys
import termios
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

NOTHING = bytes(4)
EVENT_LOOPS = (
    "poll",
    "select",
    "io_cqring",
)  # In the names of the kernel functions that they wait in.


class UnixInput:
    def __init__(
        self,
        selector: selectors.BaseSelector,
        wake: Callable[[], None],
        drain: Callable[[], None],
        members: Callable[[], Iterable[psutil.Process]],
    ) -> None:
        self.reading, self._writing = os.pipe()
        self.is_ended = False
        self._selector, self._wake, self._drain = selector, wake, drain
        self._members = members
        self._is_watched = self._is_given = False
        os.set_blocking(self._writing, False)
        if sys.platform == "linux":  # With room for one page, it is writable only when empty.
            fcntl.fcntl(self._writing, fcntl.F_SETPIPE_SZ, 1)

    def offer(self, line: str) -> None:
        self._is_given = False
        os.write(self._writing, line.encode())
        if sys.platform == "linux":
            self._selector.register(self._writing, selectors.EVENT_WRITE, self._on_empty)
            self._is_watched = True

    def _on_empty(self) -> None:
        self._stop_watching()
        self._wake()

    def _stop_watching(self) -> None:
        if self._is_watched:
            self._is_watched = False
            self._selector.unregister(self._writing)

    def is_being_read(self) -> bool:
        if fcntl.ioctl(self.reading, termios.FIONREAD, NOTHING) != NOTHING:
            return False
        self._stop_watching()
        self._drain()
        return True

    def give(self) -> None:
        os.write(self._writing, b"\n")
        self._is_given = True

    def was_given(self) -> bool:
        return self._is_given

    def is_awaited(self) -> bool | None:
        if sys.platform != "linux":
            return None
        folders = (Path(f"/proc/{each.pid}/task") for each in self._members())
        found = {self._is_awaited_by(thread) for folder in folders for thread in folder.glob("*")}
        self._drain()
        return True in found or (None if None in found else False)

    def _is_awaited_by(self, thread: Path) -> bool | None:
        try:
            function = (thread / "wchan").read_text()
            _, *arguments = (thread / "syscall").read_text().split()
            if "pipe" in function and arguments:
                read = (thread / "fd" / str(int(arguments[0], 16))).stat()
                return os.path.samestat(read, os.fstat(self.reading))
        except (FileNotFoundError, ProcessLookupError):
            return False if Path("/proc/self/syscall").exists() else None
        except (OSError, ValueError):
            return None
        return None if any(name in function for name in EVENT_LOOPS) else False

    def end(self) -> None:
        if not self.is_ended:
            self.is_ended = True
            self._stop_watching()
            os.close(self._writing)

    def close(self) -> None:
        self.end()
        with suppress(OSError):
            os.close(self.reading)
