"""Submits every job of a spec, with its dependencies, or else none."""

from django.db import transaction
from rest_framework.exceptions import NotFound, ValidationError

from farmsite.opencue.calls import Caller, Fields
from farmsite.opencue.layer_services import service_applier
from farmsite.opencue.lookups import find_job, layer_named, reserve_job_name, unfinished_named
from farmsite.opencue.spec import CueSpec, Depend, read_spec
from layers.actions.dependencies import add_dependency
from layers.actions.hook import review_jobs
from layers.actions.partitions import add_partition
from layers.actions.presets import reading_context
from layers.actions.submission import submit_job
from layers.api.partitions import PartitionRequestSerializer
from layers.jobfile.serializers import DependsSerializer, JobFileSerializer
from layers.launch.cue import SPARE_CORES
from layers.models import Job
from sessions.actions.pool_policy import capped
from sessions.actions.pools import DEFAULT_POOL, find_pool
from sessions.common.values.fields import validated
from sessions.models import Demand, Pool

UNASKED_PRIORITY = 1  # What pyoutline sends when it is given none.


def launch(text: str, caller: Caller) -> list[Job]:
    spec = read_spec(text)
    caller = caller.claiming(user=spec.user)
    pool = spec.show if Pool.objects.filter(name=spec.show).exists() else DEFAULT_POOL
    wanted = spec.jobs()
    layers = {(job["name"], layer["name"]): layer for job, _ in wanted for layer in job["layers"]}
    give_service, context = service_applier(spec.show), reading_context(caller.shell)
    for layer in (layer for job, _ in wanted for layer in job["layers"]):
        give_service(layer)
    later = []
    for depend in spec.depends():
        # A layer that waits within its own job says so in the job file, which is far quicker.
        inside = depend.job == depend.on_job and depend.waiter.keys() == {"layer"}
        key = inside and (spec.job_name(depend.job), depend.waiter["layer"])
        if key and key in layers and "layer" in depend.entry:
            layers[key]["depends"].append(depend.entry)
        else:
            later.append(depend)
    files = [
        validated(JobFileSerializer, job | {"pool": pool}, context=context) for job, _ in wanted
    ]
    return _store(spec, wanted, review_jobs(files, caller, context), later, caller)


@transaction.atomic
def _store(
    spec: CueSpec,
    wanted: list[tuple[Fields, Fields | None]],
    files: list[Fields],
    later: list[Depend],
    caller: Caller,
) -> list[Job]:
    jobs = []
    own = {}  # By the names in the spec, which the site's hook may have changed.
    for (document, partition), data in zip(wanted, files, strict=True):
        if data.get("priority") == UNASKED_PRIORITY:
            data["priority"] = capped(find_pool(data["pool"]), UNASKED_PRIORITY, caller)
        reserve_job_name(data["name"])
        job = submit_job(data, actor=caller)
        assert job is not None
        whole_hosts = job.layers.filter(env__has_key=SPARE_CORES).values("pk")
        Demand.objects.filter(pk__in=whole_hosts).update(whole_host=True)
        if partition is not None:
            add_partition(validated(PartitionRequestSerializer, partition), job.pk, actor=caller)
        jobs.append(job)
        own[document["name"]] = job
    for depend in later:
        try:
            _link(spec, depend, own, caller)
        except NotFound as error:
            raise ValidationError({"depend": error.detail}) from None
    return jobs


def _link(spec: CueSpec, depend: Depend, own: dict[str, Job], caller: Caller) -> None:
    job = _job_named(spec, depend.job, own)
    on_job = _job_named(spec, depend.on_job, own)
    entry = validated(DependsSerializer, depend.entry | {"job": on_job.pk})
    layer_id: int | None = None
    frame_id: int | None = None
    if "layer" in depend.waiter:
        layer = layer_named(job, depend.waiter["layer"])
        layer_id = layer.pk
        if (number := depend.waiter.get("frame")) is not None:
            frame_id = layer.frames.filter(number=number).values_list("pk", flat=True).first()
            if frame_id is None:
                raise NotFound(f"The layer {layer} has no frame {number}.")
    add_dependency(entry, job.pk, layer_id, frame_id, actor=caller)


def _job_named(spec: CueSpec, written: str, own: dict[str, Job]) -> Job:
    """The submitter's own job of that short name, or else anyone's of that full name."""
    name = spec.job_name(written)
    return own.get(name) or find_job(name if unfinished_named(name).exists() else written)
