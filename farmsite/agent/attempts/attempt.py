"""One grant on this host, through its phases: see `sessions.protocol.Phase`."""

import asyncio
import errno
import logging
import math
import time
from collections.abc import Callable
from functools import partial

import psutil

from farmsite.agent.attempts import outputs, verdicts
from farmsite.agent.attempts.fence import Fence
from farmsite.agent.attempts.journal import Journal
from farmsite.agent.attempts.log_watch import LogWatch
from farmsite.agent.attempts.logs import Log
from farmsite.agent.attempts.machine import Machine
from farmsite.agent.attempts.travel import Travel
from farmsite.agent.attempts.verdicts import Verdict
from farmsite.agent.attempts.warmth import HURRIED_SECONDS, Warmth
from farmsite.agent.openjd import starting
from farmsite.agent.runner.parent.files import FrameFiles
from farmsite.agent.runner.parent.messages import Prepared
from farmsite.agent.runner.run import FrameRun
from farmsite.agent.spec import Spec
from sessions.protocol import Launch, Output, Phase, Process, Result, Timeouts

logger = logging.getLogger(__name__)

QUICK_SECONDS = 0.1  # A frame that ends sooner is never announced as started.
TICK_SECONDS = 0.3
GRACE_SECONDS = 5.0
WORTH_SYNCING_SECONDS = 5.0
# A batch system that ends a job may signal its frames before their agent. How they exit then says
# nothing about them, so an ephemeral agent holds each result back until its own signal would be in.
EVICTION_SECONDS = 1.0
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class Attempt:
    def __init__(
        self,
        uuid: str,
        spec: Spec,
        machine: Machine,
        on_news: Callable[["Attempt"], None],
        on_lapse: Callable[[], None],
    ) -> None:
        self.uuid = uuid
        self.spec = spec
        self.files = FrameFiles(machine.runner.home.frames, uuid)
        self.journal = Journal(self.files.journal)
        self.log = Log(uuid, self.files.log, self.journal)
        self.watch = LogWatch(self.log, spec)
        self.run = FrameRun(uuid, spec, self.files, self._on_change)
        self.travel = Travel(uuid, spec, machine.depot, self._wake)
        self.phase: Phase = "queue"
        self.is_in_line = False  # Behind the other launches of its slot.
        self.has_started = False
        self.verdict: Verdict | None = None  # Why the agent is stopping it.
        self.result: Result | None = None
        self._machine, self._runner = machine, machine.runner
        self._on_news, self._on_lapse = on_news, on_lapse
        self._fence = Fence(spec, machine.runner.lease)
        self._warmth: Warmth | None = None
        self._kill_at = math.inf
        self._saved_peak = 0
        self._alarm: asyncio.Future[None] | None = None

    async def perform(self, launch: Launch | None, warmth: Warmth | None) -> None:
        """Its slot's turn has come. With no launch, it is a restored one."""
        self._warmth = warmth
        if launch is None:
            await self._carry_on()
        elif self.spec.queued and self._fence.has_lapsed:
            self.end(verdicts.RECALLED)
        else:
            self.is_in_line = False
            await self._launch(launch)

    def recall(self) -> None:
        if self.is_in_line and self.spec.queued and not self.result:
            self.end(verdicts.RECALLED)

    async def _launch(self, launch: Launch) -> None:
        holder = self._warmth.name if self._warmth else self.uuid
        if "files" in launch:
            self.phase, self.spec.tree = "fetch", holder
            self.travel.fetch(launch["files"])
            if verdict := await self._follow_transfer():
                self.end(verdict)
                return
            self.phase = "queue"
        self._machine.enqueue(holder, self.spec, self._wake)
        self._follow_lease()
        while (holder not in self._machine.admitted or self.is_paused) and not self.verdict:
            await self._nap(TICK_SECONDS)
            self._follow_lease()
        if verdict := self.verdict or await self._start(launch):
            self.end(verdict)
        else:
            await self._supervise()

    async def _follow_transfer(self) -> Verdict | None:
        """Returns why it did not finish."""
        await self._nap(QUICK_SECONDS)
        while self.travel.is_moving:
            if self.phase == "fetch":
                self._follow_lease()
                is_fenced = self._fence.has_lapsed and not self.spec.pause
                if verdict := self.verdict or (verdicts.FENCED if is_fenced else None):
                    self.travel.stop(verdict, time.monotonic())
                    break
            self._on_news(self)
            await self._nap(TICK_SECONDS)
        return self.travel.finish()

    def restore(self) -> None:
        """Takes up what an earlier agent left."""
        for entry in self.journal.replay():
            if "data" in entry:
                self.log.restore(entry)
            if "spec" in entry:
                self.spec.update(entry["spec"])
            if "verdict" in entry:
                self.verdict, self._kill_at = entry["verdict"], entry["kill_at"]
            self.run.peak_memory = entry.get("peak_memory", self.run.peak_memory)
            self.result = entry.get("result", self.result)
        if self.result is None:
            if self.spec.started:
                self.watch.compile_rules()
            elif self.spec.queued:
                self.end(verdicts.RECALLED)
                return
            if self.spec.tree and 0 < self.spec.started_wall < psutil.boot_time():
                self.end(verdicts.REBOOTED)  # A power cut may have left its outputs short.
                return
            self._machine.admitted[self.uuid] = self.spec

    async def _carry_on(self) -> None:
        """The last agent may have died before its parent heard everything."""
        self._runner.set_timeouts(self.run)
        if self.verdict:
            self._runner.stop(self.run, self._kill_at - time.monotonic())
        await self._supervise()

    async def _start(self, launch: Launch) -> Verdict | None:
        """Returns why it did not start."""
        spec, runner, command = self.spec, self._runner, launch["command"]
        self.phase = "prepare"
        try:
            self.watch.compile_rules()
            env = launch["env"]
            if tags := launch.get("programs"):
                env = await self._machine.inventory.variables(tags, env)
            if "openjd" in launch:
                command, env = starting.command(), env | starting.variables(launch["openjd"])
            prepare, warmth = partial(self._prepare, command), self._warmth
            prepared = (
                warmth.turn(launch, spec, env, prepare) if warmth else prepare(self.uuid, env)
            )
            if spec.outputs and spec.output_check == "fresh":
                spec.outputs_before = await outputs.fingerprints(runner.platform, spec)
            words = [runner.platform.shell] if isinstance(command, str) else command
            spec.program = "".join(words[:1])
            await runner.wait_for_parent()
            if self.verdict or self._fence.has_lapsed:
                return self.verdict or verdicts.FENCED
            if warmth and warmth.uses > 1 and not warmth.run.is_running:
                return verdicts.PARENT_DIED
            spec.started, spec.started_wall = time.monotonic(), time.time()
            self._save_spec()
            self.journal.save()  # No process may exist that a later agent would not know of.
            runner.start(self.run, prepared, warmth.run if warmth else None)
        except (ValueError, OSError) as error:
            return self._failure_to_start(str(error), getattr(error, "errno", None))
        return None

    def _prepare(self, command: list[str] | str, name: str, env: dict[str, str]) -> Prepared:
        variables = self._machine.variables(self.spec, env)
        prepared = self._runner.platform.prepare(name, self.spec, command, variables)
        self.spec.ocio = {k: v for k, v in prepared["variables"].items() if k.startswith("OCIO")}
        return prepared

    def _failure_to_start(self, reason: str, number: int | None) -> Verdict:
        if number in NO_ROOM and self._runner.home.write_trouble():
            self._machine.launch_trouble.set()
            return verdicts.of_full_disk(number)
        return verdicts.of_launch_error(reason)

    async def _supervise(self) -> None:
        self.phase, run = "run", self.run
        if run.is_running:
            await self._nap(QUICK_SECONDS)
        while run.is_running:
            await self._tick()
            if run.is_running:
                pause = min(max(self.spec.age, 0.1), TICK_SECONDS)
                await self._nap(0.005 if self.log.is_behind else pause)
        await self._check()
        if run.seconds > WORTH_SYNCING_SECONDS:
            await asyncio.to_thread(self.journal.sync)

    async def _tick(self) -> None:
        if not self.has_started:
            self.has_started = True
            self._on_news(self)
        if found := await self._read_log():
            self.stop(found)
            self.verdict = self.verdict or found  # It may have exited meanwhile.
        if self.watch.meter.is_due:
            await self.watch.read_progress()
            self._on_news(self)
        if self.run.peak_memory > self._saved_peak * 1.05:
            self._saved_peak = self.run.peak_memory
            self.journal.append({"peak_memory": self._saved_peak})
        self._follow_lease()

    async def _read_log(self, *, final: bool = False) -> Verdict | None:
        found = await self.watch.read(with_rules=not self.verdict, final=final)
        if self.log.has_unsent and not final:
            self._on_news(self)
        return found

    async def _check(self) -> None:
        spec, runner, ending = self.spec, self._runner, self.run.ending
        assert ending
        self.phase = "check"
        self.verdict = verdicts.of_parents_stop(ending, spec) or self.verdict
        while True:
            self.verdict = await self._read_log(final=True) or self.verdict
            if not self.log.is_behind:
                break
        self.log.close()
        if self._machine.config.ephemeral and not self.verdict:
            await asyncio.sleep(EVICTION_SECONDS if ending.get("exit_code") != 0 else QUICK_SECONDS)
        if ending["how"] == "not_started" and not self.verdict:
            self.verdict = self._failure_to_start(ending["detail"], ending["errno"])
        verdict, made = self.verdict or verdicts.of_ending(ending, spec), None
        if verdict is verdicts.SUCCEEDED and spec.outputs:
            made, fault = await outputs.inspect(runner.platform, spec)
            if fault and spec.output_check != "off":
                verdict = verdicts.verdict("missing_output", fault)
        if made and spec.tree and verdict is verdicts.SUCCEEDED:
            self.phase = "upload"
            self.travel.upload(made)
            verdict = await self._follow_transfer() or verdict
        cause = verdict["cause"]
        may_lack_rights = ending["how"] in ("no_workdir", "no_program") or cause == "missing_output"
        if may_lack_rights and not spec.tree and (hint := runner.platform.accounts.hint(spec)):
            verdict = {**verdict, "diagnostic": f"{verdict['diagnostic']} {hint}"}
        if self._warmth:
            verdict = await self._leave_slot(self._warmth, verdict)
        exit_code = verdicts.exit_code_of(ending, spec)
        self.end(verdict, exit_code, self.run.seconds, made)

    async def _leave_slot(self, warmth: Warmth, verdict: Verdict) -> Verdict:
        """A slot's last frame gets the teardown's output, and fails with it."""
        if note := warmth.weigh(self.run):
            self.log.note(note)
        has_succeeded = verdict is verdicts.SUCCEEDED
        if has_succeeded and not warmth.is_spent:
            return verdict
        fault, output = await warmth.close(in_a_hurry=self.verdict is not None)
        self.log.add(output)
        if fault and has_succeeded:
            return fault
        if fault:
            self.log.note(fault["diagnostic"])
        if verdict["cause"] == "out_of_memory" and warmth.is_reused:
            hint = f"Its slot had run {warmth.uses:,} chunks: if it leaks, set restart_after."
            return {**verdict, "diagnostic": f"{verdict['diagnostic']} {hint}"}
        return verdict

    def end(
        self,
        verdict: Verdict,
        exit_code: int | None = None,
        run_time: float = 0.0,
        made: list[Output] | None = None,
    ) -> None:
        result: Result = {
            "uuid": self.uuid,
            "cause": verdict["cause"],
            "diagnostic": verdict["diagnostic"],
            "exit_code": exit_code,
            "peak_memory": self.run.peak_memory,
            "run_time": run_time,
        }
        if verdict["cause"] in ("failed", "missing_output", "timeout", "out_of_memory"):
            result["error_line"] = verdict.get("error_line") or self.log.error_line()
        if "back_off" in verdict:
            result["back_off"] = verdict["back_off"]
        if self.spec.fence:
            result["fenced"] = True
        if self.run.ending and "start_time" in self.run.ending:
            result["start_time"] = min(self.run.ending["start_time"], run_time)
        elif self.run.ending and self._warmth and self._warmth.is_reused:
            result["warm"] = True
        if made is not None:
            result["outputs"] = made
        if verdict["cause"] != "succeeded":
            logger.info("%r: %s: %r", self.spec.label, verdict["cause"], verdict["diagnostic"])
        self.journal.append({"result": result})
        self.result, self.phase = result, "report"
        self._machine.release(self.uuid)
        self._on_news(self)

    def stop(self, verdict: Verdict, grace: float = GRACE_SECONDS) -> None:
        """The first reason stands. A frame that has already exited keeps its true result."""
        if self.spec.is_session and verdict is verdicts.KILLED:
            grace += HURRIED_SECONDS  # To exit its environments, as for a teardown.
        kill_at = time.monotonic() + grace
        if self.result:
            return
        if self.spec.tree and self.run.has_exited and verdict["cause"] != "owner_returned":
            self.travel.stop(verdict, kill_at)  # Its upload gets the grace.
        if self.is_in_line:
            self.end(verdict)
        elif self._warmth and self._warmth.is_spent and self.run.ending:
            self._warmth.hurry()
        elif kill_at < self._kill_at and not self.run.has_exited:
            self.verdict, self._kill_at = self.verdict or verdict, kill_at
            self.journal.append({"verdict": self.verdict, "kill_at": kill_at})
            self._runner.stop(self.run, grace)
            self._wake()

    def set_timeouts(self, timeouts: Timeouts) -> None:
        self.spec.timeout, self.spec.timeout_llu = timeouts["timeout"], timeouts["timeout_llu"]
        self._runner.set_timeouts(self.run)
        self._save_spec()

    @property
    def is_over(self) -> bool:
        """True as soon as its parent kills it, which an agent that was frozen learns late."""
        return self.result is not None or self.run.was_fenced

    @property
    def is_paused(self) -> bool:
        return bool(self.spec.paused_at) and self.result is None

    @property
    def needs_fencing(self) -> bool:
        """Its lease has lapsed, and it has not yet been paused or stopped."""
        if self.result or not self._fence.has_lapsed:
            return False
        if self.is_in_line and self.spec.queued:
            return True
        if self.spec.pause:
            return not self.is_paused and self.run.ending is None
        return self.run.is_running and not self.verdict

    def fence(self) -> None:
        self.recall()
        if self.result:
            return
        if self.spec.pause:
            self._fence.begin_pause()
            self._save_spec()
        else:
            self.stop(verdicts.FENCED, grace=0)

    def resumed(self) -> None:
        self._fence.end_pause()
        self.log.grew_at = time.monotonic()
        self._save_spec()
        self._wake()

    def describe(self) -> Process:
        """For a heartbeat, after which the server expects any later agent to know of it."""
        if not self.journal.size:
            self.journal.append({"spec": self.spec})
        usage = self.run.usage
        process: Process = {
            "uuid": self.uuid,
            "phase": self.phase,
            "memory": usage["memory"],
            "peak_memory": self.run.peak_memory,
            "cores": round(usage["cores"], 2),
            "run_time": self.spec.age,
            "log_age": self.watch.silence,
            "last_line": self.log.last_line(),
            "tree": usage["names"],
            "paused": self.is_paused,
        }
        return self.travel.added_to(process)

    def _follow_lease(self) -> None:
        if self.needs_fencing:
            self._on_lapse()
        if self.is_paused:
            self._on_news(self)
        else:
            self._fence.ran_at = time.monotonic()

    def _save_spec(self) -> None:
        if self.spec.started and not self.result:
            self.journal.append({"spec": self.spec})

    def _on_change(self) -> None:
        if self.run.must_free_memory:
            used = self.run.usage["memory"]
            self.stop(verdicts.of_memory_shortage(used, self.spec.memory), grace=0)
        self._wake()

    def _wake(self) -> None:
        if self._alarm and not self._alarm.done():
            self._alarm.set_result(None)

    async def _nap(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        self._alarm = loop.create_future()
        timer = loop.call_later(seconds, self._wake)
        await self._alarm
        timer.cancel()
