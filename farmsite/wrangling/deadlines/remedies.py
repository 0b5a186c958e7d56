"""A change that saves a late job, as it is stored and worded."""

import json
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from layers.forecast.farm import Budget
from sessions.common.wording import first_few
from sessions.planner.views import Snapshot

MOST_NAMED = 3
NONE_FOUND = "No change of priority, cap, weight, budget, limit or hosts was found that saves it."


class Remedy(NamedTuple):
    """Every field is plain JSON."""

    changes: list[dict[str, Any]]  # As `POST forecast/` takes them.
    words: str  # Such as "raise its priority to 61".
    can_apply: bool
    makes_late: int  # How many other jobs.
    cost: str  # A sentence that names them, and those that it only delays.
    settings: list[list[Any]]  # What it raises, each as `Lever.name` gives it.

    def holds(self, snapshot: Snapshot, budgets: Mapping[int, Budget]) -> bool:
        """False once someone has changed one of its settings: it might now lower it."""
        for table, key, field, value in self.settings:
            rows = budgets if table == "budgets" else getattr(snapshot, table)
            if getattr(rows.get(key), field, value) != value:
                return False
        return True

    @property
    def as_json(self) -> str:
        return json.dumps(self.changes, sort_keys=True, separators=(",", ":"))

    @property
    def checksum(self) -> int:
        """Sent back with the fix, so that it applies only what was shown."""
        return zlib.crc32(self.as_json.encode())


def cost_of(makes_late: list[str], delayed: list[str]) -> str:
    """Each is a list of other jobs' names, the worst hit first."""
    delays = f"delays {first_few(delayed, MOST_NAMED)}"
    if makes_late:
        late = f"That makes {first_few(makes_late, MOST_NAMED)} late"
        return f"{late}, and {delays}." if delayed else f"{late}."
    return (
        f"That {delays}, but makes no other job late." if delayed else "That delays no other job."
    )


def advice(remedies: list[Remedy]) -> str:
    openings = "To save it,", "Or"
    sentences = (
        f"{opening} {remedy.words}. {remedy.cost}"
        for opening, remedy in zip(openings, remedies, strict=False)
    )
    return " ".join(sentences) or NONE_FOUND
