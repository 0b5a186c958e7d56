"""Removing an ended job, driver session or reservation: by hand, or for retention.

One transaction removes what users see and act on, so that nobody finds half a job. The session and
its demands stay, as the handle on the frames and grants, until those are gone too.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django_q.tasks import async_task

from layers.models import Dependency, Job, Manifest, OutputFile, Recheck, Suspicion
from layers.queries import FOLDER
from layers.store.retention import free_after_deletion
from reservations.models import Reservation
from sessions.access.actors import Actor
from sessions.access.models import Token
from sessions.actions.locking import lock_sessions
from sessions.common.bus import notify
from sessions.common.errors import Conflict
from sessions.common.queries import Queries, Statement, int_array
from sessions.common.rows import find_row
from sessions.ledger import lock_free_sessions
from sessions.models import Demand, Event, Session
from sessions.usage.counting import count_all, keep_charges, keep_labels

ROWS_PER_BATCH = 2000
BEFORE_ALL = -(2**31)  # Less than any frame number or unit.
ANY_TIME = datetime.max.replace(tzinfo=UTC)
OBSTACLES = {
    "not_ended": "it has not ended. Kill it first",
    "still_running": "a process of it may still be running on a host",
    "awaited": "job {other} depends on it. Drop that dependency, or delete that job first",
    "has_tenants": "session {other} ran inside it",
    "has_reservation": "its render partition {other} is still closing. Try again",
    "busy": "a change to it is still being made. Try again",
}

sql = Queries(FOLDER / "deletion.sql")


class Obstacle(NamedTuple):
    code: str  # A key of OBSTACLES.
    other: int | None = None  # The session that is in the way.


@transaction.atomic
def delete_job(job_id: int, *, actor: Actor, reason: str = "") -> None:
    """Only a wrangler may delete a job, since the record of what it ran goes with it."""
    actor.require_wrangler()
    lock_sessions({job_id, *_waiters(job_id)})
    job = find_row(Job.objects.select_related("session__user"), job_id)
    lent = list(Reservation.objects.filter(serves_session=job_id).values_list("pk", flat=True))
    for partition_id in lent:  # Retention, too, takes a job's render partitions before it.
        hide_session(partition_id, ended_before=ANY_TIME)
    if obstacle := hide_session(job_id, ended_before=ANY_TIME):
        why = OBSTACLES[obstacle.code].format(other=obstacle.other)
        raise Conflict(f"Job {job_id} cannot be deleted: {why}.", obstacle.code)
    details = {"owner": job.session.user.username, "ended_as": job.state, "frames": job.total}
    actor.record("delete", job, job_id=job_id, reason=reason, details=details)
    files_of = job.session.user_id if job.inputs_id else None
    async_task("layers.actions.deletion.finish_deletion", [*lent, job_id], files_of)


def finish_deletion(session_ids: list[int], files_of: int | None = None) -> None:
    """The background task that purges deleted jobs. If it dies, retention finishes the work."""
    for session_id in session_ids:
        list(purge_session(session_id))
    if files_of:
        free_after_deletion(files_of)


@transaction.atomic
def hide_session(session_id: int, *, ended_before: datetime) -> Obstacle | None:
    """Remove what users see of a session, unless something is in the way. It waits for no lock."""
    if not lock_free_sessions([session_id]):
        return Obstacle("busy")
    affected = {session_id, *_waiters(session_id)}
    if lock_free_sessions(affected) != affected:
        return Obstacle("busy")
    if obstacles := sql.first_obstacle.rows(Obstacle, session=session_id, cutoff=ended_before):
        return obstacles[0]
    Suspicion.objects.filter(layer__job=session_id).delete()
    Token.objects.filter(job_id=session_id).delete()
    Manifest.objects.filter(jobs=session_id).update(expires_at=timezone.now())
    keep_labels(session_id)
    Job.objects.filter(pk=session_id).delete()  # With its layers, dependencies and commands.
    Reservation.objects.filter(pk=session_id).delete()
    sql.remove_requests(session=session_id)
    notify(sessions=affected)
    return None


def purge_session(session_id: int) -> Iterator[None]:
    """Delete a hidden session's rows, yielding after each commit. It is idle, so needs no lock."""
    most = ROWS_PER_BATCH
    demands = Demand.objects.filter(session=session_id).order_by("pk")
    for rows in Event.objects.filter(session=session_id), OutputFile.objects.filter(job=session_id):
        while delete_some(rows):
            yield
    yield from count_all()
    while some := list(demands.values_list("pk", flat=True)[:most]):
        keep_charges(some)
        yield from _remove_in_order(sql.remove_frames, some, most)
        # Grants go in smaller batches, since each may have a long log.
        yield from _remove_in_order(sql.remove_grants, some, max(most // 10, 1))
        demands.filter(pk__in=some).delete()
        yield
    with transaction.atomic():
        Recheck.objects.filter(job=session_id).delete()
        Session.objects.filter(pk=session_id).delete()
    yield


def _remove_in_order(remove: Statement, demand_ids: list[int], most: int) -> Iterator[None]:
    start = BEFORE_ALL
    while stop := remove.mapping(
        int, int, demands=int_array(demand_ids), start=start, least=BEFORE_ALL, most=most
    ):
        [(demand_id, start)] = stop.items()
        demand_ids = demand_ids[demand_ids.index(demand_id) :]
        yield


def delete_some(rows: QuerySet[Any]) -> int:
    some = rows.order_by().values("pk")[:ROWS_PER_BATCH]
    return int(rows.model.objects.filter(pk__in=some).delete()[0])


def _waiters(job_id: int) -> list[int]:
    return list(Dependency.objects.filter(on_job=job_id).values_list("job_id", flat=True))
