"""What happened on the farm since a given time, for the next shift."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from farmsite.wrangling.queries import handover_sql
from farmsite.wrangling.shift_usage import ShiftUsage, usage_since
from layers.jobfile.ranges import format_range
from layers.models import Command, Job, Note
from layers.models.selection import numbers_in
from sessions.access.models import AuditEntry
from sessions.common.values.moments import parse_moment
from sessions.common.values.units import parse_duration
from sessions.hosts.status import hosts_out
from sessions.models import Event

DEFAULT_SINCE = "12h"
LONGEST = timedelta(days=92)
MOST_ROWS = 500  # Of each list.
MOST_GRANTS = 2_000_000  # That its usage reads, for the part of its first day.
MOST_COUNTED = 10_000
MOST_NAMED = 200  # Eaten chunks of one layer.
# Drivers make these by the thousand, and notes have a list of their own.
ROUTINE = ("request", "release", "launch", "allocate-slice", "free-slice", "note")
JOB_ENDINGS = ("job_succeeded", "job_failed", "job_killed")  # These too have lists of their own.


@dataclass(frozen=True)
class Listing:
    """The first rows, and how many there are."""

    rows: list[Any]
    total: int

    @property
    def more(self) -> int:
        return self.total - len(self.rows)


class EatenFrames(NamedTuple):
    """The frames of one layer that were eaten."""

    job_id: int
    job: str
    layer: str
    frames: int
    at: datetime
    chunks: list[str]
    layers_in_all: int
    frames_in_all: int

    @property
    def range(self) -> str:
        numbers = sorted(number for chunk in self.chunks for number in numbers_in(chunk))
        return format_range(numbers) + (", …" if self.frames > len(numbers) else "")


def read_since(text: str) -> datetime:
    """A time, or a duration before now. Raises ValueError."""
    now = timezone.now()
    try:
        since = now - timedelta(seconds=parse_duration(text or DEFAULT_SINCE))
    except ValueError:
        try:
            since = parse_moment(text, past=True)
        except ValueError as error:
            raise ValueError(f"The start is a duration, like 8h, or a time. {error}") from None
    if now - since > LONGEST:
        raise ValueError(f"A report reaches back {LONGEST.days} days at most.")
    return since


class Shift:
    """The handover report. Each list is read when first asked for, and holds `most` rows."""

    def __init__(self, since: datetime, most: int = MOST_ROWS) -> None:
        self.since, self.until, self.most = since, timezone.now(), most
        ended, due = Q(session__ended_at__gte=since), Q(session__deadline__lt=self.until)
        self._outcomes = {
            "finished": ended & Q(state=Job.State.SUCCEEDED),
            "failed": ended & Q(state=Job.State.FAILED),
            "killed": ended & Q(state=Job.State.KILLED),
            "active": Q(state=Job.State.ACTIVE),
            "late": due
            & (
                Q(state=Job.State.ACTIVE)
                | (Q(state=Job.State.FAILED) & (ended | Q(session__deadline__gte=since)))
                | (ended & Q(session__ended_at__gt=F("session__deadline")))
            ),
        }

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = {name: Count("pk", filter=match) for name, match in self._outcomes.items()}
        return Job.objects.aggregate(**counts)

    @cached_property
    def finished(self) -> Listing:
        return self._jobs("finished")

    @cached_property
    def failed(self) -> Listing:
        return self._jobs("failed")

    @cached_property
    def late(self) -> Listing:
        return self._jobs("late")

    @cached_property
    def killed(self) -> Listing:
        kills = AuditEntry.objects.filter(job_id=OuterRef("pk"), action=Command.Verb.KILL_JOB)
        kill = kills.order_by("-pk")[:1]
        return self._jobs(
            "killed", killer=Subquery(kill.values("user")), why=Subquery(kill.values("reason"))
        )

    @cached_property
    def eaten(self) -> Listing:
        rows = handover_sql.eaten.rows(
            EatenFrames, since=self.since, most=self.most, most_named=MOST_NAMED
        )
        return Listing(rows, rows[0].layers_in_all if rows else 0)

    @property
    def eaten_frames(self) -> int:
        return self.eaten.rows[0].frames_in_all if self.eaten.rows else 0

    @cached_property
    def hosts_out(self) -> Listing:
        return _first_of(hosts_out(), self.most)

    @cached_property
    def notes(self) -> Listing:
        notes = Note.objects.filter(at__gte=self.since).select_related("user", "job__session")
        return _first_of(notes.order_by("-at", "-pk"), self.most)

    @cached_property
    def by_farm(self) -> Listing:
        """What the farm did or noticed by itself, such as a quarantine or a lost host."""
        events = Event.objects.filter(at__gte=self.since).exclude(kind__in=JOB_ENDINGS)
        return _first_of(events.select_related("host", "session").order_by("-at", "-pk"), self.most)

    def actions(self, user: str = "") -> QuerySet[AuditEntry]:
        entries = AuditEntry.objects.filter(at__gte=self.since).exclude(action__in=ROUTINE)
        return (entries.filter(user=user) if user else entries).order_by("-at", "-pk")

    @cached_property
    def first_actions(self) -> Listing:
        return _first_of(self.actions(), self.most)

    def usage(self, most_grants: int = MOST_GRANTS) -> ShiftUsage:
        return usage_since(self.since, most_grants=most_grants)

    def _jobs(self, outcome: str, **annotations: Subquery) -> Listing:
        jobs = Job.objects.filter(self._outcomes[outcome]).annotate(**annotations)
        jobs = jobs.select_related("session__user").defer("env", "metadata")
        latest = jobs.order_by("-pinned", "-session__ended_at", "session__deadline", "pk")
        return Listing(list(latest[: self.most]), self.counts[outcome])


def _first_of(rows: QuerySet[Any], most: int) -> Listing:
    return Listing(list(rows[:most]), rows.order_by().values("pk")[:MOST_COUNTED].count())
