"""The parent's side on Linux and macOS: starts frames, copies their output and reaps them."""

import ctypes
import os
import resource
import selectors
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from queue import SimpleQueue
from threading import Thread

import psutil

from farmsite.agent.runner.parent.backend import OutputListener
from farmsite.agent.runner.parent.files import FrameFiles, append_to_log, beginning
from farmsite.agent.runner.parent.messages import Ending, FrameLimits, Start, failure_to_start
from farmsite.agent.runner.unix import spawning, trees, wrapper
from farmsite.agent.runner.unix.cgroups import Cgroups
from farmsite.agent.runner.unix.out_of_memory import KernelKills
from farmsite.agent.runner.unix.processes import Family, FrameProcesses
from farmsite.agent.runner.unix.terminals import Terminal
from farmsite.agent.runner.unix.worker_input import UnixInput

PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 15, 36
STUCK_SECONDS = 0.25  # A start that takes longer is waiting for a file server.
SPARE_FILES, FILES_EACH = 64, 6  # A worker has its terminal, its input and its slot's files.


class Starters:
    """Threads that start processes: one, and another whenever all are stuck."""

    def __init__(self) -> None:
        self._work: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._taken_at = 0.0
        self._add_thread()

    def put(self, work: Callable[[], None]) -> None:
        if self._work.empty():
            self._taken_at = time.monotonic()
        self._work.put(work)

    def unstick(self) -> None:
        if not self._work.empty() and time.monotonic() > self._taken_at + STUCK_SECONDS:
            self._add_thread()

    def _add_thread(self) -> None:
        self._taken_at = time.monotonic()
        Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            work = self._work.get()
            self._taken_at = time.monotonic()
            work()


class UnixBackend:
    def __init__(
        self, groups: Cgroups | None, selector: selectors.BaseSelector, wake: Callable[[], None]
    ) -> None:
        """Each of the selector's keys holds the function to call when it is ready."""
        is_reaper = False
        if sys.platform == "linux":
            prctl = ctypes.CDLL(None).prctl
            prctl(PR_SET_NAME, b"farmsite-parent", 0, 0, 0)
            is_reaper = prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        self.containment = "cgroup" if groups else "process_tree"
        self.family = Family(is_reaper=is_reaper)
        self.starters = Starters()
        self._groups, self._selector, self._wake = groups, selector, wake
        self._terminals: dict[FrameProcesses, Terminal] = {}
        self._started: deque[tuple[FrameProcesses, int | Ending]] = deque()
        self._starting = 0
        self._children: dict[int, FrameProcesses] = {}
        # Reaped while a start was under way, and so perhaps before its id was heard of.
        self._unclaimed: dict[int, tuple[float, int, resource.struct_rusage]] = {}
        self._adopted: dict[FrameProcesses, psutil.Process | None] = {}
        self._kernel_kills = KernelKills()
        self._own_peak = 0

    def start(
        self, start: Start, files: FrameFiles, listener: OutputListener | None
    ) -> FrameProcesses:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if len(self._terminals) * FILES_EACH > soft - SPARE_FILES:  # Frames will inherit this.
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft * 2, hard), hard))
        group = None
        if self._groups:
            if start["low_priority"]:  # Niceness counts only within a group.
                self._groups.top.set_weight(0)
            with suppress(OSError):  # Its tree will have to do.
                group = self._groups.take(start["millicores"])
        frame = FrameProcesses(start, files, self.family, group, self._close)
        try:
            hear = listener.hear if listener else partial(append_to_log, files.log)
            terminal = self._terminals[frame] = Terminal(hear)
            if listener and listener.has_input:
                frame.input = UnixInput(
                    self._selector, listener.wake, terminal.drain, frame.members
                )
        except OSError:
            if frame in self._terminals:
                os.close(self._terminals[frame].writing)
            frame.close()
            raise
        self._selector.register(
            terminal.reading, selectors.EVENT_READ, partial(self._copy, terminal)
        )
        frame.is_starting, frame.has_wrapper = True, "mounts" in start["account"]
        self._starting += 1
        self._kernel_kills.poll(max_age=2)
        starter = group.resident if group and group.resident else self.starters
        starter.put(partial(self._spawn, frame, start, terminal.writing))
        return frame

    def _spawn(self, frame: FrameProcesses, start: Start, terminal: int) -> None:
        groups, group = self._groups, frame.group
        inside: spawning.Inside = partial(groups.inside, group) if groups and group else nullcontext
        frame.spawned_at = time.monotonic()
        stdin = frame.input.reading if frame.input else subprocess.DEVNULL
        outcome: int | Ending
        try:
            outcome = spawning.spawn(start, frame.files, stdin, terminal, inside)
        except spawning.NotStarted as error:
            outcome = error.ending
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            outcome = failure_to_start(error)
        os.close(terminal)
        self._started.append((frame, outcome))
        # A quick frame's exit may have been reaped already, with nothing left to wake the loop.
        if self._unclaimed or frame.was_stopped or not (group and isinstance(outcome, int)):
            self._wake()

    def adopt(self, job: FrameLimits, files: FrameFiles) -> FrameProcesses | None:
        if "parent" in files.read_record() or not os.path.exists(files.status):
            return None
        frame = FrameProcesses(job, files, self.family, None, self._close)
        process = self._adopted[frame] = self._wrappers.get(job["uuid"])
        frame.pid, frame.has_wrapper, frame.is_adopted = (
            process.pid if process else None,
            True,
            True,
        )
        self.family.look_again()
        return frame

    @cached_property
    def _wrappers(self) -> dict[str, psutil.Process]:
        return trees.find_wrappers()

    def collect(self) -> list[tuple[str, Ending]]:
        """The frames whose first process has ended, or could not start, since the last call."""
        with suppress(ChildProcessError):
            while (reaped := os.wait4(-1, os.WNOHANG))[0]:
                self._unclaimed[reaped[0]] = time.monotonic(), reaped[1], reaped[2]
        self.family.look_again()
        endings = [*self._hear_of_starts(), *self._ended_wrappers()]
        for pid in self._unclaimed.keys() & self._children.keys():
            reaped_at, status, usage = self._unclaimed.pop(pid)
            if reaped_at >= self._children[pid].spawned_at:  # Not an orphan that once had its id.
                frame = self._children.pop(pid)
                endings.append((frame, self._ending(frame, status, usage)))
        if not self._starting:
            self._unclaimed.clear()
        for frame, _ in endings:
            frame.has_exited = True
        if self.family.frames:
            self._kernel_kills.poll(max_age=2)
        return [(frame.job["uuid"], ending) for frame, ending in endings]

    def _hear_of_starts(self) -> list[tuple[FrameProcesses, Ending]]:
        failures = []
        while self._started:
            frame, outcome = self._started.popleft()
            self._starting -= 1
            frame.is_starting = False
            if not isinstance(outcome, int):
                failures.append((frame, outcome))
                continue
            frame.pid, self._children[outcome] = outcome, frame
            self.family.look_again()
            if not frame.group:
                with suppress(OSError):
                    frame.files.add_to_record(pid=outcome, born=time.time())
            if frame.was_stopped:
                frame.terminate()
        return failures

    def _ended_wrappers(self) -> list[tuple[FrameProcesses, Ending]]:
        endings = []
        for frame, process in list(self._adopted.items()):
            if process is None or not trees.is_alive(process):
                del self._adopted[frame]
                ending = wrapper.read_ending(frame.files) or {"how": "vanished"}
                with suppress(OSError):
                    ago = time.time() - os.stat(frame.files.status).st_mtime
                    ending["at"] = time.monotonic() - (0 if process else max(0.0, ago))
                if beginning(frame.files.fence):
                    ending["stopped_for"] = "lease"
                endings.append((frame, ending))
        return endings

    def _ending(self, frame: FrameProcesses, status: int, usage: resource.struct_rusage) -> Ending:
        code = os.waitstatus_to_exitcode(status)
        ending = wrapper.ending_of(code)
        if frame.has_wrapper and code:  # With no status, the disk was full or it was killed.
            ending = wrapper.read_ending(frame.files) or ending
        was_killed = ending.get("exit_code") in (-signal.SIGKILL, 128 + signal.SIGKILL)
        if was_killed and not frame.was_stopped:
            kills = frame.group.oom_kills() if frame.group else None
            if self._kernel_kills.claim() if kills is None else kills:
                ending["how"] = "out_of_memory"
        ending["peak_memory"] = self._peak_memory(usage)
        return ending

    def _peak_memory(self, usage: resource.struct_rusage) -> int:
        """Of the largest single process; an estimate where that is small."""
        if sys.platform != "linux":
            return usage.ru_maxrss
        # Linux starts a child's peak at its parent's. Below that, count the pages it touched.
        if usage.ru_maxrss > self._own_peak:
            words = beginning("/proc/self/status").split()
            self._own_peak = int(words[words.index(b"VmHWM:") + 1]) + 2048
        if usage.ru_maxrss > self._own_peak:
            return usage.ru_maxrss * 1024
        return min(usage.ru_maxrss * 1024, usage.ru_minflt * resource.getpagesize())

    def _copy(self, terminal: Terminal) -> None:
        if terminal.copy() is None:
            self._selector.unregister(terminal.reading)

    def _close(self, frame: FrameProcesses) -> None:
        if terminal := self._terminals.pop(frame, None):
            with suppress(KeyError):
                self._selector.unregister(terminal.reading)
            terminal.close()
        if frame.input:
            frame.input.close()
        if self._groups and frame.group:
            is_clean = not (frame.was_measured or frame.was_stopped)
            self._groups.give_back(frame.group, is_clean=is_clean)
