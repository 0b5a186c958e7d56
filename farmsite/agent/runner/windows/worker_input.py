"""The pipe from which a worker reads its lines. Each is written whole, as `set /p` needs."""

import os
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Thread

READ_NEWS_SECONDS = 0.5  # An answer may be heard before the writing thread has woken.


class WindowsInput:
    def __init__(self, on_read: Callable[[], None]) -> None:
        """`on_read` is called from another thread. Whoever starts the worker closes `reading`."""
        self.reading, self._writing = os.pipe()
        self.is_ended = False
        self._on_read = on_read
        self._lines: SimpleQueue[str] = SimpleQueue()
        self._is_read, self._is_settled = Event(), Event()
        Thread(target=self._write, daemon=True).start()

    def _write(self) -> None:
        while line := self._lines.get():
            with suppress(OSError):  # The worker has gone.
                os.write(self._writing, f"{line}\n".encode())
                os.fsync(self._writing)  # On a pipe, this waits until all of it has been read.
                self._is_read.set()
            self._is_settled.set()
            self._on_read()
        os.close(self._writing)

    def offer(self, line: str) -> None:
        self._is_read.clear()
        self._is_settled.clear()
        self._lines.put(line)

    def is_being_read(self) -> bool:
        return self._is_read.is_set()

    def give(self) -> None:
        """Nothing was held back."""

    def was_given(self) -> bool:
        self._is_settled.wait(READ_NEWS_SECONDS)
        return self._is_read.is_set()

    def is_awaited(self) -> bool | None:
        return None

    def end(self) -> None:
        if not self.is_ended:
            self.is_ended = True
            self._lines.put("")
