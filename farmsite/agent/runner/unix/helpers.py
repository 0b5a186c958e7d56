"""Runs the agent's own programs that read a frame's files, with the frame's rights."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from threading import Thread
from typing import Any

from farmsite.agent.runner import environment, file_states
from farmsite.agent.runner.unix import sandbox
from farmsite.agent.runner.unix.accounts import UnixAccount, UnixAccounts
from farmsite.agent.spec import Spec

NICENESS = 10
LONGEST_ANSWER_BYTES = 128 * 1024
INHERITED = {os.fsencode(name): os.fsencode(value) for name, value in environment.INHERITED.items()}


def _start(
    account: UnixAccount | None, command: list[str], env: dict[bytes, bytes], **how: Any
) -> subprocess.Popen[bytes]:
    """The program must call `limits.become` with its arguments.

    It starts with the agent's ids, because the account may be unable to read the agent's Python.
    """
    if account and account.mounts:
        trees = (sandbox.READ_ONLY, account.trees, sandbox.TREES)
        return sandbox.start((*account.mounts, *trees, "--die-with-parent"), command, env, **how)
    return subprocess.Popen([*command, *map(str, account.ids if account else ())], env=env, **how)


def look(account: UnixAccount | None, paths: list[str]) -> list[file_states.State | None]:
    """May block on a file server."""
    if account is None:
        return [file_states.state_of(path) for path in paths]
    command = [sys.executable, "-P", "-m", file_states.__name__]
    process = _start(account, command, INHERITED, stdin=PIPE, stdout=PIPE)
    return json.loads(process.communicate(json.dumps(paths).encode())[0])


async def _exchange(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, question: dict[str, Any]
) -> dict[str, Any]:
    writer.write(json.dumps(question).encode() + b"\n")
    return dict(json.loads(await reader.readuntil()))


class UnixHelper:
    """A low-priority program that answers each line of JSON on its standard input, a socket.

    It is started when first asked, and again if it has died or the frame's account is another.
    """

    def __init__(self, module: str, variables: dict[bytes, bytes], accounts: UnixAccounts) -> None:
        self._command = ["nice", "-n", str(NICENESS), sys.executable, "-P", "-m", module]
        self._env = INHERITED | variables
        self._accounts = accounts
        self._account: UnixAccount | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    async def ask(self, spec: Spec, question: dict[str, Any]) -> dict[str, Any]:
        account = self._accounts.of(spec)
        if self._streams and not self._streams[0].at_eof() and account == self._account:
            with suppress(ConnectionError):  # It died before it read the question.
                return await _exchange(*self._streams, question)
        self.stop()
        self._account, self._streams = account, await self._connect(account)
        return await _exchange(*self._streams, question)

    async def _connect(
        self, account: UnixAccount | None
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # It stays in the agent's session, where no frame's processes are looked for.
            streams = {"stdin": theirs.fileno(), "stdout": DEVNULL}
            self._process = _start(account, self._command, self._env, **streams)
            Thread(target=self._process.wait, daemon=True).start()
            return await asyncio.open_connection(sock=ours.dup(), limit=LONGEST_ANSWER_BYTES)

    def stop(self) -> None:
        if self._streams:
            self._streams[1].close()
        if self._process:
            self._process.kill()
        self._streams, self._process = None, None
