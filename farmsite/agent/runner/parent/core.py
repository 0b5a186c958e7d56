"""What the parent does, on any platform."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from farmsite.agent.runner.parent import scratch
from farmsite.agent.runner.parent.backend import Backend, Processes
from farmsite.agent.runner.parent.files import FrameFiles, now, read_deadline
from farmsite.agent.runner.parent.messages import (
    Ending,
    FrameLimits,
    Leased,
    Message,
    ProcessUsage,
    Start,
    Turn,
    failure_to_start,
)
from farmsite.agent.runner.parent.slots import LEFTOVER_GRACE_SECONDS, WatchedSlot

TICK_SECONDS = 0.1
GRACE_SECONDS = 5.0
ORPHAN_TEARDOWN_SECONDS = 600.0
YOUNG_SECONDS = 3.0  # A frame is measured four times a second at first, and then once.


@dataclass(eq=False)
class WatchedFrame:
    job: FrameLimits
    files: FrameFiles
    processes: Processes
    started: float  # Moves on with each pause, so that only running counts.
    scratch: str = ""
    heirs: str = ""
    paused_at: float = 0.0
    kill_at: float = math.inf
    stopping_since: float = 0.0
    ending: Ending | None = None  # Set once its first process has exited.
    stopped_for: Any = None
    log_size: int = 0
    log_grew_at: float = 0.0
    cpu_seconds: float = 0.0
    measured_at: float = 0.0
    peak_memory: int = 0


class Parent:
    def __init__(
        self, name: str, folder: str, backend: Backend, send: Callable[[Message], None]
    ) -> None:
        """`send` passes a message to the agent without waiting, or drops it if there is none."""
        self.frames: dict[str, WatchedFrame] = {}
        self.slots: dict[str, WatchedSlot] = {}
        self.has_agent = False
        self._name, self._folder, self._backend, self._send = name, folder, backend, send
        self._checked_at = 0.0
        self._stopping: set[WatchedFrame] = set()
        self._scratch = scratch.Folders()

    @property
    def is_done(self) -> bool:
        return not (self.has_agent or self.frames or self.slots or self._scratch.tidy())

    def greet_agent(self) -> None:
        self.has_agent = True
        holds = {"frames": list(self.frames), "slots": list(self.slots)}
        self._send({"type": "hello", "containment": self._backend.containment, **holds})

    def obey(self, message: Message) -> None:
        uuids = message.get("uuids") or [message.get("uuid")]
        frames = [self.frames[uuid] for uuid in uuids if uuid in self.frames]
        match message["type"]:
            case "hello":
                self.greet_agent()
            case "start" | "turn" if not frames:
                self._start(cast(Leased, message))
            case "close" if slot := self.slots.get(message["uuid"]):
                slot.shut(message["seconds"])
            case "close":
                self._report(message["uuid"], {"how": "never_started"})
            case "adopt" if not frames:
                self._adopt(cast(FrameLimits, message), message["age"])
            case "stop":
                for frame in frames:
                    self._stop(frame, message["grace"])
            case "pause":
                for frame in frames:
                    self._pause(frame)
            case "resume" if now() < (read_deadline(self._folder) or 0):
                for frame in frames:
                    self._resume(frame)
            case "timeouts":
                for frame in frames:
                    frame.job["timeout"] = message["timeout"]
                    frame.job["timeout_llu"] = message["timeout_llu"]

    def exited(self, uuid: str, ending: Ending) -> None:
        frame = self.frames.get(uuid)
        if frame is None:
            self.slots[uuid.rpartition(".")[0]].exited(uuid, ending)
        elif isinstance(frame.processes, WatchedSlot):
            frame.processes.exited(uuid, ending)
        else:
            self._end(frame, ending)

    def _end(self, frame: WatchedFrame, ending: Ending) -> None:
        ending.setdefault("at", time.monotonic())
        ending["peak_memory"] = max(ending.get("peak_memory", 0), frame.peak_memory)
        if frame.stopped_for:
            ending["stopped_for"] = frame.stopped_for
        frame.ending = ending
        with suppress(OSError):  # An agent that is there is still told.
            frame.files.add_to_record(ending=ending)
        if frame.processes.are_gone():
            self._finish(frame)
        else:  # A frame that is being stopped keeps the grace that it was given.
            self._stop(frame, math.inf if frame.stopping_since else LEFTOVER_GRACE_SECONDS)

    def kill_all(self) -> None:
        for frame in self.frames.values():
            self._stop(frame, grace=0)
        for slot in self.slots.values():
            slot.shut(GRACE_SECONDS)

    def tick(self) -> float | None:
        """Returns the seconds until it is due again, or None if only news can change anything."""
        at = time.monotonic()
        if at >= self._checked_at + TICK_SECONDS and self.frames:
            self._checked_at = at
            self._enforce_lease()
            for frame in list(self.frames.values()):
                self._measure(frame, at)
                self._enforce_timeouts(frame, at)
        self._advance_slots(at)
        pause = TICK_SECONDS
        for frame in list(self._stopping):
            if frame.ending and frame.processes.are_gone():
                self._finish(frame)
            elif at >= frame.kill_at:
                frame.processes.kill()
            pause = min(pause, max(0.01, at - frame.stopping_since))
        is_tidying = self._scratch.tidy()
        pause = min([pause, *(max(0.0, slot.due_at - at) for slot in self.slots.values())])
        return pause if self.frames or self.slots or is_tidying else None

    def _advance_slots(self, at: float) -> None:
        for slot in list(self.slots.values()):
            if not self.has_agent:  # The next agent starts its frames in a parent of its own.
                slot.shut(ORPHAN_TEARDOWN_SECONDS)
            if slot.due_at > at or not (ending := slot.advance()):
                continue
            if frame := self.frames.get(slot.frame):
                # What a worker holds between frames tells the agent whether it leaks.
                if "start_time" in ending or at - frame.started > TICK_SECONDS:
                    frame.measured_at = 0.0
                self._measure(frame, at)
                slot.measured_at, slot.cpu_seconds = frame.measured_at, frame.cpu_seconds
                self._end(frame, ending)
            else:
                del self.slots[slot.uuid]
                self._scratch.discard(slot.scratch)
                self._report(slot.uuid, ending)

    def _start(self, start: Leased) -> None:
        uuid, files = start["uuid"], FrameFiles(self._folder, start["uuid"])
        if start["on_lapse"] != "run" and now() >= start["deadline"]:
            self._report(uuid, {"how": "not_started", "stopped_for": "lease"})
            return
        own = cast(Start, start)
        folder, heirs = own.get("scratch", ""), own.get("heirs", "")
        try:
            files.add_to_record(parent=self._name, scratch=folder)
            if folder:
                self._scratch.make(folder, heirs)
                processes = self._backend.start(own, files, None)
            else:
                processes = self._take_turn(cast(Turn, start), files)
        except (OSError, ValueError) as error:
            scratch.remove(folder)
            with suppress(OSError):
                files.add_to_record(ending=failure_to_start(error))
            self._report(uuid, failure_to_start(error))
        else:
            at = time.monotonic()
            frame = WatchedFrame(start, files, processes, at, folder, heirs, measured_at=at)
            self.frames[uuid] = frame
            if isinstance(processes, WatchedSlot) and processes.measured_at:
                frame.measured_at, frame.cpu_seconds = processes.measured_at, processes.cpu_seconds

    def _take_turn(self, turn: Turn, files: FrameFiles) -> WatchedSlot:
        if plan := turn.get("opens"):
            self.slots[plan["uuid"]] = WatchedSlot(plan, self._folder, self._name, self._backend)
        if (slot := self.slots.get(turn["slot"])) is None:
            raise ValueError("its slot has closed")
        slot.run(turn, files)
        return slot

    def _adopt(self, job: FrameLimits, age: float) -> None:
        uuid, files = job["uuid"], FrameFiles(self._folder, job["uuid"])
        record = files.read_record()
        self._scratch.discard(record.get("scratch", ""))
        if "ending" in record:
            self._report(uuid, record["ending"])
        elif processes := self._backend.adopt(job, files):
            at = time.monotonic()
            frame = self.frames[uuid] = WatchedFrame(
                job, files, processes, at - age, measured_at=at
            )
            frame.cpu_seconds = processes.read_usage().cpu_seconds
        else:
            self._report(uuid, {"how": "vanished" if record else "never_started"})

    def _report(self, uuid: str, ending: Ending) -> None:
        self._send({"type": "ended", "uuid": uuid, "ending": ending})

    def _finish(self, frame: WatchedFrame) -> None:
        assert frame.ending
        frame.processes.close()
        self._scratch.discard(frame.scratch, frame.heirs)
        self._stopping.discard(frame)
        del self.frames[frame.job["uuid"]]
        self._report(frame.job["uuid"], frame.ending)

    def _stop(self, frame: WatchedFrame, grace: float, reason: str | None = None) -> None:
        at = time.monotonic()
        if reason and not (frame.stopping_since or frame.ending):
            frame.stopped_for = reason
            with suppress(OSError):
                frame.files.add_to_record(stopped_for=reason)
        # A paused frame may be running elsewhere, so it gets no time to write more.
        frame.kill_at = min(frame.kill_at, at if frame.paused_at else at + grace)
        if frame.kill_at <= at:
            frame.processes.kill()
        elif not frame.stopping_since:
            frame.processes.terminate()
        frame.stopping_since = frame.stopping_since or at
        self._stopping.add(frame)

    def _pause(self, frame: WatchedFrame) -> None:
        if not frame.paused_at:
            frame.paused_at = time.monotonic()
            frame.processes.pause()
        if frame.stopping_since:
            self._stop(frame, grace=0)

    def _resume(self, frame: WatchedFrame) -> None:
        if frame.paused_at and not frame.stopping_since:
            frame.log_grew_at = time.monotonic()
            frame.started += frame.log_grew_at - frame.paused_at
            frame.paused_at = 0.0
            frame.processes.resume()

    def _enforce_lease(self) -> None:
        fenced = [frame for frame in self.frames.values() if frame.job["on_lapse"] != "run"]
        deadline = read_deadline(self._folder) if fenced else math.inf
        if now() < (deadline or 0):
            return
        for frame in fenced:
            # With the agent's state deleted, nobody could resume a paused frame.
            is_forgotten = deadline is None or not os.path.exists(frame.files.journal)
            if frame.job["on_lapse"] == "kill" or is_forgotten:
                self._stop(frame, grace=0, reason="lease")
            else:
                self._pause(frame)

    def _enforce_timeouts(self, frame: WatchedFrame, at: float) -> None:
        if frame.paused_at or frame.stopping_since:
            return
        with suppress(OSError):
            if (size := os.stat(frame.files.log).st_size) != frame.log_size:
                frame.log_size, frame.log_grew_at = size, at
        if 0 < frame.job["timeout"] < at - frame.started:
            self._stop(frame, GRACE_SECONDS, "timeout")
        elif 0 < frame.job["timeout_llu"] < at - max(frame.started, frame.log_grew_at):
            self._stop(frame, GRACE_SECONDS, "timeout_llu")

    def _measure(self, frame: WatchedFrame, at: float) -> None:
        age, seconds = at - frame.started, at - frame.measured_at
        least = 0.25 if isinstance(frame.processes, WatchedSlot) else min(max(age / 2, 0.1), 0.25)
        if frame.ending or seconds < (least if age < YOUNG_SECONDS else 1):
            return
        memory, cpu_seconds, names, pids = frame.processes.read_usage()
        cores = max(0.0, cpu_seconds - frame.cpu_seconds) / seconds
        frame.cpu_seconds, frame.measured_at = cpu_seconds, at
        frame.peak_memory = max(frame.peak_memory, memory)
        usage = ProcessUsage(memory=memory, cores=cores, names=names[:50], pids=list(pids))
        self._send({"type": "usage", "uuid": frame.job["uuid"], "usage": usage})
