"""Where the farm's days begin: as the accounts stored them, or else by FARM_TIME_ZONE."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.utils import timezone

from sessions.models import UsageDay

DAY = timedelta(days=1)
# For this long, a day can be cut at any moment: its grants are kept, even those of deleted jobs.
EXACT_FOR = timedelta(days=35)


def farm_date(moment: datetime) -> date:
    return moment.astimezone(timezone.get_default_timezone()).date()


def today() -> date:
    return farm_date(timezone.now())


def midnight(day: date) -> datetime:
    """Where the clocks skip or repeat midnight, this is still the day's first moment."""
    return datetime.combine(day, time(), timezone.get_default_timezone()).astimezone(UTC)


@dataclass(frozen=True)
class Calendar:
    """A run of days with no gap or overlap, even if the farm's zone has been changed."""

    first: date
    starts: list[datetime]  # Of each day, and of the day after the last.

    @classmethod
    def covering(cls, earliest: datetime, latest: datetime) -> "Calendar":
        """A calendar of every stored day, and at least a day on either side of these moments."""
        stored = list(UsageDay.objects.order_by("day").values_list("day", "starts_at", "ends_at"))
        first = stored[0][0] if stored else farm_date(earliest)
        starts = [row[1] for row in stored] + [stored[-1][2] if stored else midnight(first)]
        while starts[0] > earliest - DAY:
            first -= DAY
            starts.insert(0, min(midnight(first), starts[0]))
        while starts[-1] <= latest + DAY:
            starts.append(max(midnight(first + len(starts) * DAY), starts[-1]))
        return cls(first, starts)

    def start_of(self, day: date) -> datetime:
        place = (day - self.first).days
        return self.starts[place] if 0 <= place < len(self.starts) else midnight(day)

    def day_of(self, moment: datetime) -> date:
        if self.starts[0] <= moment < self.starts[-1]:
            return self.first + (bisect_right(self.starts, moment) - 1) * DAY
        return farm_date(moment)

    @property
    def parameters(self) -> dict[str, Any]:
        """What `by_day` in `charges.sql` needs."""
        starts = ",".join(start.isoformat() for start in self.starts)
        return {"first_day": self.first, "starts": f"{{{starts}}}"}
