"""Marking a job as one that must finish, and putting one first for a while."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from layers.lifecycle.locks import lock_job
from layers.models import Frame, Job
from layers.models.selection import count_frames
from sessions.access.actors import FARM, Actor
from sessions.common.bus import notify
from sessions.common.errors import Conflict
from sessions.ledger import stop_grants
from sessions.models import Cause, Grant, Session

TOP_PRIORITY = 100
LONGEST_BOOST = timedelta(days=7)


def pin_job(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    return _set_pinned(job_id, True, actor, reason)


def unpin_job(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    return _set_pinned(job_id, False, actor, reason)


def top_priority(session: Session) -> int:
    """A boost's priority: one above the pool's other jobs, and at most `TOP_PRIORITY`."""
    rivals = Session.objects.filter(pool=session.pool_id, status="running").exclude(pk=session.pk)
    highest = rivals.aggregate(highest=Max("priority", default=-1))["highest"]
    return max(session.priority, min(highest + 1, TOP_PRIORITY))


def preemptable_for(session: Session, priority: int) -> QuerySet[Grant]:
    """The running frames in the session's pool that it may stop, once it has this priority."""
    return Grant.objects.filter(
        ended_at=None,
        parent=None,
        queued=False,
        session__kind=Session.Kind.JOB,
        session__status=Session.Status.RUNNING,
        session__pool=session.pool_id,
        session__pool__preemptable=True,
        session__priority__lt=priority,
        session__no_preempt=False,
    ).exclude(Q(session=session) | Q(state=Grant.State.REMOVING))


@transaction.atomic
def boost_job(
    job_id: int, seconds: float, *, preempt: Sequence[int] = (), actor: Actor, reason: str = ""
) -> Job:
    """Put the job first in its pool for `seconds`, and stop the `preempt` grants to make room."""
    actor.require_wrangler()
    if not 0 < seconds <= LONGEST_BOOST.total_seconds():
        raise ValidationError({"duration": "A boost lasts more than no time, and at most 7 days."})
    losers = Grant.objects.filter(pk__in=preempt).values_list("session_id", flat=True)
    job = lock_job(job_id, actor, also=set(losers))
    if job.state != Job.State.ACTIVE:
        raise Conflict(f"Job {job.pk} is {job.state}, so it is in no queue.", "finished")
    if job.priority_before_boost is None:
        job.priority_before_boost = job.session.priority
    job.boosted_until = timezone.now() + timedelta(seconds=seconds)
    _set_priority(job, top_priority(job.session), "boost", actor, reason)
    if preempt:
        _preempt(job, preempt, actor, reason)
    return job


@transaction.atomic
def end_boost(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    actor.require_wrangler()
    job = lock_job(job_id, actor)
    if job.boosted_until is None:
        raise Conflict(f"Job {job.pk} is not boosted.", "not_boosted")
    _restore(job, actor, reason)
    return job


def expire_boosts(now: datetime) -> None:
    """End the boosts that are due, in the cycle. A locked job is left for the next sweep."""
    due = Job.objects.filter(boosted_until__lte=now).select_related("session")
    for job in due.select_for_update(skip_locked=True, no_key=True):
        _restore(job, FARM, "The boost expired.")
        notify(sessions=[job.pk])


@transaction.atomic
def _set_pinned(job_id: int, pinned: bool, actor: Actor, reason: str) -> Job:
    actor.require_wrangler()
    job = lock_job(job_id, actor)
    job.pinned = pinned
    job.save(update_fields=["pinned"])
    actor.record("pin" if pinned else "unpin", job, job_id=job_id, reason=reason)
    return job


def _preempt(job: Job, grant_ids: Sequence[int], actor: Actor, reason: str) -> None:
    victims = preemptable_for(job.session, job.session.priority).filter(pk__in=grant_ids)
    why = f"Preempted by {actor.name} for job {job.pk} ({job})."
    by_job = defaultdict(list)
    for grant_id, loser_id in victims.values_list("pk", "session_id"):
        by_job[loser_id].append(grant_id)
    for loser in Job.objects.filter(pk__in=by_job).select_related("session"):
        stop_grants(by_job[loser.pk], Cause.PREEMPTED, why)
        stopped = Frame.objects.filter(layer__job=loser, live=True, grant__in=by_job[loser.pk])
        details = {"frames": count_frames(stopped), "for": job.pk}
        actor.record("preempt", loser, job_id=loser.pk, reason=reason, details=details)


def _restore(job: Job, actor: Actor, reason: str) -> None:
    earlier = job.priority_before_boost or 0
    job.boosted_until = job.priority_before_boost = None
    _set_priority(job, earlier, "end-boost", actor, reason)


def _set_priority(job: Job, priority: int, action: str, actor: Actor, reason: str) -> None:
    details: dict[str, object] = {"priority": {"from": job.session.priority, "to": priority}}
    if job.boosted_until:
        details["until"] = job.boosted_until
    job.session.priority = priority
    job.session.save(update_fields=["priority"])
    job.save(update_fields=["boosted_until", "priority_before_boost"])
    actor.record(action, job, job_id=job.pk, reason=reason, details=details)
