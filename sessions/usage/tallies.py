"""The scheduler's figures for the metrics: counted in memory, and saved once a second."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple

from django.db import transaction

from sessions.common.queries import Queries, json_rows

sql = Queries(Path(__file__).parents[1] / "sql/tallies.sql")

ATTEMPTS = "attempts"
SUM = "sum"

_unsaved: defaultdict[tuple[str, str], float] = defaultdict(float)


class Histogram(NamedTuple):
    """Each bucket is stored under its upper bound, and holds only what no lower one does."""

    name: str
    bounds: tuple[float, ...]

    def observe(self, seconds: float, times: int = 1) -> None:
        _unsaved[self.name, str(self.bounds[bisect_left(self.bounds, seconds)])] += times
        _unsaved[self.name, SUM] += seconds * times


CYCLE_TIME = Histogram("cycle", (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, inf))
BOOKING_WAIT = Histogram("booking_wait", (0.1, 1, 5, 15, 60, 300, 900, 3600, 14400, 86400, inf))


def count_attempts(causes: Iterable[str]) -> None:
    """Attempts count once the transaction commits, since a failed cycle ends them again."""
    transaction.on_commit(partial(_count_attempts, list(causes)))


def _count_attempts(causes: list[str]) -> None:
    for cause in causes:
        _unsaved[ATTEMPTS, cause] += 1


def save_tallies() -> None:
    """Add the counts to the database. After a failure they are dropped, so none counts twice."""
    rows = [{"name": key[0], "label": key[1], "value": value} for key, value in _unsaved.items()]
    _unsaved.clear()
    if rows:
        sql.add(rows=json_rows(rows))
