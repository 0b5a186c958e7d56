"""One frame's processes: those in its control group, or else those in its tree."""

import math
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from farmsite.agent.runner.parent.backend import Reading
from farmsite.agent.runner.parent.files import FrameFiles
from farmsite.agent.runner.parent.messages import FrameLimits
from farmsite.agent.runner.shared_pages import SharedPages
from farmsite.agent.runner.unix import out_of_memory, trees
from farmsite.agent.runner.unix.cgroups import Cgroup
from farmsite.agent.runner.unix.worker_input import UnixInput

THIS_THREAD_ONLY = 0x20000000  # __WNOTHREAD
WRAPPER_SPARED_SECONDS = 1.0  # For it to save the exit status.


def from_pids(pids: list[int]) -> list[psutil.Process]:
    """Parents first."""
    processes = []
    for pid in pids:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            processes.append(((process.create_time(), pid), process))
    return [process for _, process in sorted(processes, key=lambda pair: pair[0])]


class Family:
    """All of a parent's frames. One scan of the machine finds the trees of them all."""

    def __init__(self, *, is_reaper: bool) -> None:
        self.frames: dict[str, FrameProcesses] = {}
        self.to_pause: set[FrameProcesses] = set()
        self._is_reaper = is_reaper
        self._census = trees.Census()
        self._trees: dict[str, list[psutil.Process]] | None = None

    def look_again(self) -> None:
        self._trees = None

    def may_have_orphans(self) -> bool:
        """Linux hands orphans to the main thread, and every child is started from another one.

        So one system call tells whether any frame has left something behind.
        """
        if sys.platform == "linux" and self._is_reaper:
            try:
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT | THIS_THREAD_ONLY)
            except ChildProcessError:
                return False
        return True

    def tree_of(self, frame: "FrameProcesses") -> list[psutil.Process]:
        """With any orphan that bears no trace, once no other frame can have started it."""
        if self._trees is None:
            self._trees = self._census.take({uuid: each.pid for uuid, each in self.frames.items()})
        others = [other.born for other in self.frames.values() if other is not frame]
        orphans = []
        for process in self._trees[trees.UNKNOWN]:
            with suppress(psutil.Error):
                born = process.create_time() + 1  # It is known only to the second, rounded down.
                if born >= frame.born and all(born < start for start in others):
                    orphans.append(process)
        return self._trees[frame.job["uuid"]] + orphans

    def pause_those_asked(self) -> None:
        def find() -> list[psutil.Process]:
            self.look_again()
            return [process for frame in self.to_pause for process in frame.members()]

        if self.to_pause:
            trees.pause(find)
            self.to_pause = {frame for frame in self.to_pause if frame.is_starting}


def _eldest(processes: list[psutil.Process]) -> list[psutil.Process]:
    born = {}
    for process in processes:
        with suppress(psutil.Error):
            born[process] = process.create_time()
    return sorted(born, key=born.__getitem__)[:1]


class FrameProcesses:
    def __init__(
        self,
        job: FrameLimits,
        files: FrameFiles,
        family: Family,
        group: Cgroup | None,
        on_close: Callable[["FrameProcesses"], None],
    ) -> None:
        self.job, self.files, self.group = job, files, group
        self.born = time.time()
        self.spawned_at = 0.0
        self.pid: int | None = None  # Of the first.
        self.input: UnixInput | None = None
        self.is_starting = False
        self.has_exited = False  # The first has.
        self.has_wrapper = False
        self.is_adopted = False
        self.was_stopped = False
        self.was_measured = False
        self._family, self._on_close = family, on_close
        self._cpu_before = group.cpu_seconds() if group and group.uses > 1 else 0.0
        self._killing_since = math.inf
        self._ranked: set[psutil.Process] = set()
        self._pages = SharedPages()
        self._memory = 0
        family.frames[job["uuid"]] = self

    def members(self) -> list[psutil.Process]:
        if self.group:
            pids = self.group.pids()
            if self.has_exited or self.pid is None or self.pid in pids:
                return from_pids(pids)
            # Root can move a process out of its group, and systemd does if it has not delegated.
            return list(dict.fromkeys(self._family.tree_of(self) + from_pids(pids)))
        return self._family.tree_of(self)

    def _without_wrapper(self, members: list[psutil.Process]) -> list[psutil.Process]:
        return [each for each in members if not (self.has_wrapper and each.pid == self.pid)]

    def read_usage(self) -> Reading:
        self.was_measured = True
        members, cpu_seconds, names = self.members(), 0.0, []
        own = self._without_wrapper(members)
        for process in own:
            with suppress(psutil.Error), process.oneshot():
                cpu_seconds += sum(process.cpu_times()[:4])  # With children already reaped.
                names.append(process.name().encode(errors="replace").decode())
            if process not in self._ranked:
                out_of_memory.rank_by_excess(process.pid, self.job["memory"])
        self._ranked = set(own)
        if self.group:
            cpu_seconds = self.group.cpu_seconds() - self._cpu_before
            if (memory := self.group.memory()) is not None:
                return Reading(memory, cpu_seconds, names)
        if (memory := self._pages.count_once(own)) is not None:
            self._memory = memory
        return Reading(self._memory, cpu_seconds, names, [process.pid for process in own])

    def pause(self) -> None:
        self._family.to_pause.add(self)

    def resume(self) -> None:
        """Children go first, so that no parent sees one stopped."""
        self._family.to_pause.discard(self)
        trees.send_signal(reversed(self.members()), signal.SIGCONT)

    def terminate(self) -> None:
        self.was_stopped = True
        own = self._without_wrapper(self.members())
        is_session = self.job.get("is_session") and self.input and not self.has_exited
        trees.send_signal(_eldest(own) if is_session else own, signal.SIGTERM)
        trees.send_signal(own, signal.SIGCONT)

    def kill(self) -> None:
        self.was_stopped = True
        self._killing_since = min(self._killing_since, time.monotonic())
        members = self.members()
        own = self._without_wrapper(members)
        if self.has_wrapper and time.monotonic() < self._killing_since + WRAPPER_SPARED_SECONDS:
            self._family.to_pause.discard(self)
            trees.send_signal(reversed(own), signal.SIGKILL)
            trees.send_signal(set(members) - set(own), signal.SIGCONT)
            return
        if self.group and not self.is_starting:  # The parent itself may be in it until then.
            self.group.kill()
        # A shell that saw its child die would run its next line. And once a parent has gone, the
        # kernel may wake its paused children. So all stop, and then children go first.
        trees.send_signal(members, signal.SIGSTOP)
        trees.send_signal(reversed(members), signal.SIGKILL)

    def are_gone(self) -> bool:
        if not (self.is_adopted or self._family.may_have_orphans()):
            return True
        return not (self.group.pids() if self.group else self.members())

    def close(self) -> None:
        self._family.to_pause.discard(self)
        del self._family.frames[self.job["uuid"]]
        self._on_close(self)
