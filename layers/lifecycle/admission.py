"""A pool's members and priority ceiling, as they apply to a job that exists already."""

from collections.abc import Mapping
from typing import Any

from layers.models import Job
from sessions.access.actors import FARM, Actor
from sessions.actions.pool_policy import admit, capped, require_member, require_priority
from sessions.models import Session


def admit_new_job(job: Job, priority: int | None, actor: Actor) -> None:
    """Call once the job's settings are assigned. `priority` is None if the job asked for none."""
    session = job.session
    session.priority = admit(
        session.pool,
        actor,
        priority=priority,
        inside=session.inside,
        cue_user=_cue_user(job, actor),
    )


def admit_changes(job: Job, settings: Mapping[str, Any], actor: Actor) -> None:
    """Only what changes is judged, so a job that a wrangler placed or raised can be edited."""
    session = job.session
    if (pool := settings.get("pool", session.pool)) != session.pool:
        priority = settings.get("priority", session.priority)
        admit(pool, actor, priority=priority, cue_user=_cue_user(job, actor))
    elif "priority" in settings:
        # A priority that is set by hand ends a boost and stays, so the boost's does not count.
        require_priority(pool, settings["priority"], actor, had=_lasting_priority(job))
    if (inside := settings.get("reservation")) not in (None, session.inside_id):
        require_member(Session.objects.get(pk=inside).pool, actor, _cue_user(job, actor))


def admit_more_work(job: Job, actor: Actor) -> None:
    """Check the pool's members again, unless a wrangler moved the job to that pool."""
    if "pool" not in job.held:
        admit(job.session.pool, actor, inside=job.session.inside, cue_user=_cue_user(job, actor))


def admit_retry(job: Job, actor: Actor) -> None:
    if job.state != Job.State.ACTIVE:
        admit_more_work(job, actor)


def cap_if_reopened(job: Job, actor: Actor) -> None:
    """Lower a reopened job's priority to its pool's ceiling. `job` is as read before the change."""
    before = _lasting_priority(job)
    allowed = capped(job.session.pool, before, actor)
    if job.state == Job.State.ACTIVE or allowed == before:
        return
    reopened = Job.objects.filter(pk=job.pk, state=Job.State.ACTIVE)
    if not reopened.exists():
        return
    if job.boosted_until:
        reopened.update(priority_before_boost=allowed)
    else:
        Session.objects.filter(pk=job.pk).update(priority=allowed)
    reason = f"{actor.name} reopened it, and the pool {job.session.pool} allows at most {allowed}."
    details = {"priority": {"from": before, "to": allowed}}
    FARM.record("update", job, job_id=job.pk, reason=reason, details=details)


def _lasting_priority(job: Job) -> int:
    return job.session.priority if job.priority_before_boost is None else job.priority_before_boost


def _cue_user(job: Job, actor: Actor) -> str:
    """Whom the OpenCue gateway acts for: the user in the job's spec, or else its owner."""
    if actor.via != "opencue":
        return ""
    return job.env.get("CUE_USER") or job.session.user.username
