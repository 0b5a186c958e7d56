"""The agent's side of running frames, on any platform.

An attempt calls `platform.prepare` and `start`; then `pause`, `resume` and `stop` as
needed; and its `FrameRun` hears when it has ended.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import orjson
import psutil

from farmsite.agent.config import AgentError, Config
from farmsite.agent.runner import hardware
from farmsite.agent.runner.home import Home
from farmsite.agent.runner.interface import Streams
from farmsite.agent.runner.lease import Lease
from farmsite.agent.runner.parent import scratch
from farmsite.agent.runner.parent.messages import Ending, Message
from farmsite.agent.runner.platforms import open_platform
from farmsite.agent.runner.run import FrameRun
from farmsite.agent.runner.shared_pages import SharedPages

logger = logging.getLogger(__name__)

MEMORY_CHECK_SECONDS = 0.25
SCRATCH_KEPT_SECONDS = 7 * 24 * 3600
SCRATCH_CHECK_SECONDS = 3600


class ParentConnection:
    """To one parent."""

    def __init__(self, streams: Streams) -> None:
        self._reader, self._writer = streams
        self._unsent: list[bytes] = []
        self.runs: dict[str, FrameRun] = {}

    def send(self, kind: str, message: Mapping[str, Any]) -> None:
        """Messages of one turn of the event loop go in one write, and wake the parent once."""
        self._unsent.append(orjson.dumps({"type": kind, **message}) + b"\n")
        if len(self._unsent) == 1:
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        if not self._writer.is_closing():
            self._writer.write(b"".join(self._unsent))
        self._unsent.clear()

    async def receive(self) -> Message | None:
        """None once the parent has gone."""
        with suppress(OSError, EOFError):
            return dict(orjson.loads(await self._reader.readuntil()))
        self.close()
        return None

    def close(self) -> None:
        self._writer.close()


class Runner:
    def __init__(self, config: Config) -> None:
        self.home = Home(config.home)
        self.platform = open_platform(config, self.home)
        self.lease = Lease(self.home.frames)
        self.containment = ""
        self._config = config
        self._own: ParentConnection
        self._earlier: list[ParentConnection] = []
        self._has_parent = asyncio.Event()
        self._orphaned: set[str] = set()  # The runs whose parent died under this agent.
        self._pages = SharedPages()
        self._memory_checked_at = 0.0

    async def open(self, runs: Iterable[FrameRun], adopt_slot: Callable[[str], FrameRun]) -> None:
        """Starts this agent's parent, and takes up the runs and slots that earlier agents left."""
        left = {run.uuid: run for run in runs}
        for streams in await self.platform.find_parents():
            parent = ParentConnection(streams)
            if hello := await parent.receive():
                self._earlier.append(parent)
                for slot in map(adopt_slot, hello.get("slots", ())):
                    parent.runs[slot.uuid], slot.is_running = slot, True
                for uuid in hello["frames"]:
                    if run := left.pop(uuid, None):
                        parent.runs[uuid], run.is_running = run, True
                    else:  # Its journal was deleted.
                        parent.send("stop", {"uuid": uuid, "grace": 0})
        await self._start_parent(left.values())
        if self._runs():
            self.lease.take_over()

    async def serve(self) -> None:
        """Ends only with an `AgentError`, if no parent can be started."""
        await asyncio.gather(
            self._follow_own(), self._empty_scratch(), *map(self._follow_earlier, self._earlier)
        )

    async def wait_for_parent(self) -> None:
        await self._has_parent.wait()

    def start(self, run: FrameRun, launch: Mapping[str, Any], slot: FrameRun | None = None) -> None:
        """Call `wait_for_parent` first. The run's ending tells of any failure to start.

        `launch` is a `Prepared` or, with a slot, the rest of a `Turn`.
        """
        message = {**run.job, **launch, "deadline": self.lease.deadline}
        self._own.send("turn" if slot else "start", message)
        for each in (run, slot) if slot else (run,):
            self._own.runs[each.uuid], each.is_running = each, True

    def close_slot(self, slot: FrameRun, seconds: float) -> None:
        """Once its frame has ended. Its teardown may take `seconds`."""
        self._tell("close", slot, {"uuid": slot.uuid, "seconds": seconds})

    def pause(self, runs: Collection[FrameRun]) -> None:
        self._tell_of_all("pause", runs)

    def resume(self, runs: Collection[FrameRun]) -> None:
        self._tell_of_all("resume", runs)

    def stop(self, run: FrameRun, grace: float) -> None:
        """Asks its processes to end, and kills them after the grace, or at once if paused."""
        self._tell("stop", run, {"uuid": run.uuid, "grace": grace})

    def set_timeouts(self, run: FrameRun) -> None:
        self._tell("timeouts", run, run.job)

    def _tell(self, kind: str, run: FrameRun, message: Mapping[str, Any]) -> None:
        for parent in (self._own, *self._earlier):
            if run.uuid in parent.runs:
                parent.send(kind, message)

    def _tell_of_all(self, kind: str, runs: Collection[FrameRun]) -> None:
        for parent in (self._own, *self._earlier):
            if uuids := [run.uuid for run in runs if run.uuid in parent.runs]:
                parent.send(kind, {"uuids": uuids})

    def _runs(self) -> list[FrameRun]:
        return [run for parent in (self._own, *self._earlier) for run in parent.runs.values()]

    async def _start_parent(self, runs: Iterable[FrameRun]) -> None:
        try:
            parent = ParentConnection(await self.platform.start_parent())
        except OSError as error:
            raise AgentError(f"Cannot start the frames' parent process: {error}.") from None
        self._own = parent
        self._hand_over(runs)
        parent.send("hello", {})
        for _ in range(2):  # The second hello follows the endings of all that had ended.
            while (message := await parent.receive()) and message["type"] != "hello":
                self._hear(parent, message)
            if not message:
                raise AgentError("The frames' parent process ended as it started.")
        assert message
        self.containment = message["containment"]
        self._has_parent.set()

    def _hand_over(self, runs: Iterable[FrameRun]) -> None:
        for run in runs:
            self._own.runs[run.uuid], run.is_running = run, True
            self._own.send("adopt", {**run.job, "age": run.spec.age})

    async def _follow_own(self) -> None:
        while True:
            while message := await self._own.receive():
                self._hear(self._own, message)
            self._has_parent.clear()
            await self._start_parent(self._orphan(self._own))

    async def _follow_earlier(self, parent: ParentConnection) -> None:
        while parent.runs and (message := await parent.receive()):
            self._hear(parent, message)
        await asyncio.sleep(0)  # For what is still unsent.
        parent.close()
        self._earlier.remove(parent)
        if parent.runs:
            await self.wait_for_parent()
            self._hand_over(self._orphan(parent))

    def _orphan(self, parent: ParentConnection) -> list[FrameRun]:
        logger.warning("The frames' parent process died, with %d frames.", len(parent.runs))
        self._orphaned.update(parent.runs)
        return list(parent.runs.values())

    def _hear(self, parent: ParentConnection, message: Message) -> None:
        if (run := parent.runs.get(message.get("uuid", ""))) is None:
            return
        if message["type"] == "usage":
            run.usage = message["usage"]
            run.peak_memory = max(run.peak_memory, run.usage["memory"])
            self._relieve_memory()
        elif message["type"] == "ended":
            ending: Ending = message["ending"]
            if run.uuid in self._orphaned and ending["how"] in ("vanished", "never_started"):
                ending = {"how": "parent_died"}
            self._orphaned.discard(run.uuid)
            del parent.runs[run.uuid]
            run.is_running, run.ending = False, ending
            run.peak_memory = max(run.peak_memory, ending.get("peak_memory", 0))
            run.on_change()

    def _relieve_memory(self) -> None:
        """When memory is short, picks the run that is furthest over its booking."""
        if time.monotonic() < self._memory_checked_at + MEMORY_CHECK_SECONDS:
            return
        self._memory_checked_at, runs = time.monotonic(), self._runs()
        worst = max(runs, key=lambda run: run.usage["memory"] - run.spec.memory)
        if worst.usage["memory"] <= worst.spec.memory:
            return
        total = sum(run.usage["memory"] for run in runs)
        if total > self._config.memory and len(runs) > 1:
            total = self._count_shared_pages_once(runs)
        if total > self._config.memory or hardware.memory_is_short():
            worst.must_free_memory = True
            worst.on_change()

    def _count_shared_pages_once(self, runs: list[FrameRun]) -> int:
        processes = []
        for pid in (pid for run in runs for pid in run.usage["pids"]):
            with suppress(psutil.Error):
                processes.append(psutil.Process(pid))
        contained = sum(run.usage["memory"] for run in runs if not run.usage["pids"])
        return contained + (self._pages.count_once(processes) or 0)

    async def _empty_scratch(self) -> None:
        """Of whatever has not changed for a week, and is older than every running frame."""
        while True:
            starts = [run.spec.started_wall for run in self._runs()]
            since = min([time.time() - SCRATCH_KEPT_SECONDS, *starts])
            with suppress(OSError):
                for folder in self.platform.scratch_folders():
                    await asyncio.to_thread(scratch.remove_untouched, folder, since)
            await asyncio.sleep(SCRATCH_CHECK_SECONDS)
