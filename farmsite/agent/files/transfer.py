"""One attempt's fetch or upload. It runs in a thread, and the attempt watches it."""

import asyncio
import errno
import threading
from collections.abc import Callable
from contextlib import suppress

from sessions import protocol

DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT)


class Cancelled(Exception):
    pass


class TransferFailed(Exception):
    """Trying again on this host would not help. The text is the attempt's diagnostic."""

    def __init__(self, cause: str, diagnostic: str) -> None:
        super().__init__(diagnostic)
        self.cause = cause


class FileTransfer:
    def __init__(self) -> None:
        self.total = 0  # Bytes that must cross the network.
        self.count_done: Callable[[], int] = lambda: 0
        self.trouble = ""  # What it waits for, if not for its bytes.
        self.error: Exception | None = None
        self.is_over = False
        self.on_cancel: Callable[[], None] = lambda: None  # Frees a thread that waits on a socket.
        self._cancelled = threading.Event()

    def start(self, work: Callable[[], None], on_over: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()

        def run() -> None:
            try:
                work()
            except Exception as error:
                self.error = error
            self.is_over = True
            with suppress(RuntimeError):  # The agent is leaving.
                loop.call_soon_threadsafe(on_over)

        # Not the loop's pool: a transfer may last hours, and must not hold up the agent's exit.
        threading.Thread(target=run, daemon=True).start()

    def cancel(self) -> None:
        self._cancelled.set()
        self.on_cancel()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(seconds)
        self.check()

    def describe(self) -> protocol.TransferProgress:
        done = min(self.count_done(), self.total)
        return {"done": done, "total": self.total, "trouble": self.trouble}
