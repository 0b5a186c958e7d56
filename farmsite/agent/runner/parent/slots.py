"""A slot that outlives its frames: its scratch folder, what its setup left, and its worker.

To `core`, a slot is the `Processes` of the frame that it is running, so timeouts, pauses and stops
work as for any frame. Its steps are generators, which yield the longest that they want to wait.
"""

import math
import os
import time
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from farmsite.agent.runner.parent import scratch
from farmsite.agent.runner.parent.answers import Answers
from farmsite.agent.runner.parent.backend import Backend, Input, OutputListener, Processes, Reading
from farmsite.agent.runner.parent.files import FrameFiles, append_to_log
from farmsite.agent.runner.parent.messages import (
    Ending,
    Fault,
    Opening,
    Prepared,
    Stage,
    Turn,
    failure_to_start,
)
from farmsite.agent.runner.parent.slot_files import NAMES, VariablesFile

T = TypeVar("T")
Steps = Generator[float, None, T]

EXIT_SECONDS = 10.0  # For a worker to exit at the end of its input.
LEFTOVER_GRACE_SECONDS = 1.0
MOST_KEPT_BYTES = 64 * 1024  # Of what is printed while no frame runs.
# A worker that prints nothing and uses no CPU for so long may be waiting for its next line. Ending
# its input tells: if it was, it exits. If it was at work, it still answers, and is started again.
STILL_SECONDS, STILL_AFTER_NEAR_MISS_SECONDS = 60.0, 2.0
STILL_CPU_SECONDS = 0.05
# After an answer that no output bears out: how long a second one is awaited, if the host cannot
# see the worker come back for its next line, and how soon a worker that was done comes back.
LEAST_DOUBT_SECONDS, MOST_DOUBT_SECONDS = 1.0, 10.0
PROMPT_SECONDS = 0.05


@dataclass(eq=False)
class SlotCommand:
    """One command of a slot, with all that it started."""

    uuid: str
    processes: Processes
    files: FrameFiles | None  # None for a frame's own command: those are the agent's to remove.
    ending: Ending | None = None  # Of its first process.

    @property
    def is_gone(self) -> bool:
        return self.ending is not None and self.processes.are_gone()

    @property
    def has_succeeded(self) -> bool:
        return self.ending is not None and self.ending.get("exit_code") == 0


def _fault(stage: Stage, fault: Fault, **facts: Any) -> Ending:
    ending: Ending = {"how": "slot_failed", "stage": stage, "fault": fault}
    ending.update(facts)  # type: ignore[typeddict-item]
    return ending


class WatchedSlot:
    def __init__(self, plan: Opening, folder: str, parent_name: str, backend: Backend) -> None:
        """Raises OSError."""
        self.uuid, self.scratch = plan["uuid"], plan["scratch"]
        self.frame = ""  # The uuid of the one that it is running.
        self.due_at = math.inf
        self.parts: dict[str, SlotCommand] = {}
        self.is_closing = False
        self.measured_at = self.cpu_seconds = 0.0  # As `core` last measured a frame of it.
        self._plan, self._folder, self._parent_name = plan, folder, parent_name
        self._backend, self._is_session = backend, plan.get("is_session", False)
        self._steps: Steps[Ending] | None = None
        self._setup: SlotCommand | None = None
        self._worker: SlotCommand | None = None
        self._front: SlotCommand | None = None  # What must be gone before the frame has ended.
        self._answers = Answers()
        self._trusted: set[bool] = set()  # Whether for chunks of one frame, and of several.
        self._added: dict[str, str] = {}
        self._log = ""
        self._kept = b""
        self._printed_at = 0.0
        self._ready_at = 0.0  # When it had done all its starting, if this frame paid for any.
        self._count = 0
        self._is_paused = self._was_stopped = False
        self._teardown_seconds = math.inf
        os.mkdir(self.scratch, 0o700)
        try:
            self._files = {name: VariablesFile(self.scratch, name) for name in NAMES}
        except OSError:
            scratch.remove(self.scratch)
            raise

    def run(self, turn: Turn, files: FrameFiles) -> None:
        if self.frame or self.is_closing:
            raise ValueError("its slot is not free")
        self.frame, self._log, self._was_stopped = turn["uuid"], files.log, False
        self._print(self._take_kept())
        self._steps = self._frame(turn, files)
        self.wake()

    def shut(self, seconds: float) -> None:
        """Closes it once no frame runs. `seconds` are for the teardown, and can only shrink."""
        if seconds < self._teardown_seconds:
            self._teardown_seconds, self.is_closing = seconds, True
            self.wake()

    def exited(self, uuid: str, ending: Ending) -> None:
        self.parts[uuid].ending = ending
        self.wake()

    def wake(self) -> None:
        self.due_at = 0.0

    def advance(self) -> Ending | None:
        """Returns how its frame ended or, if it has none, how it closed."""
        self.due_at = math.inf
        if self._steps is None and self.is_closing and not self.frame:
            self._steps = self._closing()
        if self._steps is None or (self._is_paused and not self._was_stopped):
            return None
        try:
            pause = next(self._steps)
        except StopIteration as stop:
            self._steps = None
            ending: Ending = stop.value
            return ending
        self.due_at = min(self.due_at, time.monotonic() + pause)
        return None

    def _frame(self, turn: Turn, files: FrameFiles) -> Steps[Ending]:
        began, ending = time.monotonic(), None
        self._ready_at = 0.0
        try:
            if "setup" in self._plan and not self._setup:
                ending = yield from self._set_up()
            if ending is None and "line" in turn:
                ending = yield from self._ask_worker(turn)
            elif ending is None:
                ending = yield from self._run_command(turn, files)
        except (OSError, ValueError) as error:
            ending = failure_to_start(error)
        if self._ready_at:
            ending["start_time"] = self._ready_at - began
        return ending

    def _set_up(self) -> Steps[Ending | None]:
        if self._was_stopped:
            return _fault("setup", "stopped")
        part = self._setup = self._front = self._start(self._plan["setup"], "FARM_ENV")
        while not part.ending:
            yield math.inf
        self._ready_at = time.monotonic()
        if self._was_stopped or not part.has_succeeded:
            return _fault("setup", "exited", of_part=part.ending)
        self._front = None
        try:
            self._added = self._files["FARM_ENV"].read()
        except ValueError as error:
            return _fault("setup", "bad_variables", detail=str(error))
        return None

    def _run_command(self, turn: Turn, files: FrameFiles) -> Steps[Ending]:
        if self._was_stopped:
            return _fault("work", "stopped")
        part = self._front = self._launch(turn["uuid"], turn["launch"], files, None)
        while not part.ending:
            yield math.inf
        return part.ending

    def _ask_worker(self, turn: Turn) -> Steps[Ending]:
        """A worker that left before it read the line is started again, at no cost to the frame."""
        while True:
            if self._was_stopped:
                return _fault("load", "stopped")
            if self._answers.found:
                self._front, self._answers.found = self._worker, []
                return _fault("load", "early")
            is_fresh = self._worker is None
            if self._worker is None:
                self._answers = Answers()
                self._worker = self._start(self._plan["command"], "FARM_CHUNK_ENV")
            worker = self._front = self._worker
            was_read = yield from self._converse(worker, turn, is_fresh=is_fresh)
            stage: Stage = "work" if was_read else "load"
            if self._was_stopped:
                return _fault(stage, "stopped")
            answers = self._answers.found
            if worker.ending or not answers:
                yield from self._end(worker)
                self._print(self._answers.release())
            self._answers.found = []
            if answers and not was_read:
                return _fault(stage, "early")
            if len(answers) > 1:
                return _fault(stage, "twice")
            if answers:
                self._front = None
                if answers[0].is_done:
                    return {"how": "exited", "exit_code": 0}
                return _fault(stage, "refused", detail=answers[0].reason)
            if is_fresh or was_read:
                return _fault(
                    stage, "exited", of_part=worker.ending, detail=self._answers.near_miss
                )
            self._print(b"[farmsite: the worker has left, so another starts]\n")

    def _converse(self, worker: SlotCommand, turn: Turn, *, is_fresh: bool) -> Steps[bool]:
        """Until it answers or exits. Returns whether it had read the line by then."""
        feed, answers, began = worker.processes.input, self._answers, time.monotonic()
        assert feed
        if worker.ending or feed.is_ended:
            return False
        self._files["FARM_CHUNK_ENV"].write(turn["chunk"])
        answers.expect()
        feed.offer(turn["line"])
        while not (feed.is_being_read() or answers.found or worker.ending):
            yield min(max(0.002, (time.monotonic() - began) / 20), 0.1)
        if is_fresh:
            self._ready_at = time.monotonic()
        if not (answers.found or worker.ending or self._was_stopped or feed.was_given()):
            answers.expect()
            feed.give()
        given_at = time.monotonic()
        still_since, cpu_seconds, look_at = time.monotonic(), 0.0, time.monotonic() + 1
        while not (answers.found or worker.ending):
            yield 1.0
            if answers.found:  # Its answer is also its last line, which looks like a near miss.
                break
            if (at := time.monotonic()) >= look_at and not (feed.is_ended or self._is_session):
                used, look_at = self.read_usage().cpu_seconds, at + 1
                if used > cpu_seconds + STILL_CPU_SECONDS or self._printed_at > still_since:
                    still_since, cpu_seconds = at, used
                patience = STILL_AFTER_NEAR_MISS_SECONDS if answers.near_miss else STILL_SECONDS
                if at - still_since >= patience:
                    feed.end()
        was_read = feed.was_given()
        if was_read and turn.get("is_unchecked"):
            yield from self._confirm(worker, feed, turn["line"], time.monotonic() - given_at)
        return was_read

    def _confirm(self, worker: SlotCommand, feed: Input, line: str, took: float) -> Steps[None]:
        """Waits until the worker is back for more, since it may have answered in mid-chunk."""
        start, end, _ = line.split()
        found, is_one, began = self._answers.found, start == end, time.monotonic()
        doubt = min(max(2 * took, LEAST_DOUBT_SECONDS), MOST_DOUBT_SECONDS)
        if is_one in self._trusted:
            return
        while len(found) == 1 and found[0].is_done and not worker.ending:
            waited, is_back = time.monotonic() - began, feed.is_awaited()
            if is_back or (is_back is None and waited > doubt and not feed.is_ended):
                if waited < PROMPT_SECONDS or not is_back:
                    self._trusted.add(is_one)
                return
            if waited > max(STILL_SECONDS, 2 * took):  # If it is waiting after all, it exits.
                self._trusted.add(is_one)
                feed.end()
            yield min(max(0.002, waited / 4), 0.25)

    def _closing(self) -> Steps[Ending]:
        ending: Ending = {"how": "exited", "exit_code": 0}
        if (worker := self._worker) and worker.processes.input:
            worker.processes.input.end()
            began = time.monotonic()
            while not worker.ending and time.monotonic() < began + self._exit_seconds:
                yield 0.1
            if self._is_session and not worker.has_succeeded:
                ending = _fault("close", "exited")
            if not worker.ending:
                self._print(b"\n[farmsite: the worker stayed after its input ended]\n")
            yield from self._end(worker)
            if self._answers.found:
                ending = _fault("work", "twice")
        if "teardown" in self._plan and self._count:
            ending = (yield from self._tear_down()) or ending
        for part in list(self.parts.values()):
            yield from self._end(part)
        for file in self._files.values():
            file.close()
        ending["output"] = self._take_kept().decode(errors="replace")
        return ending

    @property
    def _exit_seconds(self) -> float:
        return self._teardown_seconds if self._is_session else EXIT_SECONDS

    def _tear_down(self) -> Steps[Ending | None]:
        began = time.monotonic()
        try:
            part = self._start(self._plan["teardown"], None)
        except (OSError, ValueError) as error:
            return _fault("teardown", "exited", of_part=failure_to_start(error))
        while not part.ending and time.monotonic() < began + self._teardown_seconds:
            yield 0.1
        is_late = part.ending is None
        yield from self._end(part)
        if is_late:
            return _fault("teardown", "late", detail=f"{self._teardown_seconds:g}")
        return None if part.has_succeeded else _fault("teardown", "exited", of_part=part.ending)

    def _start(self, command: list[str] | str, file_variable: str | None) -> SlotCommand:
        """Starts one of the slot's own commands, which prints to whichever frame is running."""
        uuid = f"{self.uuid}.{self._count}"
        launch = self._plan.copy()
        launch["command"] = command
        if file_variable:
            path = os.path.join(launch["variables"]["FARM_SCRATCH"], NAMES[file_variable])
            launch["variables"] = {**launch["variables"], file_variable: path}
        is_worker = file_variable == "FARM_CHUNK_ENV"
        listener = OutputListener(self._hear if is_worker else self._print, self.wake, is_worker)
        files = FrameFiles(self._folder, uuid)
        try:
            files.add_to_record(parent=self._parent_name, scratch=self.scratch, slot=self.uuid)
            return self._launch(uuid, launch, files, listener)
        except (OSError, ValueError):
            files.remove()
            raise

    def _launch(
        self, uuid: str, launch: Prepared, files: FrameFiles, listener: OutputListener | None
    ) -> SlotCommand:
        start = self._plan.copy()
        start["uuid"], start["command"] = uuid, launch["command"]
        start["variables"] = launch["variables"] | self._added
        processes = self._backend.start(start, files, listener)
        self._count += 1
        self.parts[uuid] = SlotCommand(uuid, processes, files if listener else None)
        return self.parts[uuid]

    def _end(self, part: SlotCommand) -> Steps[None]:
        """Afterwards, all that it printed has been heard."""
        if not part.is_gone:
            part.processes.terminate()
        began = time.monotonic()
        while not part.is_gone:
            if (waited := time.monotonic() - began) > LEFTOVER_GRACE_SECONDS:
                part.processes.kill()
            yield min(max(0.01, waited), 0.1)
        self._forget(part)

    def _forget(self, part: SlotCommand) -> None:
        part.processes.close()
        if part.files:
            part.files.remove()
        del self.parts[part.uuid]
        if part is self._front:
            self._front = None
        if part is self._worker:
            self._worker = None

    def _hear(self, data: bytes) -> None:
        self._print(self._answers.feed(data))
        if self._answers.found:
            self.wake()

    def _print(self, data: bytes) -> None:
        if data:
            self._printed_at = time.monotonic()
            if self.frame:
                append_to_log(self._log, data)
            else:
                self._kept = (self._kept + data)[-MOST_KEPT_BYTES:]

    def _take_kept(self) -> bytes:
        kept, self._kept = self._kept, b""
        return kept

    # What follows makes it its frame's `Processes`.

    input = None

    def read_usage(self) -> Reading:
        readings = [part.processes.read_usage() for part in self.parts.values()]
        return Reading(
            sum(each.memory for each in readings),
            sum(each.cpu_seconds for each in readings),
            [name for each in readings for name in each.names],
            [pid for each in readings for pid in each.pids],
        )

    def pause(self) -> None:
        self._is_paused = True
        for part in self.parts.values():
            part.processes.pause()

    def resume(self) -> None:
        self._is_paused, self._printed_at = False, time.monotonic()
        for part in self.parts.values():
            part.processes.resume()
        self.wake()

    def terminate(self) -> None:
        """What the setup left stays, for the teardown."""
        self._was_stopped = True
        if self._front:
            self._front.processes.terminate()
        self.wake()

    def kill(self) -> None:
        self._was_stopped = True
        for part in self._to_go():
            part.processes.kill()
        self.wake()

    def are_gone(self) -> bool:
        return all(part.is_gone for part in self._to_go())

    def close(self) -> None:
        for part in self._to_go():
            self._forget(part)
        self.frame, self._is_paused = "", False
        if self.is_closing:
            self.wake()

    def _to_go(self) -> list[SlotCommand]:
        """A paused frame may be running elsewhere, so nothing of its slot may wake."""
        if self._is_paused and self._was_stopped:
            return list(self.parts.values())
        return [self._front] if self._front else []
