"""What every finder returns, and the readings that the finders share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from django.utils import timezone

from farmsite.wrangling.queries import attention_sql
from layers.forecaster.shared import Shared, fresh_forecast
from layers.models import Acknowledgement
from sessions.models.causes import FAILURES
from sessions.planner.views import Snapshot
from sessions.snapshot import take_snapshot

RECENT = timedelta(days=1)
MOST_OF_A_KIND = 50
MOST_FAILURES = 5000
MOST_FAILURES_OF_A_LAYER = 2000


class Severity(IntEnum):
    URGENT = 0
    WARNING = 1
    NOTICE = 2


SEVERITIES = [severity.name.lower() for severity in Severity]


@dataclass
class Concern:
    """One entry of the attention list."""

    kind: str
    subject: int | str  # Tells it from others of its kind, and stays the same while it lasts.
    severity: Severity
    title: str  # The page's heading, and REST's `summary`.
    level: float = 1  # Rises as it gets worse, which undoes an acknowledgement.
    slack: float = 1  # For a level that time alone raises: by what factor before it is worse.
    since: datetime | None = None
    detail: str = ""  # One line of evidence for scripts, such as the error.
    job_ids: list[int] = field(default_factory=list)
    host_ids: list[int] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # For its template and its fixes.
    # The ids of what its fixes count: attempts, hosts or jobs.
    targets: dict[str, list[int]] = field(default_factory=dict)
    acknowledgement: Acknowledgement | None = None
    got_worse: bool = False

    @property
    def key(self) -> str:
        return f"{self.kind}-{self.subject}"

    @property
    def severity_name(self) -> str:
        return SEVERITIES[self.severity]

    @property
    def is_acknowledged(self) -> bool:
        return self.acknowledgement is not None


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
    layer_is_cut_short: bool  # It has more dead frames than were read.
    size: int
    exit_code: int | None
    diagnostic: str


def frames_in(failures: Iterable[Failure]) -> int:
    return sum(failure.size for failure in failures)


def attempts_of(failures: Iterable[Failure]) -> list[int]:
    return [failure.grant_id for failure in failures]


class FarmReadings:
    """What several finders read, read once. The list reads the first few thousand failures;
    a fix asks for the `whole`."""

    def __init__(
        self, *, whole: bool = False, read_forecast: Callable[[], Shared] = fresh_forecast
    ) -> None:
        self.now = timezone.now()
        self.whole = whole
        self._read_forecast = read_forecast

    @cached_property
    def forecast(self) -> Shared:
        return self._read_forecast()

    @cached_property
    def snapshot(self) -> Snapshot:
        return take_snapshot(with_hosts=True)

    @cached_property
    def failures(self) -> list[Failure]:
        return attention_sql.failures.rows(
            Failure,
            since=self.now - RECENT,
            causes=FAILURES,
            most=None if self.whole else MOST_FAILURES,
            most_of_a_layer=None if self.whole else MOST_FAILURES_OF_A_LAYER,
        )

    @cached_property
    def host_names(self) -> frozenset[str]:
        """The hosts' names without their domains, which an error line may or may not give."""
        return frozenset(host.name.partition(".")[0] for host in self.snapshot.hosts)

    def may_be_more(self, failures: list[Failure]) -> bool:
        return not self.whole and (
            len(self.failures) >= MOST_FAILURES or any(one.layer_is_cut_short for one in failures)
        )
