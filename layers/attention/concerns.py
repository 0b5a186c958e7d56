"""What every finder returns, and the readings that the finders share."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from django.utils import timezone

from layers.models import Acknowledgement
from layers.queries import attention_sql
from sessions.planner import Snapshot
from sessions.snapshot import take_snapshot

RECENT = timedelta(days=1)
MOST_OF_A_KIND = 50
MOST_FAILURES = 5000
MOST_FAILURES_OF_A_LAYER = 2000


class Severity(IntEnum):
    URGENT = 0
    WARNING = 1
    NOTICE = 2


@dataclass
class Concern:
    kind: str
    subject: int | str
    severity: Severity
    title: str
    level: float = 1  # Rises as it gets worse.
    slack: float = 1  # For a level that time alone raises: by what factor before it is worse.
    since: datetime | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    acknowledgement: Acknowledgement | None = None
    got_worse: bool = False

    @property
    def key(self) -> str:
        return f"{self.kind}-{self.subject}"


class Failure(NamedTuple):
    """The last failed attempt of a frame that is dead or being tried again."""

    frame_id: int
    dead: bool
    layer_id: int
    job_id: int
    host_id: int
    grant_id: int
    cause: str
    line: str
    at: datetime
    layer_dead: int


class Readings:
    """Each is taken once, when first asked for. A page's are bounded; a fix's are `whole`."""

    def __init__(self, *, whole: bool = False) -> None:
        self.now = timezone.now()
        self.whole = whole

    @cached_property
    def snapshot(self) -> Snapshot:
        return take_snapshot(lock=False, with_hosts=True)

    @cached_property
    def failures(self) -> list[Failure]:
        rows = attention_sql.failures(
            since=self.now - RECENT,
            most=None if self.whole else MOST_FAILURES,
            most_of_a_layer=None if self.whole else MOST_FAILURES_OF_A_LAYER,
        )
        return [Failure._make(row) for row in rows]

    def may_be_more(self, failures: list[Failure]) -> bool:
        return not self.whole and (
            len(self.failures) >= MOST_FAILURES
            or any(one.layer_dead > MOST_FAILURES_OF_A_LAYER for one in failures)
        )
