"""Jobs as bars against their deadlines. Places are percentages of the window, for SVG."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from farmsite.wrangling.forecast.comparison import Comparison, Outcome
from farmsite.wrangling.forecast.effects import by_effect
from layers.forecast.results import JobForecast
from sessions.common.values.units import format_gap

# In the order that they are listed.
OUTLOOKS = ("late", "at_risk", "on_time", "unknown", "no_deadline")
FITTED_HOURS = (0.25, 0.5, 1, 2, 3, 4, 6, 9, 12, 18, 24)
THINNEST = 0.3  # Percent, so that a short job still shows.
NEVER = datetime.max.replace(tzinfo=UTC)
MOST_NAMED = 3
EFFECT_LABELS = {
    "becomes_late": ("late", "Becomes late"),
    "becomes_at_risk": ("at_risk", "May be late"),
    "saved": ("on_time", "No longer late"),
    "stalls": ("paused", "Stops"),
    "starts": ("running", "Gets going"),
    "sooner": ("earlier", "Gains"),
    "later": ("later", "Loses"),
}


def rough(span: timedelta) -> str:
    return format_gap(span.total_seconds())


@dataclass
class TimelineRow:
    id: int
    name: str
    about: str
    deadline: datetime | None
    at: datetime  # Of the forecast.
    now: JobForecast  # With the changes that are tried, if any.
    before: JobForecast | None = None  # Without them, if they move it.
    dead: int = 0  # Frames. It will end as failed, however early.
    leads: bool = False  # It is changed itself, or its outlook is.

    @cached_property
    def outlook(self) -> str:
        if self.deadline is None:
            return "no_deadline" if self.now.finish else "unknown"
        return "late" if self.deadline < self.at else self.now.outlook(self.deadline) or "unknown"

    @property
    def order(self) -> tuple[bool, bool, int, datetime, int]:
        """In a trial, other jobs that it moves come straight after those in trouble."""
        rank = OUTLOOKS.index(self.outlook)
        return (
            not self.leads,
            rank > 1 and not self.before,
            rank,
            self.deadline or self.now.finish or NEVER,
            self.id,
        )

    @property
    def margin(self) -> str:
        """How late it will be, or else how its latest finish stands."""
        deadline, job = self.deadline, self.now
        if deadline and self.outlook == "late":
            if job.finish:
                return f"by {rough(job.finish - deadline)}"
            return f"by {rough((job.earliest or self.at) - deadline)} or more"
        if deadline and job.latest and self.outlook == "at_risk":
            return f"up to {rough(job.latest - deadline)} over"
        if deadline and job.latest and self.outlook == "on_time":
            return f"{rough(deadline - job.latest)}+ spare"
        return ""

    @property
    def moved(self) -> str:
        if not (self.before and self.before.finish and self.now.finish):
            return ""
        shift = self.now.finish - self.before.finish
        return ("+" if shift > timedelta() else "\N{MINUS SIGN}") + rough(shift)


class Part(NamedTuple):
    x: str
    width: str


@dataclass
class Bar:
    wait: Part | None = None
    parts: list[tuple[str, Part]] = field(default_factory=list)  # Each with its CSS classes.
    range: Part | None = None
    before: Part | None = None
    due: str = ""
    by: str = ""
    goes_on: bool = False  # Past the window's end.


@dataclass(frozen=True)
class Window:
    start: datetime
    end: datetime
    by: datetime | None = None  # A time that the reader asks about.

    @classmethod
    def fitting(
        cls, start: datetime, rows: Iterable[TimelineRow], by: datetime | None = None
    ) -> "Window":
        """One of a few lengths, so that the scale keeps still while the finishes shift."""
        moments = [by]
        for row in rows:
            moments += row.now.finish, row.before and row.before.finish
            if row.deadline and row.deadline < start + timedelta(hours=FITTED_HOURS[-1]):
                moments.append(row.deadline)
        needed = (max(filter(None, moments), default=start) - start) / timedelta(hours=1)
        hours = next((one for one in FITTED_HOURS if one >= 1.03 * needed), FITTED_HOURS[-1])
        return cls(start, start + timedelta(hours=hours), by)

    def bar(self, row: TimelineRow) -> Bar:
        job = row.now
        bar = Bar(due=self._mark(row.deadline), by=self._mark(self.by))
        if row.before and row.before.finish:
            bar.before = self._part(row.before.start or self.start, row.before.finish)
        if job.finish is None:
            return bar
        start = job.start or self.start
        if start > self.start:
            bar.wait = self._part(self.start, start)
        pieces = [("run", start, job.finish), *(("holds", *one) for one in _holding(job.cores))]
        for name, begin, end in pieces:
            cut = min(max(row.deadline or end, begin), end)
            for classes, ends in (name, (begin, cut)), (f"{name} over", (cut, end)):
                if ends[0] < ends[1] and (part := self._part(*ends)):
                    bar.parts.append((classes, part))
        if job.earliest and job.latest and job.earliest < job.latest:
            bar.range = self._part(job.earliest, job.latest)
        bar.goes_on = job.finish > self.end
        return bar

    def _percent(self, at: datetime) -> float:
        return min(max(100 * (at - self.start) / (self.end - self.start), 0), 100)

    def _mark(self, at: datetime | None) -> str:
        return f"{self._percent(at):.1f}%" if at and at <= self.end else ""

    def _part(self, begin: datetime, end: datetime) -> Part | None:
        if begin >= self.end or end < self.start:
            return None
        left, right = round(self._percent(begin), 1), round(self._percent(end), 1)
        return Part(f"{left:.1f}%", f"{max(right - left, THINNEST):.1f}%")


def _holding(cores: Sequence[tuple[float, float]]) -> Iterator[tuple[datetime, datetime]]:
    """The stretches in which it holds any cores."""
    for holds, group in groupby(pairwise(cores), lambda steps: steps[0][1] > 0):
        if holds:
            steps = list(group)
            begin, end = steps[0][0][0], steps[-1][1][0]
            yield datetime.fromtimestamp(begin, UTC), datetime.fromtimestamp(end, UTC)


class Effect(NamedTuple):
    """What a trial does to some jobs, in words."""

    tone: str
    label: str  # Of the kind of effect.
    named: list[tuple[str, str]]  # The first few jobs' names, and what happens to each.
    more: int


def worded_effects(comparison: Comparison) -> list[Effect]:
    return [
        Effect(
            *EFFECT_LABELS[effect],
            [(job.name, _what_happens(job)) for job in jobs[:MOST_NAMED]],
            len(jobs[MOST_NAMED:]),
        )
        for effect, jobs in by_effect(comparison).items()
    ]


def _what_happens(job: Outcome) -> str:
    finish = job.after.finish
    if finish is None:
        return f"has no finish. {job.after.why_not}"
    words = "finishes"
    if job.gain:
        words += f" {format_gap(job.gain)} {'sooner' if job.gain > 0 else 'later'}"
    if job.deadline:
        side = "after" if job.late else "before"
        words += f"{',' if job.gain else ''} {rough(finish - job.deadline)} {side} its deadline"
    return words
