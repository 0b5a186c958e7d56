from django.db import connection, transaction
from rest_framework.exceptions import NotFound

from layers.dependencies.links import Entry, Resolver, identity, link, outside_jobs, unlink
from layers.dependencies.loops import refuse_loops
from layers.guards import lock_job
from layers.models import Dependency, Frame, Job
from layers.progress import Progress
from sessions.access.actors import Actor

GRAPH_LOCK = 0x44455053


def lock_job_to_link(job_id: int, entries: list[Entry], actor: Actor) -> Job:
    """Also locks the targets, lest one finish unnoticed, and the graph, lest two make a loop."""
    if entries:
        connection.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [GRAPH_LOCK])
    return lock_job(job_id, actor, also=outside_jobs(entries))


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
    dependency = Resolver(job_id).dependency(entry, layer, frame_id)
    if existing := Dependency.objects.filter(**identity(dependency)).first():
        return existing
    progress = Progress()
    link([dependency], progress)
    refuse_loops(job_id)
    progress.settle()
    actor.record("add-dependency", dependency, job_id=job_id, reason=reason, details=dict(entry))
    dependency.refresh_from_db(fields=["met"])
    return dependency


@transaction.atomic
def drop_dependency(dependency_id: int, *, actor: Actor, reason: str = "") -> None:
    dependency = Dependency.objects.filter(pk=dependency_id).first()
    if dependency is None:
        raise NotFound(f"There is no dependency {dependency_id}.")
    lock_job(dependency.job_id, actor)
    actor.record("drop-dependency", dependency, job_id=dependency.job_id, reason=reason)
    progress = Progress()
    unlink([dependency], progress)
    progress.settle()
