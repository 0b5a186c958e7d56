"""The lease under which fenced frames run, and the watchdog that enforces it."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from farmsite.agent import watchdog, wrapper
from farmsite.agent.children import Children, Exit
from farmsite.agent.home import open_private

SHARE_OF_HOST_TIMEOUT = 0.7


class Lease:
    def __init__(self, folder: Path, children: Children) -> None:
        self._folder = folder
        self._children = children
        self._deadline = 0.0
        self._term = 0  # Counts the times that it was won, or won back.
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._starting = asyncio.Lock()
        self._is_guarded = False
        # Clear from a connection's start until its first heartbeat is confirmed, or it breaks.
        self.settled = asyncio.Event()

    @property
    def is_valid(self) -> bool:
        return watchdog.now() < self._deadline

    async def term(self) -> int:
        """The unbroken stretch of the lease under which an order has just arrived."""
        await self.settled.wait()
        return self._term

    def holds(self, term: int) -> bool:
        """After any lapse, the farm may have given the frames ordered before it to other hosts."""
        return self.is_valid and term == self._term

    def renew(self, sent_at: float, host_timeout: float) -> None:
        """Counts from the heartbeat's sending: the server cannot have heard it any earlier."""
        if not self.is_valid:
            self._term += 1
        self._deadline = sent_at + host_timeout * SHARE_OF_HOST_TIMEOUT
        self.settled.set()
        with suppress(OSError):  # Then the old deadline stands, which is the safe side.
            self.save()

    def save(self) -> None:
        descriptor = open_private(self._folder / watchdog.LEASE_FILE, os.O_WRONLY)
        try:
            os.write(descriptor, watchdog.DEADLINE.pack(self._deadline))
        finally:
            os.close(descriptor)

    async def guard(self) -> None:
        """Starts the watchdog, unless it is running."""
        async with self._starting:
            if not self._is_guarded:
                self._is_guarded = True
                try:
                    self._watchdog = await self._children.start(self._spawn, self._on_exit)
                except OSError:
                    self._is_guarded = False
                    raise

    def _spawn(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", watchdog.__name__, self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=wrapper.INHERITED,
            start_new_session=True,
        )

    def _on_exit(self, _: Exit) -> None:
        self._is_guarded = False
