"""Runs the agent's own programs that read a frame's files, with the frame's rights."""

import asyncio
import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any
from uuid import uuid4

import win32event
import win32process

from farmsite.agent.runner.windows.jobs import JobObject
from farmsite.agent.runner.windows.tokens import WindowsAccount, rights_of
from farmsite.agent.spec import Spec

MOST_MEMORY = 2 * 1024**3
LONGEST_ANSWER_BYTES = 128 * 1024


class HelperProcess:
    """A module that calls `answer_each`. It dies with the agent."""

    def __init__(self, module: str, account: WindowsAccount, variables: dict[str, str]) -> None:
        self.account = account
        token, _, desktop, environment, _ = rights_of(account)
        self._job = JobObject(f"farmsite-{uuid4()}", low_priority=True, most_memory=MOST_MEMORY)
        (its_input, questions), (answers, its_output) = os.pipe(), os.pipe()
        self._questions, self._answers = os.fdopen(questions, "wb", 0), os.fdopen(answers, "rb")
        streams = (its_input, its_output, os.open(os.devnull, os.O_WRONLY))
        line, env = f'"{sys.executable}" -P -m {module}', environment | variables
        with ExitStack() as cleanup:
            for each in streams:
                cleanup.callback(os.close, each)
            self._process, thread = self._job.create_suspended(
                sys.executable, line, env, sys.prefix, streams, token, desktop
            )
        win32process.ResumeThread(thread)

    @property
    def is_running(self) -> bool:
        return bool(win32event.WaitForSingleObject(self._process, 0) == win32event.WAIT_TIMEOUT)

    def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        """Blocks until it answers or is stopped."""
        with suppress(OSError):  # It has died, which the read then shows.
            self._questions.write(json.dumps(question).encode() + b"\n")
        if not (line := self._answers.readline(LONGEST_ANSWER_BYTES)):
            raise EOFError
        return dict(json.loads(line))

    def stop(self) -> None:
        self._job.kill()


class WindowsHelper:
    """It is started when first asked, and again if it has died or the account is another."""

    def __init__(
        self, module: str, variables: dict[str, str], account_of: Callable[[Spec], WindowsAccount]
    ) -> None:
        self._module, self._variables, self._account_of = module, variables, account_of
        self._program: HelperProcess | None = None

    @property
    def is_running(self) -> bool:
        return self._program is not None and self._program.is_running

    async def ask(self, spec: Spec, question: dict[str, Any]) -> dict[str, Any]:
        account = self._account_of(spec)
        if not (self._program and self._program.is_running and self._program.account == account):
            self.stop()
            self._program = HelperProcess(self._module, account, self._variables)
        try:
            return await asyncio.to_thread(self._program.ask, question)
        except asyncio.CancelledError:
            self.stop()  # This frees the thread.
            raise

    def stop(self) -> None:
        if self._program:
            self._program.stop()
        self._program = None
