from django.db import transaction

from layers.dependencies.links import (
    DependencyResolver,
    Entry,
    identity,
    link,
    outside_jobs,
    unlink,
)
from layers.dependencies.loops import refuse_loops
from layers.dependencies.outside import UpstreamJobs
from layers.dependencies.sizes import refuse_too_many
from layers.lifecycle.frame_changes import FrameChanges
from layers.lifecycle.locks import changeable_job, lock_job
from layers.models import Dependency, Frame, Job
from sessions.access.actors import Actor
from sessions.actions.confinement import require_may_change_code
from sessions.actions.locking import lock_advisory, wait_until_free
from sessions.common.rows import find_row

GRAPH_LOCK = 0x44455053


def lock_job_to_link(job_id: int, entries: list[Entry], actor: Actor) -> Job:
    """Lock the job and the dependency graph, so that two changes cannot make a loop together."""
    if entries:
        changeable_job(job_id, actor)
        # Waiting with the graph locked would stall every other change to it.
        wait_until_free([job_id, *outside_jobs(entries)])
        lock_advisory(GRAPH_LOCK)
    return lock_job(job_id, actor)


@transaction.atomic
def add_dependency(
    entry: Entry,
    job_id: int,
    layer_id: int | None = None,
    frame_id: int | None = None,
    *,
    actor: Actor,
    reason: str = "",
) -> Dependency:
    """Make a frame, or else a layer, or else the job, wait. Asking twice returns the first."""
    job = lock_job_to_link(job_id, [entry], actor)
    if frame_id is not None:
        layer_id = Frame.objects.get(pk=frame_id).layer_id
    layer = None if layer_id is None else job.layers.get(pk=layer_id)
    dependency = DependencyResolver(job_id).dependency(entry, layer, frame_id)
    if job.inputs_id and dependency.on_job_id != job_id:  # Its outputs may replace a script.
        require_may_change_code(job.session, actor)
    if existing := Dependency.objects.filter(**identity(dependency)).first():
        return existing
    refuse_too_many([(entry, layer.total if layer else 0)], job_id)
    targets, frame_changes = UpstreamJobs([entry]), FrameChanges()
    link([dependency], frame_changes)
    refuse_loops(job_id)
    frame_changes.settle()
    targets.lock_and_catch_up(job_id)
    actor.record("add-dependency", dependency, job_id=job_id, reason=reason, details=dict(entry))
    dependency.refresh_from_db(fields=["met"])
    return dependency


@transaction.atomic
def drop_dependency(dependency_id: int, *, actor: Actor, reason: str = "") -> None:
    dependency = find_row(Dependency.objects.all(), dependency_id)
    lock_job(dependency.job_id, actor)
    actor.record("drop-dependency", dependency, job_id=dependency.job_id, reason=reason)
    frame_changes = FrameChanges()
    unlink([dependency], frame_changes)
    frame_changes.settle()
