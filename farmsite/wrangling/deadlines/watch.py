"""Checks deadlines against the forecast while nobody looks, and announces each job that is late."""

import time
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import F

from farmsite.wrangling.deadlines.remedies import Remedy, advice
from layers.forecast.farm import Farm
from layers.forecast.results import Forecast
from layers.forecaster.process import forecaster
from layers.forecaster.shared import baseline
from layers.models import Job, Lateness
from sessions.common.bus import notify
from sessions.common.values.units import format_gap
from sessions.events import record_event

CHECK_EVERY = 10.0  # Seconds, at least.
RESTS = 3  # A check is followed by so many times its length of rest,
LONGEST_REST = 60.0  # up to this.
# Seconds into a check after which no further search begins: a job's first, and a later one.
FIRST_SEARCHES_FOR, SEARCHES_FOR = 30.0, 10.0
SEARCH_AGAIN_AFTER = timedelta(minutes=1)
ANNOUNCE_WITHIN = timedelta(minutes=2)  # With no search: it had no turn, or the job is stalled.
DUE_SOON = timedelta(hours=12)  # From then on, a job that is stalled counts as late.
# For so long its whole range must be on time, before being late is news again.
RECOVERED_AFTER = timedelta(minutes=5)
OLD_NEWS = timedelta(days=1)  # A job first found so long overdue, as after an upgrade, is not told.


class DeadlineWatch:
    """The commands process's timer. It never waits for the forecaster."""

    def __init__(self) -> None:
        self._check: Future[None] | None = None
        self._due_at = 0.0

    def start_if_due(self) -> None:
        began = time.monotonic()
        if began < self._due_at or (self._check and not self._check.done()):
            return
        self._due_at = began + CHECK_EVERY
        due = Job.objects.filter(state=Job.State.ACTIVE, session__deadline__isnull=False)
        if due.exists() or Lateness.objects.exists():
            self._check = forecaster.start(check_deadlines)
            self._check.add_done_callback(lambda _: self._rest(began))

    def _rest(self, began: float) -> None:
        now = time.monotonic()
        self._due_at = max(self._due_at, now + min(RESTS * (now - began), LONGEST_REST))


def check_deadlines() -> None:
    """For the forecaster to call. Several servers may do so at once."""
    # It loads numpy, which only the forecaster's process needs.
    from farmsite.wrangling.deadlines.search import Search

    farm, forecast = baseline()
    late = _note_late_jobs(farm, forecast)
    search, began = Search(farm, forecast), time.monotonic()
    rows = Lateness.objects.filter(pk__in=late)
    for row in rows.order_by(F("searched_at").asc(nulls_first=True), "deadline"):
        has_time = time.monotonic() - began < (
            SEARCHES_FOR if row.searched_at else FIRST_SEARCHES_FOR
        )
        if has_time and not forecast.of(row.pk).stalled and _needs_search(row, farm, forecast.at):
            row.remedies = [remedy._asdict() for remedy in search.remedies(row.pk)]
            row.searched_at = forecast.at
            same = Lateness.objects.filter(pk=row.pk, deadline=row.deadline)
            same.update(remedies=row.remedies, searched_at=row.searched_at)
            notify(attention=[row.pk])
        has_waited = forecast.at > min(row.deadline, row.since + ANNOUNCE_WITHIN)
        if not row.announced and (row.searched_at or has_waited):
            _announce(row, farm, forecast)


def _note_late_jobs(farm: Farm, forecast: Forecast) -> list[int]:
    """Add and remove rows of `Lateness`. Returns the ids of the jobs that are late now."""
    now, sessions = forecast.at, farm.snapshot.sessions
    deadlines = {
        key: datetime.fromtimestamp(due, UTC)
        for key in forecast.jobs
        if (due := sessions[key].deadline) is not None
    }
    outlooks = {
        key: "late" if due < now else forecast.of(key).outlook(due)
        for key, due in deadlines.items()
    }
    # Another server may have made a row from a later reading than this one.
    rows = Lateness.objects.filter(since__lte=now)
    known = rows.values_list("pk", "deadline")
    rows.filter(pk__in=[key for key, due in known if deadlines.get(key) != due]).delete()
    on_time = [key for key, outlook in outlooks.items() if outlook == "on_time"]
    rows.filter(on_time_since__isnull=False).exclude(pk__in=on_time).update(on_time_since=None)
    rows.filter(pk__in=on_time, on_time_since=None).update(on_time_since=now)
    rows.filter(on_time_since__lte=now - RECOVERED_AFTER).delete()
    late = [
        key
        for key, due in deadlines.items()
        if outlooks[key] == "late"
        or (forecast.of(key).stalled and due < now + DUE_SOON and not sessions[key].paused)
    ]
    rows.filter(announced=False).exclude(pk__in=late).delete()  # A brief stall is no news.
    old = now - OLD_NEWS
    new = (
        Lateness(job_id=key, deadline=deadlines[key], since=now, announced=deadlines[key] < old)
        for key in late
    )
    Lateness.objects.bulk_create(new, ignore_conflicts=True)
    return late


def _needs_search(row: Lateness, farm: Farm, now: datetime) -> bool:
    if row.deadline < now:
        return False
    if row.searched_at is None or now - row.searched_at > SEARCH_AGAIN_AFTER:
        return True
    return not all(Remedy(**one).holds(farm.snapshot, farm.budgets) for one in row.remedies)


@transaction.atomic
def _announce(row: Lateness, farm: Farm, forecast: Forecast) -> None:
    if not Lateness.objects.filter(pk=row.pk, announced=False).update(announced=True):
        return
    name, job = farm.snapshot.sessions[row.pk].name, forecast.of(row.pk)
    message = f"Job {name} is overdue."
    left = format_gap((row.deadline - forecast.at).total_seconds())
    if row.deadline > forecast.at and job.stalled:
        message = f"Job {name} is due in {left}, and cannot finish as things stand. {job.why_not}"
    elif row.deadline > forecast.at and (end := job.finish or job.earliest):
        over = format_gap((end - row.deadline).total_seconds())
        about = "about" if job.finish else "at least"
        message = f"Job {name} is due in {left}, and will be {about} {over} late."
        if row.searched_at:
            message += f" {advice([Remedy(**one) for one in row.remedies])}"
    record_event("job_late", message, session_id=row.pk)
