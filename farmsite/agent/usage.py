"""Measures what frames use, and decides which must go when memory runs short."""

import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from farmsite.agent import hardware

OOM_NEWS_SECONDS = 5


@dataclass
class Usage:
    memory: int = 0
    peak_memory: int = 0
    cores: float = 0.0
    names: list[str] = field(default_factory=list)
    _cpu_seconds: float = 0.0
    _measured_at: float | None = None

    def measure(self, processes: list[psutil.Process], wrapper_pid: int | None) -> None:
        memory, cpu_seconds, names = 0, 0.0, []
        for process in processes:
            with suppress(psutil.Error), process.oneshot():
                cpu_seconds += sum(process.cpu_times()[:4])  # With children already reaped.
                if process.pid != wrapper_pid:
                    memory += process.memory_info().rss
                    names.append(process.name().encode(errors="replace").decode())
        now = time.monotonic()
        if self._measured_at is not None and now > self._measured_at:
            self.cores = max(0.0, cpu_seconds - self._cpu_seconds) / (now - self._measured_at)
        self._cpu_seconds, self._measured_at = cpu_seconds, now
        self.memory, self.names = memory, names[:50]
        self.peak_memory = max(self.peak_memory, memory)


class KernelKills:
    """Tells a SIGKILL for lack of memory from any other, by the kernel's count of them."""

    def __init__(self) -> None:
        self._count = hardware.count_oom_kills()
        self._polled_at = time.monotonic()
        self._recent: list[float] = []

    def poll(self) -> None:
        count, now = hardware.count_oom_kills(), time.monotonic()
        self._recent += [self._polled_at] * (count - self._count)  # The earliest they can be from.
        self._recent = [at for at in self._recent if now - at < OOM_NEWS_SECONDS]
        self._count, self._polled_at = count, now

    def claim(self) -> bool:
        self.poll()
        return bool(self._recent and self._recent.pop())
