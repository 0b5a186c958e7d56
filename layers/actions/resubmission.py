"""Submits a job again: as it stands, with other values, or only what it failed to make."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rest_framework.exceptions import ValidationError

from layers.actions.exporting import export_job
from layers.actions.hook import review_jobs
from layers.actions.leftovers import look_at_outputs, narrowed
from layers.actions.presets import find_preset, reading_context
from layers.actions.submission import submit_job
from layers.jobfile.serializers import JobFileSerializer
from layers.lifecycle.amendments import inherit_amendments
from layers.models import Job, JobSource
from sessions.access.actors import Actor
from sessions.access.once import once_prepared
from sessions.actions.confinement import require_may_change_code
from sessions.actions.pool_policy import capped
from sessions.common.errors import Conflict
from sessions.common.rows import find_row
from sessions.common.values.fields import validated
from sessions.models import Session

ONLY = ("dead", "missing")


def prepare_resubmission(job_id: int, only: str | None, *, actor: Actor) -> None:
    """Call first, outside any transaction. For missing frames, hosts recheck the outputs."""
    job = _resubmittable(job_id, only, actor)
    if only == "missing":
        look_at_outputs(job)


def resubmit_job(
    job_id: int,
    *,
    actor: Actor,
    values: Mapping[str, Any] | None = None,
    only: str | None = None,
    reason: str = "",
    key: str = "",
) -> Job:
    """The new job has the first one's owner, and passes every check of a submission.

    It runs the site's hook, so call it outside any transaction. A repeated `key` gets the same job.
    """
    made = once_prepared(
        actor,
        key,
        lambda: _read_again(job_id, values, only, actor),
        lambda data: _store(job_id, data, only, actor, reason),
    )
    return find_row(Job.objects.all(), made)


def _read_again(
    job_id: int, values: Mapping[str, Any] | None, only: str | None, actor: Actor
) -> dict[str, Any]:
    old = _resubmittable(job_id, only, actor)
    if values:
        require_may_change_code(old.session, actor)
    as_owner = replace(actor, user=old.session.user)
    source = JobSource.objects.filter(job=old).first()
    if not values:
        document = export_job(old, as_owner, with_driver=not only)
    elif source is None:
        raise ValidationError({"values": f"Job {job_id} was not made from a template."})
    else:
        document = source.document(values)
    document.pop("paused", None)
    if only and not document.get("layers", True):
        raise Conflict(f"Job {job_id} has no {only} frames.", "nothing_to_resubmit")
    kept = source.presets if source else {}
    context = reading_context(
        actor.shell,
        find_preset=lambda name, show: kept[name] if name in kept else find_preset(name, show),
    )
    data = validated(JobFileSerializer, document, context=context)
    if data["inputs"] and not data["inputs"].is_uploaded:
        problem = "These name other input files, which the farm lacks. Submit the template instead."
        raise ValidationError({"values": problem}, "not_uploaded")
    if "priority" in data and not values:  # A wrangler may have given it more than its owner gets.
        data["priority"] = capped(old.session.pool, data["priority"], actor)
    [data] = review_jobs([data], as_owner, context, resubmits=None if values else old.pk)
    if not values:
        inherit_amendments(data, old)
    return {"source": source, **(narrowed(data, old, only) if only else data)}


def _store(
    job_id: int, data: Mapping[str, Any], only: str | None, actor: Actor, reason: str
) -> int:
    old = _resubmittable(job_id, only, actor)
    job = submit_job(data, actor=actor, owner=old.session.user)
    assert job is not None
    if old.session.confined:  # Its owner may have become an admin since.
        Session.objects.filter(pk=job.pk).update(confined=True)
    details = {"as job": job.pk, "only": only}
    actor.record("resubmit", old, job_id=old.pk, reason=reason, details=details)
    return job.pk


def _resubmittable(job_id: int, only: str | None, actor: Actor) -> Job:
    actor.require_user()
    job = find_row(Job.objects.select_related("session__user"), job_id)
    actor.require_owner(job.session.user_id, job.pk)
    if not job.session.user.is_active:
        raise Conflict(
            f"The new job would belong to {job.session.user.username}, who is deactivated. Retry "
            "its frames, or export it and submit that as your own.",
            "owner_deactivated",
        )
    if only and job.state == Job.State.ACTIVE:
        raise Conflict(
            f"Job {job_id} is active, so two jobs would write the same files. Retry its frames, or "
            "let it end.",
            "active",
        )
    return job
