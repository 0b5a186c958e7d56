"""All of a host's slots, and its attempts: each from its launch until the server has its result."""

import asyncio
import logging
import re
from collections.abc import Callable, Iterable

from farmsite.agent.attempts import verdicts
from farmsite.agent.attempts.attempt import Attempt
from farmsite.agent.attempts.machine import Machine
from farmsite.agent.attempts.slot import AgentSlot
from farmsite.agent.attempts.warmth import Warmth
from farmsite.agent.runner.run import FrameRun
from farmsite.agent.spec import Spec
from sessions.protocol import Closed, Launch

logger = logging.getLogger(__name__)

UUID = re.compile(r"[0-9a-fA-F-]{32,36}")  # It becomes a file's name.
SHUTDOWN_GRACE_SECONDS = 3
SHUTDOWN_WAIT_SECONDS = 6
OWNER_GRACE_SECONDS = 1.5  # With the wait for a reading, well within the 5 s that are promised.


class Roster:
    def __init__(
        self,
        machine: Machine,
        on_news: Callable[[Attempt], None],
        on_closed: Callable[[Closed], None],
    ) -> None:
        self.attempts: dict[str, Attempt] = {}
        self.slots: dict[
            str, AgentSlot
        ] = {}  # One that a launch has to itself is named for its grant.
        self.is_closing = False
        self._machine, self._runner = machine, machine.runner
        self._on_news, self._on_closed = on_news, on_closed
        self._to_answer: set[str] = set()  # The slots that the server has asked to close.
        self._tasks: set[asyncio.Task[None]] = set()

    async def adopt(self) -> None:
        """Takes up the frames and results that an earlier agent left in this home."""
        for path in self._runner.home.frames.glob("*.journal"):
            self._add(path.stem, Spec()).restore()
        unfinished = [attempt for attempt in self.attempts.values() if attempt.result is None]
        warmths: list[Warmth] = []

        def adopt_slot(name: str) -> FrameRun:
            warmths.append(Warmth(name, self._machine))
            return warmths[-1].run

        await self._runner.open((attempt.run for attempt in unfinished), adopt_slot)
        for warmth in warmths:
            self._slot(warmth.slot).warmth = warmth
        for attempt in sorted(unfinished, key=lambda each: not each.spec.started):
            logger.info("Adopted %r.", attempt.spec.label)
            self._line_up(attempt, None)

    def launch(self, launch: Launch) -> None:
        if launch["uuid"] in self.attempts or not UUID.fullmatch(launch["uuid"]):
            return
        attempt = self._add(launch["uuid"], Spec.of(launch))
        attempt.spec.is_session = "openjd" in launch
        attempt.spec.low_priority = bool(self._machine.config.when_idle)
        if verdict := verdicts.SHUT_DOWN if self.is_closing else self._owners_claim(attempt):
            attempt.end(verdicts.RECALLED if attempt.spec.queued else verdict)
        else:
            self._line_up(attempt, launch)

    def _line_up(self, attempt: Attempt, launch: Launch | None) -> None:
        is_shared = UUID.fullmatch(attempt.spec.slot)
        slot = self._slot(attempt.spec.slot if is_shared else attempt.uuid)
        slot.add(attempt, launch)
        if not is_shared:
            slot.close()

    def _slot(self, uuid: str) -> AgentSlot:
        if uuid not in self.slots:
            self.slots[uuid] = AgentSlot(uuid, self._machine, self._slot_closed)
            task = asyncio.create_task(self.slots[uuid].serve())
            task.add_done_callback(self._tasks.discard)
            self._tasks.add(task)
        return self.slots[uuid]

    def close_slot(self, uuid: str) -> None:
        if slot := self.slots.get(uuid):
            self._to_answer.add(uuid)
            slot.close()
        else:
            self._on_closed({"uuid": uuid, "diagnostic": ""})

    def _slot_closed(self, slot: AgentSlot) -> None:
        del self.slots[slot.uuid]
        if slot.uuid in self._to_answer:
            self._to_answer.remove(slot.uuid)
            self._on_closed({"uuid": slot.uuid, "diagnostic": slot.trouble})

    def trees_in_use(self) -> list[str]:
        warm = [slot.warmth.name for slot in self.slots.values() if slot.warmth]
        return [*warm, *(each.spec.tree for each in self.attempts.values() if not each.result)]

    def give_back_queues(self) -> None:
        for slot in self.slots.values():
            slot.give_back()

    def stop(self, uuid: str, grace: float) -> None:
        if attempt := self.attempts.get(uuid):
            attempt.stop(verdicts.KILLED, grace)
        elif UUID.fullmatch(uuid):
            self._add(uuid, Spec()).end(verdicts.NEVER_STARTED)

    def make_way_for_owner(self) -> None:
        for attempt in self.attempts.values():
            if verdict := self._owners_claim(attempt):
                attempt.recall()
                attempt.stop(verdict, OWNER_GRACE_SECONDS)

    def _owners_claim(self, attempt: Attempt) -> verdicts.Verdict | None:
        workstation = self._machine.workstation
        if attempt.spec.lent or not (workstation.in_use or workstation.trouble):
            return None
        return verdicts.OWNER_UNKNOWN if workstation.trouble else verdicts.OWNER_RETURNED

    def forget(self, uuid: str) -> None:
        self.attempts.pop(uuid).files.remove()

    def enforce_lease(self) -> None:
        """Pauses or stops attempts whose lease lapsed. Their parent misses a brief lapse."""
        if lapsed := [attempt for attempt in self.attempts.values() if attempt.needs_fencing]:
            for attempt in lapsed:
                attempt.fence()
            self._runner.pause([attempt.run for attempt in lapsed])

    def resume(self, uuids: Iterable[str]) -> None:
        self.enforce_lease()
        wanted = filter(None, map(self.attempts.get, uuids))
        paused = [attempt for attempt in wanted if attempt.is_paused and not attempt.verdict]
        if self._runner.lease.is_valid:
            self._runner.resume([attempt.run for attempt in paused])
            for attempt in paused:
                attempt.resumed()
        elif self._runner.lease.is_unwritable:
            self._machine.launch_trouble.set()
            for attempt in paused:
                attempt.stop(verdicts.NO_LEASE)

    async def shut_down(self) -> None:
        self.is_closing = True
        for slot in self.slots.values():
            slot.close()
        for attempt in self.attempts.values():
            attempt.stop(verdicts.SHUT_DOWN, SHUTDOWN_GRACE_SECONDS)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=SHUTDOWN_WAIT_SECONDS)

    def _add(self, uuid: str, spec: Spec) -> Attempt:
        self.attempts[uuid] = Attempt(uuid, spec, self._machine, self._on_news, self.enforce_lease)
        return self.attempts[uuid]
