"""A real farm with the shipped defaults, durable commits included, and ways to time it."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def show(name: str, samples: Sequence[float], unit: str) -> None:
    low, middle, high = min(samples), statistics.median(samples), max(samples)
    print(f"{name}: {middle:,.1f} {unit} (median of {len(samples)}; {low:,.1f} to {high:,.1f})")
