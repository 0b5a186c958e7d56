"""Answers who used what and when, exactly: from the totals, and from the grants that they lack."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from sessions.common.queries import Statement
from sessions.models import Grant, UsageDay
from sessions.models.accounts import TOTALS, Total
from sessions.models.causes import WASTEFUL
from sessions.usage.days import DAY, EXACT_FOR, Calendar, midnight
from sessions.usage.queries import Extent, filled, sql

# What use can be grouped and filtered by, with its column.
GROUPS = {
    "day": "day",
    "show": "show",
    "shot": "shot",
    "user": "user_id",
    "pool": "pool_id",
    "host": "host_id",
}
STORED_BY_ID = ("user", "pool", "host")
INDEXED = {"host", "user", "shot"}  # In the largest table.
AMOUNTS = ("core_hours", "gpu_hours", "wasted_core_hours", "frames")
EARLIEST, LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
ROWS_PER_FETCH = 2000

Row = dict[str, Any]  # Each group's name or day, and each of AMOUNTS.


def core_hours_by_pool(first_day: date) -> dict[int, float]:
    """By the pool's id, from the start of that day until now, with what still runs."""
    return sql.by_pool.mapping(
        int, float, day=first_day, midnight=midnight(first_day), wasteful=WASTEFUL
    )


def earliest_start(since: datetime, most_grants: int) -> datetime:
    """`since`, moved later if cutting its day there would read more than `most_grants`."""
    now = timezone.now()
    calendar = Calendar.covering(now, now)
    next_day = calendar.start_of(calendar.day_of(since) + DAY)
    if _cuts_an_old_day(calendar, since, now):
        return next_day
    ended = Grant.objects.filter(ended_at__gt=since, ended_at__lt=next_day).order_by("-ended_at")
    return ended.values_list("ended_at", flat=True)[most_grants:].first() or since


def _cuts_an_old_day(calendar: Calendar, moment: datetime, now: datetime) -> bool:
    day = calendar.day_of(moment)
    return (
        moment != calendar.start_of(day)
        and day < calendar.day_of(now - EXACT_FOR)
        and UsageDay.objects.filter(day=day, last_ended_at__isnull=False).exists()
    )


@dataclass(frozen=True)
class Question:
    """A date in `since` or `until` stands for the whole of that day."""

    group_by: Sequence[str] = ()
    since: date | datetime | None = None
    until: date | datetime | None = None
    filters: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # Any of these, by group.
    counts_frames: bool = True  # For part of a day, that takes a look-up for each grant.


class Usage:
    """A question at one moment. Rows are ordered by day, then by the other groups as given."""

    def __init__(self, question: Question) -> None:
        self.question = question
        [extent] = sql.open_since.rows(Extent)
        self.now, self.calendar = extent.now, Calendar.covering(extent.earliest, extent.latest)
        self.since = self._moment("since", question.since, timedelta()) or EARLIEST
        self.until = self._moment("until", question.until, DAY) or LATEST
        # A last day ends at the first moment of the next.
        if self.until - timedelta.resolution * (type(question.until) is date) < self.since:
            raise ValidationError({"until": "It is before since."})

    @property
    def keys(self) -> list[str]:
        return sorted(self.question.group_by, key=lambda name: name != "day")

    @property
    def days(self) -> tuple[date, date]:
        """The first and the last day that the question covers, up to today."""
        last = min(self.until - timedelta.resolution, self.now)
        return self.calendar.day_of(self.since), self.calendar.day_of(last)

    def regrouped(self, group_by: Sequence[str], **filters: Sequence[Any]) -> "Usage":
        """The same span at the same moment, by other groups and with these filters too."""
        other, narrower = copy(self), {**self.question.filters, **filters}
        other.question = replace(self.question, group_by=group_by, filters=narrower)
        return other

    def rows(self) -> Iterator[Row]:
        """Every row, with only a few in memory at a time."""
        statement, parameters = self._query(self.since, self.until)
        with transaction.atomic():
            sql.plan_for_all_rows()
            with connection.chunked_cursor() as cursor:
                cursor.execute(statement.text, parameters)
                while some := cursor.fetchmany(ROWS_PER_FETCH):
                    yield from (self._row(*values) for values in some)

    def largest(self, most: int | None = None) -> list[Row]:
        """The rows with the most core-hours, largest first."""
        return self._read(self.since, self.until, most=most, largest_first=True)

    def page(self, size: int, after: Sequence[Any] = ()) -> list[Row]:
        """The next rows after the one with these `keys`."""
        if "day" in self.keys:
            return self._page_by_days(size, after)
        unfiltered = INDEXED - set(self.question.filters)
        if self._table is TOTALS[-1] and len(self.keys) > 1 and self.keys[0] in unfiltered:
            return self._page_by_names(size, after)
        return self._read(self.since, self.until, most=size, after=after)

    def _page_by_names(self, size: int, after: Sequence[Any]) -> list[Row]:
        """A page of the largest table needs only its first few hosts, users or shots."""
        first = self.keys[0]
        names = [*after[:1], *(row[first] for row in self.regrouped([first]).page(size, after[:1]))]
        rows: list[Row] = []
        while names and len(rows) < size:
            count = len({row[first] for row in rows}) + 2
            some, names = self.regrouped(self.keys, **{first: names[:count]}), names[count:]
            rows += some.page(size - len(rows), after)
        return rows

    def _page_by_days(self, size: int, after: Sequence[Any]) -> list[Row]:
        """A page of a long answer needs only a few days of it."""
        rows: list[Row] = []
        since = max(self.since, self.calendar.start_of(after[0] if after else self.calendar.first))
        for days in (1, 8, 64, None):
            until = self.until
            if days and since < self.now:
                until = min(until, self.calendar.start_of(self.calendar.day_of(since) + days * DAY))
            if since < until and len(rows) < size:
                rows += self._read(since, until, most=size - len(rows), after=after)
            since = until
        return rows

    @property
    def _table(self) -> type[Total]:
        needed = {GROUPS[name] for name in (*self.keys, *self.question.filters)} - {"day"}
        return next(table for table in TOTALS if needed <= set(table.labels))

    def _moment(self, name: str, given: date | None, offset: timedelta) -> datetime | None:
        if not isinstance(given, datetime):
            return self.calendar.start_of(given + offset) if given else None
        if _cuts_an_old_day(self.calendar, given, self.now):
            day = self.calendar.day_of(given)
            problem = f"Use more than {EXACT_FOR.days} days ago is kept by whole days."
            raise ValidationError({name: f"{problem} Give a date, such as {day}."}, "whole_days")
        return given

    def _read(self, since: datetime, until: datetime, **options: Any) -> list[Row]:
        statement, parameters = self._query(since, until, **options)
        return statement.rows(self._row, **parameters)

    def _row(self, *values: Any) -> Row:
        return dict(zip([*self.keys, *AMOUNTS], values, strict=True))

    def _query(
        self,
        since: datetime,
        until: datetime,
        *,
        most: int | None = None,
        after: Sequence[Any] = (),
        largest_first: bool = False,
    ) -> tuple[Statement, dict[str, Any]]:
        filters = self.question.filters
        keys = [_key(name) for name in self.keys]
        later = ", ".join(f"%(after_{name})s" for name in self.keys)
        statement = filled(
            sql.usage,
            table=self._table._meta.db_table,
            frames="frames" if self.question.counts_frames else "0",
            columns="".join(f"{GROUPS[name]}, " for name in self.keys),
            filters=" AND ".join(f"{GROUPS[name]} = ANY(%({name})s)" for name in filters) or "true",
            keys="".join(f"{key}, " for key in keys),
            joins=" ".join(_join(name) for name in self.keys if name in STORED_BY_ID),
            after=f"({', '.join(keys)}) > ({later})" if after else "true",
            order=", ".join(["core_hours DESC", *keys] if largest_first or not keys else keys),
        )
        return statement, {
            **self.calendar.parameters,
            **self._parts(since, until),
            **{name: _stored(name, wanted) for name, wanted in filters.items()},
            **{f"after_{name}": value for name, value in zip(self.keys, after, strict=False)},
            "most": most,
            "now": self.now,
            "wasteful": WASTEFUL,
        }

    def _parts(self, since: datetime, until: datetime) -> dict[str, Any]:
        """A span as the rest of its first day, whole days, and the start of its last."""
        calendar = self.calendar
        head_day, tail_day = calendar.day_of(since), calendar.day_of(until)
        first_whole = head_day if since == calendar.start_of(head_day) else head_day + DAY
        head_until = min(calendar.start_of(first_whole), until)
        return {
            "since": since,
            "head_day": head_day,
            "head_until": head_until,
            "first_whole": first_whole,
            "tail_day": tail_day,
            "tail_since": max(calendar.start_of(tail_day), head_until),
            "until": until,
        }


def _key(name: str) -> str:
    if name == "day":
        return name
    return f'{f"{name}s.name" if name in STORED_BY_ID else name} COLLATE "C"'


def _join(name: str) -> str:
    return f"JOIN names {name}s ON {name}s.kind = '{name}' AND {name}s.id = {GROUPS[name]}"


def _stored(name: str, wanted: Sequence[Any]) -> list[Any]:
    if name in STORED_BY_ID:
        return sql.ids_named.column(int, kind=name, names=list(wanted))
    return list(wanted)
