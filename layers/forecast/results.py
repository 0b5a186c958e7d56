"""What a forecast answers."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from layers.history.values import LikeSource
from sessions.common.wording import first_few

MOST_NAMED = 2
ENDED = {
    "succeeded": "It has finished.",
    "failed": "It has failed; retry or eat its dead frames.",
    "killed": "It was killed.",
}


class JobForecast(NamedTuple):
    """Without a `finish` there may still be an `earliest`, which rests on what is known."""

    start: datetime | None = None  # When it first holds cores; the forecast's `at` if already.
    finish: datetime | None = None  # The best single figure.
    earliest: datetime | None = None
    latest: datetime | None = None
    core_hours_left: float | None = None  # None unless each unfinished layer has a pace.
    why_not: str = ""  # Why there is no `finish`, or no `latest`.
    blocked_by: str = ""  # The layer or job upstream that the rest waits for.
    borrowed_from: Sequence[LikeSource] = ()  # The like layers that some frame times come from.
    # For drawing: seconds since the epoch, and the cores that it holds from then on.
    cores: Sequence[tuple[float, float]] = ()
    stalled: bool = False  # It cannot finish until something changes, which `why_not` names.

    @property
    def borrowed(self) -> bool:
        return bool(self.borrowed_from)

    @property
    def like_work(self) -> str:
        """`borrowed_from`, in words."""
        return first_few([str(source) for source in self.borrowed_from], MOST_NAMED)

    @property
    def has_range(self) -> bool:
        """Whether `earliest` and `latest` are a minute or more apart, and so worth showing."""
        if self.earliest is None or self.latest is None:
            return False
        return (self.latest - self.earliest).total_seconds() >= 60

    @property
    def leeway(self) -> float:
        """Seconds from `finish` to the farther end of its range, in whole minutes."""
        if not (self.finish and self.earliest and self.latest):
            return 0
        farther = max(self.latest - self.finish, self.finish - self.earliest)
        return 60 * round(farther.total_seconds() / 60)

    def outlook(self, deadline: datetime | None) -> str:
        """`late`, `at_risk`, `on_time`, or empty if that cannot be told."""
        expected = self.finish or self.earliest
        if deadline is None or expected is None:
            return ""
        if expected > deadline:
            return "late"
        if self.latest is None:
            return ""
        return "at_risk" if self.latest > deadline else "on_time"


class Forecast(NamedTuple):
    at: datetime  # When the farm was read.
    jobs: Mapping[int, JobForecast]  # Those that were active then.
    exact: bool = True  # Frame by frame. A larger farm is played in steps.

    def of(self, job_id: int, state: str = "active") -> JobForecast:
        """A job's forecast, even if it has ended or came after the reading."""
        if state in ENDED:
            return JobForecast(why_not=ENDED[state])
        return self.jobs.get(job_id) or JobForecast(why_not="It is not in the forecast yet.")


def moment_of(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
