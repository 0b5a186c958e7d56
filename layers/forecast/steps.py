"""When a play plans: at every event or, on a larger farm, at steps that lengthen as it goes."""

from datetime import UTC, datetime, timedelta
from math import expm1, floor, log1p

from layers.forecast.work import Work
from sessions.common.values.working_hours import DAY, WEEK, WorkingHours


class Steps:
    """Each step is longer by a part of the time so far. No change to the farm moves a step."""

    def __init__(self, origin: float, growth: float = 0, first: float = 0) -> None:
        """With no `growth`, every moment is a step."""
        self._origin, self.growth, self._first = origin, growth, first

    def length(self, at: float) -> float:
        return self._first + self.growth * (at - self._origin)

    def around(self, at: float) -> tuple[float, float]:
        if not self.growth:
            return at, at
        scale, rate = self._first / self.growth, log1p(self.growth)
        step = floor(log1p(max(at - self._origin, 0) / scale) / rate)
        before, after = (self._origin + scale * expm1(each * rate) for each in (step, step + 1))
        return before, after

    def rounded(self, at: float, now: float, work: Work) -> float:
        """The step before or after. A layer carries its error on, so that no room is wasted."""
        before, after = self.around(at)
        before = max(before, now)
        if before >= after:
            return before
        work.rounding += max(at - before, 0) / (after - before)
        if work.rounding < 1:
            return before
        work.rounding -= 1
        return after


def next_turn(hours: WorkingHours, now: float) -> float:
    """When the working hours next begin or end."""
    local = datetime.fromtimestamp(now, UTC).astimezone(hours.zone)
    minute = local.weekday() * DAY + local.hour * 60 + local.minute
    edges = (edge for start, length in hours.spans for edge in (start, start + length))
    ahead = min((edge - minute - 1) % WEEK + 1 for edge in edges)
    turn = (local.replace(second=0, microsecond=0) + timedelta(minutes=ahead)).timestamp()
    return turn if turn > now else now + 60  # Within the hour that a clock change repeats.
