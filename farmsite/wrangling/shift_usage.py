"""The handover's core-hours, from the accounts."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from sessions.usage.totals import Question, Usage, earliest_start


class UserHours(NamedTuple):
    pool: str
    user: str
    core_hours: float


@dataclass(frozen=True)
class ShiftUsage:
    since: datetime
    shortened: bool  # It starts later than was asked.
    rows: list[UserHours]

    @property
    def total(self) -> float:
        return sum(row.core_hours for row in self.rows)

    def by(self, column: Literal["pool", "user"]) -> list[tuple[str, float]]:
        """Names with their core-hours, largest first."""
        totals: dict[str, float] = defaultdict(float)
        for row in self.rows:
            totals[getattr(row, column)] += row.core_hours
        return sorted(totals.items(), key=lambda item: (-item[1], item[0]))


def usage_since(since: datetime, *, most_grants: int) -> ShiftUsage:
    """Exact for the time that it covers, which may start as late as the next midnight."""
    start = earliest_start(since, most_grants)
    found = Usage(Question(["pool", "user"], start, counts_frames=False)).largest()
    rows = [
        UserHours(row["pool"], row["user"], row["core_hours"]) for row in found if row["core_hours"]
    ]
    return ShiftUsage(start, start > since, sorted(rows))
