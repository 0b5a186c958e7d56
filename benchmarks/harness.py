"""A real farm with the shipped defaults, durable commits included, and ways to time it."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tests.support.farm import Farm


@contextmanager
def real_farm(**options: Any) -> Iterator[Farm]:
    """With no agent. On the way out, the ledger must pass `farm check`."""
    with tempfile.TemporaryDirectory(prefix="farm-benchmark-") as folder:
        # A seeded database is the tests', which does not wait for the disk.
        farm = Farm(Path(folder), agent=False, seeded=False, **options)
        try:
            farm.start()
            assert farm.sql("SHOW fsync") == farm.sql("SHOW synchronous_commit") == [("on",)]
            yield farm
            farm.cli("check", check=True, timeout=600)
        finally:
            farm.close()


def cpu_seconds(farm: Farm) -> dict[str, float]:
    """By role, with each one's children."""
    used = {"supervisor": sum(psutil.Process(farm.process.pid).cpu_times()[:2])}
    for role, pid in [*farm.pids().items(), *(("agent", agent.pid) for agent in farm.extras)]:
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                used[role] = used.get(role, 0) + sum(process.cpu_times()[:4])
    return used


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def show(name: str, samples: Sequence[float], unit: str) -> None:
    low, middle, high = min(samples), statistics.median(samples), max(samples)
    print(f"{name}: {middle:,.1f} {unit} (median of {len(samples)}; {low:,.1f} to {high:,.1f})")
