"""The agent's side of the protocol: carries out orders, and gathers what there is to report."""

import asyncio
import logging
import time
from contextlib import suppress

from farmsite import __version__
from farmsite.agent.attempts.attempt import Attempt
from farmsite.agent.attempts.machine import Machine
from farmsite.agent.attempts.roster import Roster
from farmsite.agent.attempts.travel import Travel
from farmsite.agent.pictures.thumbnails import Thumbnails, has_pictures
from farmsite.agent.runner import hardware
from layers.jobfile import openjd
from sessions import protocol
from sessions.protocol import Closed, Heartbeat, Hello, Orders, PercentDone, ReportMessage, Welcome

logger = logging.getLogger(__name__)

REPORT_BYTES = protocol.MAX_MESSAGE_BYTES // 4
PROGRESS_SECONDS = 1.0  # However many frames run, their progress is one report in this time.
GATHER_SECONDS = 0.03
QUEUE_GATHER_SECONDS = 0.04  # A slot that has frames queued does not wait for the server.
PAUSED_HEARTBEAT_SECONDS = 0.5  # Each heartbeat asks whether the paused frames may go on.
TRANSFER_HEARTBEAT_SECONDS = 1.0  # Heartbeats carry the progress of transfers.
DISK_CHECK_SECONDS = 2
SHUTDOWN_WAIT_SECONDS = 3


class AgentHost:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.roster = Roster(machine, self._note, self._note_closed)
        self.has_news = asyncio.Event()
        self.thumbnails = Thumbnails(machine.runner.platform, self.has_news.set)
        self._attempts, self._runner = self.roster.attempts, machine.runner
        self._news: dict[str, Attempt] = {}
        self._announced: set[str] = set()
        self._held: list[str] = []
        self._closed: list[Closed] = []
        self._news_timer: asyncio.TimerHandle | None = None
        self._progress: list[PercentDone] = []  # As last sent.
        self._progress_timer: asyncio.TimerHandle | None = None
        self._progress_is_due = False
        self._applied = 0
        self._trouble = machine.runner.home.disk_trouble()
        self._welcome: Welcome | None = None
        self._heartbeat_is_due = False
        self._heartbeats = 0
        self._ask_to_resume_at = 0.0
        # For each heartbeat not yet confirmed: when it was sent, and how far each log had been.
        self._unconfirmed: dict[int, tuple[float, dict[str, int]]] = {}
        self._programs_are_due = False
        self._cached_is_due = False
        self._tell_transfers_at = 0.0
        machine.depot.on_change = self._request_cached
        machine.depot.in_use = self.roster.trees_in_use
        machine.depot.being_read = self._pictures_to_read
        machine.inventory.on_change = self._request_programs
        machine.workstation.on_change = self._follow_owner

    def hello(self) -> Hello:
        config = self.machine.config
        lacking = [] if openjd.is_installed() else [protocol.OPENJD]
        return {
            "type": "hello",
            "protocol": protocol.VERSION,
            "oldest_protocol": protocol.OLDEST_VERSION,
            "version": __version__,
            "name": config.name,
            "secret": self._runner.home.secret,
            "platform": hardware.PLATFORM,
            "millicores": config.millicores,
            "memory": config.memory,
            "gpus": len(config.gpus),
            "gpu_memory": config.gpu_memory,
            "tags": config.tags,
            "rack": config.rack,
            "capabilities": [name for name in protocol.CAPABILITIES if name not in lacking],
            "admins_only": self._runner.platform.accounts.admins_only,
            "facts": {"containment": self._runner.containment.replace("_", " ")},
        }

    def connected(self, welcome: Welcome) -> None:
        """Whatever the last connection did not confirm is sent again."""
        self._welcome = welcome
        self._applied = 0
        self._held = []
        self._progress, self._progress_is_due = [], True
        self._announced.clear()
        self._unconfirmed.clear()
        self._news = dict(self._attempts)
        for attempt in self._attempts.values():
            attempt.log.sent = attempt.log.confirmed
        self._request_programs()
        self._request_cached()
        self.request_heartbeat()

    def disconnected(self) -> None:
        self._welcome = None

    def obey(self, orders: Orders) -> None:
        for uuid in orders.get("acknowledged", ()):
            self._forget(uuid)
        for stop in orders.get("stop", ()):
            self.roster.stop(stop["uuid"], stop["grace"])
        if held := orders.get("hold"):
            self._held += held
            self.has_news.set()
        if "heartbeat" in orders:
            self._confirm(orders["heartbeat"])
        if wanted := orders.get("resume"):
            self.roster.resume(wanted)
        for launch in orders.get("launch", ()):
            self.roster.launch(launch)
        for uuid in orders.get("close", ()):
            self.roster.close_slot(uuid)
        for timeouts in orders.get("timeouts", ()):
            if attempt := self._attempts.get(timeouts["uuid"]):
                attempt.set_timeouts(timeouts)
        self.thumbnails.rechecks.ask(orders.get("recheck", ()))
        self._applied = orders["number"]

    def _note(self, attempt: Attempt) -> None:
        self._news[attempt.uuid] = attempt
        slot, result = self.roster.slots.get(attempt.spec.slot), attempt.result
        if not (slot and slot.has_queue) or (result and result["cause"] != "succeeded"):
            self.has_news.set()
        elif self._news_timer is None:
            loop = asyncio.get_running_loop()
            self._news_timer = loop.call_later(QUEUE_GATHER_SECONDS, self.has_news.set)
        if attempt.is_paused and time.monotonic() > self._ask_to_resume_at:
            self._ask_to_resume_at = time.monotonic() + PAUSED_HEARTBEAT_SECONDS
            self.request_heartbeat()
        if attempt.spec.tree and not result:
            self._tell_of_transfer(attempt.travel)
        if attempt.watch.meter.percent is not None and self._progress_timer is None:
            loop = asyncio.get_running_loop()
            self._progress_timer = loop.call_later(PROGRESS_SECONDS, self._request_progress)

    def _tell_of_transfer(self, travel: Travel) -> None:
        now = time.monotonic()
        if now > self._tell_transfers_at if travel.is_moving else travel.is_shown:
            self._tell_transfers_at = now + TRANSFER_HEARTBEAT_SECONDS
            self.request_heartbeat()

    def _note_closed(self, closed: Closed) -> None:
        self._closed.append(closed)
        self.has_news.set()

    def _follow_owner(self) -> None:
        self.roster.make_way_for_owner()
        self.request_heartbeat()

    @property
    def _server_knows_workstations(self) -> bool:
        return bool(self._welcome and self._welcome.get("workstations"))

    def _request_programs(self) -> None:
        self._programs_are_due = True
        self.has_news.set()

    def _request_cached(self) -> None:
        self._cached_is_due = True
        self.has_news.set()

    def _pictures_to_read(self) -> dict[str, str]:
        """The grants whose thumbnails are still to be made, each with its tree."""
        awaited = {
            uuid: attempt.spec.tree
            for uuid, attempt in self._attempts.items()
            if attempt.spec.tree and attempt.result and has_pictures(attempt.result)
        }
        return awaited | self.thumbnails.trees_awaited()

    def _request_progress(self) -> None:
        self._progress_timer, self._progress_is_due = None, True
        self.has_news.set()

    def _add_progress(self, report: ReportMessage) -> None:
        current = [
            PercentDone(uuid=uuid, percent=attempt.watch.meter.percent)
            for uuid, attempt in self._attempts.items()
            if attempt.watch.meter.percent is not None and attempt.result is None
        ]
        if current and current != self._progress:
            report["progress"] = current
        self._progress, self._progress_is_due = current, False

    def _forget(self, uuid: str) -> None:
        attempt = self._attempts.get(uuid)
        if attempt and attempt.result:
            self.thumbnails.want(attempt.spec, attempt.result)
            self.roster.forget(uuid)
            self._news.pop(uuid, None)
            self._announced.discard(uuid)

    def _confirm(self, number: int) -> None:
        if number not in self._unconfirmed or self._welcome is None:
            return
        sent_at, logs = self._unconfirmed[number]
        self.roster.enforce_lease()  # First, or the parent would no longer see a lapse.
        self._runner.lease.renew(sent_at, self._welcome["host_timeout"])
        for uuid in logs.keys() & self._attempts.keys():
            self._attempts[uuid].log.confirmed = logs[uuid]
        self._unconfirmed = {n: sent for n, sent in self._unconfirmed.items() if n > number}

    def request_heartbeat(self) -> None:
        self._heartbeat_is_due = True
        self.has_news.set()

    async def let_news_gather(self) -> None:
        """Holds results back while other frames have only just started, to send fewer messages.

        It waits for half the cores at most, so the server books those while the rest run.
        """
        deadline = time.monotonic() + GATHER_SECONDS
        half = self.machine.config.millicores // 2000
        while 0 < len(self._news) < half and time.monotonic() < deadline and self._expects_news:
            await asyncio.sleep(0.002)

    @property
    def _expects_news(self) -> bool:
        return any(spec.age < GATHER_SECONDS for spec in self.machine.admitted.values())

    def take_report(self) -> ReportMessage | None:
        """As much news as fits one message; `has_news` stays set while there is more."""
        report: ReportMessage = {"type": "report"}
        if self._news_timer:
            self._news_timer.cancel()
            self._news_timer = None
        if self._heartbeat_is_due:
            self._heartbeat_is_due = False
            report["heartbeat"] = self._heartbeat()
        if self._held:
            report["held"], self._held = self._held, []
        if self._programs_are_due and (programs := self.machine.inventory.programs) is not None:
            report["programs"], self._programs_are_due = programs, False
        if self._cached_is_due and (cached := self.machine.depot.cached) is not None:
            report["cached"], self._cached_is_due = cached, False
        if self._progress_is_due:
            self._add_progress(report)
        room = REPORT_BYTES
        for attempt in list(self._news.values()):
            room = self._report_on(attempt, report, room)
            if room <= 0:
                break
        self.thumbnails.add_to(report)
        if not self._news:
            self.has_news.clear()
            if self._closed:
                report["closed"], self._closed = self._closed, []
        return report if len(report) > 1 else None

    def _report_on(self, attempt: Attempt, report: ReportMessage, room: int) -> int:
        if attempt.has_started and not attempt.is_over and attempt.uuid not in self._announced:
            self._announced.add(attempt.uuid)
            report.setdefault("started", []).append(attempt.uuid)
        del self._news[attempt.uuid]
        for chunk in attempt.log.take_unsent():
            report.setdefault("logs", []).append(chunk)
            room -= len(chunk["data"]) + 100
            if room <= 0:
                self._news[attempt.uuid] = attempt  # Last in line, so none waits for a long log.
                return room
        if result := attempt.result:
            if result["cause"] == "owner_returned" and not self._server_knows_workstations:
                result = {**result, "cause": "preempted"}
            report.setdefault("results", []).append(result)
            room -= 2000 + sum(len(each["path"]) + 40 for each in result.get("outputs", ()))
        return room

    def _heartbeat(self) -> Heartbeat:
        self.roster.enforce_lease()
        self._heartbeats += 1
        logs = {uuid: attempt.log.sent for uuid, attempt in self._attempts.items()}
        self._unconfirmed[self._heartbeats] = (self._runner.lease.now(), logs)
        attempts = self._attempts.items()
        ended = {uuid for uuid, attempt in attempts if attempt.is_over}
        workstation = self.machine.workstation
        trouble = self._trouble or workstation.trouble
        if not self._server_knows_workstations:
            trouble = trouble or workstation.in_use
        return {
            "number": self._heartbeats,
            "applied": self._applied,
            "processes": [attempt.describe() for uuid, attempt in attempts if uuid not in ended],
            "ended": sorted(ended),
            "trouble": "The agent is shutting down." if self.roster.is_closing else trouble,
            "in_use": workstation.in_use,
            "slots": [uuid for uuid in self.roster.slots if uuid not in self._attempts],
        }

    async def watch_disk(self) -> None:
        home, refused = self._runner.home, self.machine.launch_trouble
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(refused.wait(), DISK_CHECK_SECONDS)
            trouble = home.disk_trouble()
            if not trouble and (refused.is_set() or self._trouble):
                trouble = home.write_trouble()
            refused.clear()
            if trouble != self._trouble:
                logger.warning(trouble or "The disk has room again.")
                self._trouble = trouble
                self.roster.give_back_queues()
                self.request_heartbeat()

    async def shut_down(self) -> None:
        """Stops every frame, and waits briefly for the server to take the results."""
        self.request_heartbeat()
        await self.roster.shut_down()
        with suppress(TimeoutError):
            async with asyncio.timeout(SHUTDOWN_WAIT_SECONDS):
                while self._welcome and (self._attempts or self._heartbeat_is_due):
                    await asyncio.sleep(0.02)
