"""One room on this host. Its launches run one at a time, in the order that they came."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable

from farmsite.agent.attempts import verdicts
from farmsite.agent.attempts.attempt import Attempt
from farmsite.agent.attempts.error_lines import most_telling
from farmsite.agent.attempts.logs import plain_line
from farmsite.agent.attempts.machine import Machine
from farmsite.agent.attempts.warmth import Warmth
from sessions.protocol import QUEUE_PATIENCE_SECONDS, Launch

logger = logging.getLogger(__name__)

IDLE_SECONDS = 10.0  # The server closes an idle slot sooner, unless it is out of reach.


class AgentSlot:
    def __init__(
        self, uuid: str, machine: Machine, on_closed: Callable[["AgentSlot"], None]
    ) -> None:
        self.uuid = uuid
        self.warmth: Warmth | None = None
        self.trouble = ""  # Why a teardown failed that no frame answered for.
        self.is_closing = False
        self._machine, self._on_closed = machine, on_closed
        self._line: deque[tuple[Attempt, Launch | None]] = deque()
        self._running: Attempt | None = None
        self._began = 0.0
        self._patience: asyncio.TimerHandle | None = None
        self._news = asyncio.Event()

    @property
    def has_queue(self) -> bool:
        return bool(self._line)

    def add(self, attempt: Attempt, launch: Launch | None) -> None:
        """With no launch, it is an earlier agent's."""
        attempt.is_in_line = launch is not None
        self._line.append((attempt, launch))
        if self.is_closing:
            self.close()
        elif self._running and not self._patience:
            self._watch_pace()
        self._news.set()

    def give_back(self) -> None:
        for attempt, _ in self._line:
            attempt.recall()
        self._line = deque(entry for entry in self._line if entry[0].result is None)

    def close(self) -> None:
        self.is_closing = True
        self.give_back()
        if self.warmth and not self._line:
            self.warmth.is_spent = True  # So the running frame answers for the teardown.
        self._news.set()

    async def serve(self) -> None:
        while self._line or not self.is_closing:
            if self._line:
                await self._run_next()
                continue
            self._news.clear()
            try:
                async with asyncio.timeout(IDLE_SECONDS if self.warmth else None):
                    await self._news.wait()
            except TimeoutError:
                await self._cool()
        if self.warmth:
            await self._cool()
        if self._line:  # A launch came during the teardown.
            await self.serve()
        else:
            self._on_closed(self)

    async def _run_next(self) -> None:
        attempt, launch = self._line[0]
        if launch and self.warmth and not self.warmth.suits(launch):
            await self._cool()
            return
        self._line.popleft()
        if attempt.result:
            return
        if launch and "warm" in launch and not self.warmth:
            self.warmth = Warmth.new(self.uuid, self._machine, launch)
        if self.warmth and self.is_closing and not self._line:
            self.warmth.is_spent = True
        self._running, self._began = attempt, asyncio.get_running_loop().time()
        if self._line and not self._patience:
            self._watch_pace()
        try:
            await attempt.perform(launch, self.warmth)
        except Exception as error:
            # One attempt's surprise must not cost the others, or leave its grant open.
            logger.exception("Lost track of %r.", attempt.spec.label)
            if attempt.result is None:
                self._machine.runner.stop(attempt.run, grace=0)
                attempt.end(verdicts.verdict("failed", f"The agent failed: {error!r}"))
        self._running = None
        has_succeeded = attempt.result and attempt.result["cause"] == "succeeded"
        if not has_succeeded:
            self.give_back()
        if self.warmth and (self.warmth.is_spent or not has_succeeded):
            await self._cool()

    def _watch_pace(self) -> None:
        """Gives the queue back once one frame has held it up too long. One timer serves many."""
        self._patience, loop = None, asyncio.get_running_loop()
        if self._running and self._line:
            due = self._began + QUEUE_PATIENCE_SECONDS
            if loop.time() >= due:
                self.give_back()
            else:
                self._patience = loop.call_at(due, self._watch_pace)

    async def _cool(self) -> None:
        assert self.warmth
        slow = asyncio.get_running_loop().call_later(QUEUE_PATIENCE_SECONDS, self.give_back)
        fault, output = await self.warmth.close()
        slow.cancel()
        if fault:
            line = most_telling(filter(None, map(plain_line, reversed(output.splitlines()))))
            self.trouble = f"{fault['diagnostic']} {line}".strip()
            logger.warning("The slot of %r: %r", self.warmth.run.spec.label, self.trouble)
        self.warmth = None
