"""The forecast with some changes beside the one without, from one reading of the farm."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from rest_framework.exceptions import Throttled

from layers.forecast.changes import Change, changed
from layers.forecast.results import JobForecast, moment_of
from layers.forecaster.process import LONGEST_WAIT, ForecastUnavailable, forecaster
from layers.forecaster.shared import baseline
from sessions.access.actors import Actor
from sessions.common.queries import release_connection

T = TypeVar("T")

MOST_WAITING = 32  # Of one user's what-ifs, in one web process.


class Outcome(NamedTuple):
    id: int
    name: str
    deadline: datetime | None
    deadline_before: datetime | None
    before: JobForecast
    after: JobForecast
    late: bool | None
    late_before: bool | None

    @property
    def gain(self) -> float | None:
        """By how many seconds it finishes sooner."""
        if self.before.finish is None or self.after.finish is None:
            return None
        return (self.before.finish - self.after.finish).total_seconds()


class Comparison(NamedTuple):
    at: datetime
    jobs: list[Outcome]  # Every active job, by id.


def compare(changes: Sequence[Change], *, actor: Actor) -> Comparison:
    """It waits for the forecaster, so a live region must not call it."""
    return run_what_if(play_both, changes, actor=actor)


def run_what_if(function: Callable[..., T], *arguments: Any, actor: Actor) -> T:
    with _turn(actor.name):
        return forecaster.run(function, *arguments)


def play_both(changes: Sequence[Change]) -> Comparison:
    """For the forecaster to call, which alone loads numpy."""
    from layers.forecast.play import play

    farm, before = baseline()
    tried = changed(farm, changes)
    after = play(tried) if changes else before
    outcomes = []
    for key in sorted(before.jobs):
        old, new = farm.snapshot.sessions[key], tried.snapshot.sessions[key]
        due, due_before = moment_of(new.deadline), moment_of(old.deadline)
        was, will_be = before.of(key), after.of(key)
        lateness = is_late(will_be, due, before.at), is_late(was, due_before, before.at)
        outcomes.append(Outcome(key, new.name, due, due_before, was, will_be, *lateness))
    return Comparison(before.at, outcomes)


def is_late(job: JobForecast, deadline: datetime | None, now: datetime) -> bool | None:
    """None if it has a deadline, and the forecast cannot tell."""
    if deadline is None:
        return False
    if deadline < now or job.outlook(deadline) == "late":
        return True
    return False if job.finish else None


_turns: dict[Hashable, tuple[threading.Lock, int]] = {}  # With how many hold or want each.
_counting = threading.Lock()


@contextmanager
def _turn(user: Hashable) -> Iterator[None]:
    """A user has one what-if in the forecaster's queue, so others wait for one at most."""
    with _counting:
        lock, waiting = _turns.get(user) or (threading.Lock(), 0)
        if waiting >= MOST_WAITING:
            raise Throttled(1, f"You have {MOST_WAITING} what-ifs waiting already.")
        _turns[user] = lock, waiting + 1
    try:
        if waiting:
            release_connection()
        if not lock.acquire(timeout=LONGEST_WAIT):
            raise ForecastUnavailable
        try:
            yield
        finally:
            lock.release()
    finally:
        with _counting:
            if left := _turns.pop(user)[1] - 1:
                _turns[user] = lock, left
