"""Locks a job and checks the actor's rights, before any change to it."""

from collections.abc import Iterable

from django.conf import settings
from rest_framework.exceptions import NotFound

from layers.lifecycle.frame_changes import apply_rechecks
from layers.models import Job, Layer
from sessions.access.actors import Actor
from sessions.actions.locking import lock_sessions
from sessions.common.bus import notify
from sessions.common.errors import Conflict
from sessions.common.rows import find_row


def changeable_job(job_id: int, actor: Actor) -> Job:
    job = find_row(Job.objects.select_related("session__pool"), job_id)
    actor.require_owner(job.session.user_id, job.pk)
    if settings.FARM_FINISHED_JOBS_READONLY and job.state in (
        Job.State.SUCCEEDED,
        Job.State.KILLED,
    ):
        raise Conflict(f"Job {job.pk} is {job.state}, and finished jobs are read-only.", "finished")
    return job


def lock_job(job_id: int, actor: Actor, *, also: Iterable[int] = ()) -> Job:
    """Lock a job for a change, which the scheduler and the pages hear of when it commits."""
    lock_sessions([job_id, *also])
    apply_rechecks(job_id)
    notify(cycle=True, sessions=[job_id])
    return changeable_job(job_id, actor)


def lock_layer(layer_id: int, actor: Actor) -> Layer:
    job_id = Layer.objects.filter(pk=layer_id).values_list("job_id", flat=True).first()
    if job_id is None:
        raise NotFound(f"There is no layer {layer_id}.")
    return lock_job(job_id, actor).layers.select_related("demand").get(pk=layer_id)
