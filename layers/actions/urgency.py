"""Marking a job as one that must finish, and putting one first for a while."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from layers.guards import lock_job
from layers.models import Job
from sessions.access.actors import FARM, Actor
from sessions.access.errors import Conflict
from sessions.bus import notify
from sessions.models import Session

TOP_PRIORITY = 100
LONGEST_BOOST = timedelta(days=7)


def pin_job(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    return _set_pinned(job_id, True, actor, reason)


def unpin_job(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    return _set_pinned(job_id, False, actor, reason)


def top_priority(session: Session) -> int:
    """One more than any rival in its pool has, as far as the scale goes."""
    rivals = Session.objects.filter(pool=session.pool_id, status="running").exclude(pk=session.pk)
    highest = rivals.aggregate(highest=Max("priority", default=-1))["highest"]
    return max(session.priority, min(highest + 1, TOP_PRIORITY))


@transaction.atomic
def boost_job(job_id: int, seconds: float, *, actor: Actor, reason: str = "") -> Job:
    """Move it to the top of its pool. Its priority comes back after that many seconds."""
    actor.require_wrangler()
    if not 0 < seconds <= LONGEST_BOOST.total_seconds():
        raise ValidationError({"duration": "A boost lasts more than no time, and at most 7 days."})
    job = lock_job(job_id, actor)
    if job.state != Job.State.ACTIVE:
        raise Conflict(f"Job {job.pk} is {job.state}, so it is in no queue.", "finished")
    if job.priority_before_boost is None:
        job.priority_before_boost = job.session.priority
    job.boosted_until = timezone.now() + timedelta(seconds=seconds)
    _set_priority(job, top_priority(job.session), "boost", actor, reason)
    return job


@transaction.atomic
def end_boost(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    job = lock_job(job_id, actor)
    if job.boosted_until is None:
        raise Conflict(f"Job {job.pk} is not boosted.", "not_boosted")
    _restore(job, actor, reason)
    return job


def expire_boosts(now: datetime) -> None:
    """In the cycle's transaction. A job that is locked keeps its boost until the next sweep."""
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
