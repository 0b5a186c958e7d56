"""Lending part of a host to a job or a layer."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Max
from rest_framework.exceptions import NotFound, PermissionDenied, ValidationError

from layers.lifecycle.admission import admit_more_work
from layers.lifecycle.locks import lock_job
from layers.models import Job
from reservations.actions import lock_reservation
from reservations.lifecycle import close_reservation
from reservations.models import Reservation
from reservations.partitions.lending import live_partitions, open_partition
from sessions.access.actors import Actor
from sessions.common.errors import Conflict
from sessions.hosts.status import present_hosts
from sessions.models import Host
from sessions.planner.views import Size


@transaction.atomic
def add_partition(
    data: Mapping[str, Any],
    job_id: int,
    layer_id: int | None = None,
    *,
    actor: Actor,
    reason: str = "",
) -> Reservation:
    """`data` is what `PartitionRequestSerializer` validated, so its cores are millicores."""
    job = lock_job(job_id, actor)
    lender = actor.require_user()
    admit_more_work(job, actor)
    host = _lendable_host(data["host"], actor)
    if job.state != Job.State.ACTIVE:
        raise Conflict(f"Job {job_id} is {job.state}, so it has nothing to run.", "finished")
    if inside := job.session.inside_id:
        raise Conflict(f"Job {job_id} runs only in reservation {inside}.")
    demands = job.session.demands.filter(driver=False)
    demand = None
    if layer_id is not None:
        demands = demands.filter(pk=layer_id)
        if (demand := demands.first()) is None:
            raise Conflict("A job's driver runs only in the farm's own slices.")
    threads = data["threads"]
    millicores = data.get("max_cores", threads)
    frame_memory = demands.aggregate(most=Max("min_memory", default=0))["most"]
    usual_memory = min(max(millicores // threads, 1) * frame_memory, host.memory)
    if not (memory := data.get("max_memory", usual_memory)):
        raise ValidationError({"max_memory": ["Say how much memory to lend, like 8G."]})
    size = Size(millicores, memory, data["max_gpus"], data["max_gpu_memory"])
    partition = open_partition(host, job.session, demand, size, threads, lender)
    details = {"host": host.name, "layer": layer_id, "thread_millicores": threads, **size._asdict()}
    actor.record("add-partition", partition, job_id=job_id, reason=reason, details=details)
    return partition


@transaction.atomic
def remove_partition(
    partition_id: int, job_id: int, layer_id: int | None = None, *, actor: Actor, reason: str = ""
) -> None:
    """The partition's frames stop and wait again. A host's owner may remove it from any job."""
    found = find_partition(partition_id, job_id, layer_id)
    if not actor.may_change(Host.objects.get(name=found.asked_host).owner_id):
        lock_job(job_id, actor, also=[partition_id])
    partition = lock_reservation(partition_id)
    close_reservation(partition, f"Removed by {actor.name}" + (f": {reason}" if reason else "."))
    actor.record("remove-partition", partition, job_id=job_id, reason=reason)


def find_partition(partition_id: int, job_id: int, layer_id: int | None = None) -> Reservation:
    if found := live_partitions(job_id, layer_id).filter(pk=partition_id).first():
        return found
    owner = f"Job {job_id}" if layer_id is None else f"Layer {layer_id}"
    raise NotFound(f"{owner} has no render partition {partition_id}.")


def _lendable_host(name: str, actor: Actor) -> Host:
    alike = present_hosts().filter(name__iexact=name)
    host = alike.filter(name=name).first() or alike.first()
    if host is None:
        raise ValidationError({"host": [f'There is no host "{name}".']})
    if not actor.may_change(host.owner_id):
        raise PermissionDenied(f"Only the owner of {host} or a wrangler may lend it.")
    return host
