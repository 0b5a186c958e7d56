"""Gives each frame a control group, beneath the agent's own: v1's controllers, or else v2.

    the agent's own / farmsite-PARENT / 1, 2, 3 ...

A quick frame's group is used again, as making one costs more than running `true`.
"""

import fcntl
import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Lock, Thread

from farmsite.agent.runner.unix.parents import is_abandoned, locked

MOUNTS = "/sys/fs/cgroup"
PREFIX = "farmsite-"
AGENT_GROUP = "farmsite.agent"  # In v2, a group that hands controllers down can hold no process.
V1_CONTROLLERS = ("memory", "cpu", "cpuacct")
V2_CONTROLLERS = ("memory", "cpu")
MOST_USES = 50  # Files that a group's earlier frames left in memory count against it.
IDLE_SECONDS = 2.0


def _read(path: str) -> list[str]:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.readall().decode().split()
    return []


def _counters(path: str) -> dict[str, int]:
    words = _read(path)
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))


def _write(path: str, value: object) -> None:
    descriptor = os.open(path, os.O_WRONLY)
    try:
        os.write(descriptor, str(value).encode())
    finally:
        os.close(descriptor)


def pids_in(folder: str) -> list[int]:
    """With those of any groups that the frame made for itself."""
    words = (word for each, _, _ in os.walk(folder) for word in _read(f"{each}/cgroup.procs"))
    return [pid for pid in map(int, words) if pid not in (0, os.getpid())]


def remove(folders: Iterable[str]) -> None:
    """The kernel refuses to remove a group that still has a process."""
    for folder in folders:
        for each, _, _ in os.walk(folder, topdown=False):
            with suppress(OSError):
                os.rmdir(each)


def _own_groups() -> dict[str, str]:
    """This process's groups that it may write in, by controller. That of v2 is under ""."""
    groups = {}
    for line in _read("/proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        mounts = [f"{MOUNTS}/{controllers}"] if controllers else [MOUNTS, f"{MOUNTS}/unified"]
        # A container may have its own group mounted at the top.
        for folder in (os.path.normpath(mount + end) for mount in mounts for end in (path, "")):
            members = f"{folder}/cgroup.procs"
            if os.access(members, os.W_OK) and str(os.getpid()) in _read(members):
                groups.update(dict.fromkeys(controllers.split(","), folder))
                break
    return groups


class Cgroup:
    """One frame's. In v2 its three folders are the same."""

    def __init__(self, memory: str, cpu: str, cpuacct: str, *, is_v2: bool) -> None:
        self._memory, self._cpu, self._cpuacct = memory, cpu, cpuacct
        self.folders = list(dict.fromkeys((memory, cpu, cpuacct)))
        self.is_v2 = is_v2
        self.uses = 0
        self.resident: Resident | None = None
        self.idle_since = 0.0
        self._millicores = -1

    def child(self, name: str) -> "Cgroup":
        paths = (f"{folder}/{name}" for folder in (self._memory, self._cpu, self._cpuacct))
        group = Cgroup(*paths, is_v2=self.is_v2)
        try:
            for folder in group.folders:
                os.mkdir(folder, 0o755)
        except OSError:
            remove(group.folders)
            raise
        return group

    def enter(self) -> None:
        """Moves the calling thread in v1, and the whole calling process in v2."""
        for folder in self.folders:
            _write(f"{folder}/{'cgroup.procs' if self.is_v2 else 'tasks'}", 0)

    def pids(self) -> list[int]:
        return pids_in(self._memory)

    def kill(self) -> None:
        """Where the kernel can: it leaves no time to fork."""
        if self.is_v2:
            with suppress(OSError):
                _write(f"{self._memory}/cgroup.kill", 1)

    def set_weight(self, millicores: int) -> None:
        if millicores != self._millicores:
            self._millicores = millicores
            with suppress(OSError):
                if self.is_v2:
                    _write(f"{self._cpu}/cpu.weight", min(max(millicores // 100, 1), 10_000))
                else:
                    _write(f"{self._cpu}/cpu.shares", min(max(millicores, 2), 2**18))

    def cpu_seconds(self) -> float:
        if self.is_v2:
            return _counters(f"{self._cpuacct}/cpu.stat").get("usage_usec", 0) / 1e6
        return sum(map(int, _read(f"{self._cpuacct}/cpuacct.usage"))) / 1e9

    def memory(self) -> int | None:
        """Without the cache of files that are not mapped. None if there is no controller."""
        if not (sizes := _counters(f"{self._memory}/memory.stat")):
            return None
        v1, v2 = ("total_rss", "total_mapped_file", "total_shmem"), ("anon", "file_mapped", "shmem")
        own, mapped, shared = (sizes.get(name, 0) for name in (v2 if self.is_v2 else v1))
        return own + max(mapped, shared)

    def oom_kills(self) -> int | None:
        name = "memory.events" if self.is_v2 else "memory.oom_control"
        return _counters(f"{self._memory}/{name}").get("oom_kill")


class Resident:
    """A thread that stays in a v1 group, and starts its frames. Moving in and out costs more."""

    def __init__(self, group: Cgroup, home: Cgroup) -> None:
        self._work: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._group, self._home, self._is_inside = group, home, False
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def put(self, work: Callable[[], None]) -> None:
        self._work.put(work)

    @contextmanager
    def inside(self) -> Iterator[None]:
        if not self._is_inside:
            self._group.enter()
            self._is_inside = True
        yield

    def leave(self) -> None:
        """Call it once the group's frame has gone."""
        self._work.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while work := self._work.get():
            work()
        with suppress(OSError):  # A thread that has been joined may still be in its group.
            self._home.enter()


class Cgroups:
    """A parent's."""

    def __init__(self, own: Cgroup, name: str) -> None:
        self._own = self._home = own
        self._moving = Lock()
        self._entered: Cgroup | None = None
        self._idle: list[Cgroup] = []
        self._numbers = itertools.count(1)
        with locked(own.folders[0]):
            for entry in os.listdir(own.folders[0]):
                if entry.startswith(PREFIX) and is_abandoned(f"{own.folders[0]}/{entry}"):
                    remove(f"{folder}/{entry}" for folder in own.folders)
            self.top = own.child(PREFIX + name)
            fcntl.flock(os.open(self.top.folders[0], os.O_RDONLY), fcntl.LOCK_EX)
        if own.is_v2:
            with suppress(OSError):
                self._take_controllers()
            folder = _own_groups()[""]
            self._home = Cgroup(folder, folder, folder, is_v2=True)

    @classmethod
    def open(cls, name: str) -> "Cgroups | None":
        groups = _own_groups()
        with suppress(OSError):
            if all(controller in groups for controller in V1_CONTROLLERS):
                return cls(Cgroup(*map(groups.__getitem__, V1_CONTROLLERS), is_v2=False), name)
            if folder := groups.get("", "").removesuffix(f"/{AGENT_GROUP}"):
                return cls(Cgroup(folder, folder, folder, is_v2=True), name)
        return None

    def _take_controllers(self) -> None:
        """Only of a group that the agent has to itself, as systemd's `Delegate=yes` gives."""
        own, ours = self._own.folders[0], {str(os.getpid()), str(os.getppid())}
        wanted = [name for name in V2_CONTROLLERS if name in _read(f"{own}/cgroup.controllers")]
        if wanted and ours.issuperset(_read(f"{own}/cgroup.procs")):
            os.makedirs(f"{own}/{AGENT_GROUP}", exist_ok=True)
            for pid in ours:
                _write(f"{own}/{AGENT_GROUP}/cgroup.procs", pid)
            for folder in (own, self.top.folders[0]):
                _write(f"{folder}/cgroup.subtree_control", " ".join(f"+{c}" for c in wanted))

    @contextmanager
    def inside(self, group: Cgroup) -> Iterator[None]:
        """The process that this thread starts meanwhile is born in the group."""
        if group.resident:
            with group.resident.inside():
                yield
            return
        try:
            while not self._try_to_enter(group):
                time.sleep(0.001)
            yield
        finally:
            with self._moving:
                if not group.is_v2 or self._entered is group:
                    self._entered = None
                    self._home.enter()

    def _try_to_enter(self, group: Cgroup) -> bool:
        """v2 moves every thread, so another thread's process must have been born first."""
        with self._moving:
            if group.is_v2 and self._entered and not self._entered.pids():
                return False
            group.enter()
            self._entered = group
            return True

    def take(self, millicores: int) -> Cgroup:
        group = self._idle.pop() if self._idle else self.top.child(str(next(self._numbers)))
        group.uses += 1
        group.set_weight(millicores)
        if group.uses == 2 and not group.is_v2:  # Its frames are short, and follow one another.
            with suppress(RuntimeError):  # No more threads are allowed.
                group.resident = Resident(group, self._home)
        return group

    def give_back(self, group: Cgroup, *, is_clean: bool) -> None:
        if is_clean and group.uses < MOST_USES:
            group.idle_since = time.monotonic()
            self._idle.append(group)
        else:
            self._remove(group)

    def _remove(self, group: Cgroup) -> None:
        if group.resident:
            group.resident.leave()
        remove(group.folders)

    def remove_idle(self) -> bool:
        """Returns whether any are left."""
        while self._idle and time.monotonic() > self._idle[0].idle_since + IDLE_SECONDS:
            self._remove(self._idle.pop(0))
        return bool(self._idle)

    def close(self) -> None:
        while self._idle:
            self._remove(self._idle.pop())
        remove(self.top.folders)
        own = self._own.folders[0]
        if os.path.isdir(f"{own}/{AGENT_GROUP}"):
            with suppress(OSError):  # Another agent is in it.
                self._own.enter()
                os.rmdir(f"{own}/{AGENT_GROUP}")


def return_controllers(top: str) -> None:
    """Until v2's controllers are returned, systemd cannot put the next agent in its group.

    The kernel leaves them with the agent's group for as long as another parent uses them.
    """
    own = os.path.dirname(top)
    for folder in (top, own) if os.path.isdir(f"{own}/{AGENT_GROUP}") else ():
        with suppress(OSError):
            _write(f"{folder}/cgroup.subtree_control", " ".join(f"-{c}" for c in V2_CONTROLLERS))
