"""Jobs and layers as OpenCue's messages."""

import math
from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Prefetch, QuerySet
from opencue_proto import job_pb2

from farmsite.opencue.calls import Fields
from farmsite.opencue.log_files import log_dir
from farmsite.opencue.lookups import UNFINISHED
from farmsite.opencue.tags import shown_tags
from farmsite.opencue.units import KB, MINUTE, epoch
from layers.jobfile.tokens import unquote
from layers.launch.cue import Kind
from layers.models import FrameState, Job, Layer, Note
from layers.models.selection import chunk_counts
from sessions.common.values.fields import MAX_CORES

FACILITY = "local"
CLAIMED_USER = "opencue_user"  # In a job's metadata.
LAYER_TYPES = {"pre": job_pb2.PRE, "post": job_pb2.POST, "util": job_pb2.UTIL}
Counts = dict[int, dict[str, int]]  # By layer. OpenCue calls each chunk a frame.


def job_state(job: Job) -> int:
    return job_pb2.PENDING if job.state in UNFINISHED else job_pb2.FINISHED


def show_of(job: Job) -> str:
    return job.show or job.session.pool.name


def job_messages(jobs: QuerySet[Job]) -> list[Fields]:
    layers = Layer.objects.select_related("demand").defer("env", "command", "outputs", "range")
    rows = (
        jobs.select_related("session__user", "session__pool")
        .prefetch_related(Prefetch("layers", layers))
        .annotate(has_notes=Exists(Note.objects.filter(job=OuterRef("pk"))))
    )
    counts = chunk_counts(layer for job in rows for layer in job.layers.all())
    return [_job(job, job.has_notes, counts) for job in rows]


def job_message(job: Job) -> Fields:
    return job_messages(Job.objects.filter(pk=job.pk))[0]


def _job(job: Job, has_notes: bool, counts: Counts) -> Fields:
    session, layers = job.session, list(job.layers.all())
    return {
        "id": Kind.JOB.id(job.pk),
        "state": job_state(job),
        "name": session.name,
        "show": show_of(job),
        "shot": job.shot,
        "user": str(job.metadata.get(CLAIMED_USER, session.user.username)),
        "group": session.pool.name,
        "facility": FACILITY,
        "priority": session.priority,
        "max_cores": session.max_millicores / 1000 if session.max_millicores else MAX_CORES,
        "log_dir": log_dir(job.pk),
        "is_paused": session.paused,
        "has_comment": has_notes,
        "auto_eat": job.auto_eat,
        "start_time": epoch(session.started_at),
        "stop_time": 0 if job.state in UNFINISHED else epoch(session.ended_at),
        "job_stats": {"total_layers": len(layers), **_stats(layers, counts)},
    }


def layer_messages(job_id: int, only: int | None = None) -> list[Fields]:
    layers = Layer.objects.filter(job=job_id)
    orders = dispatch_orders(job_id)
    layers = layers.select_related("demand").prefetch_related("demand__limits")
    chosen = list(layers.filter(pk=only) if only else layers)
    counts = chunk_counts(chosen)
    return [_layer(layer, orders, counts) for layer in chosen]


def dispatch_orders(job_id: int) -> dict[int, int]:
    """OpenCue numbers a job's layers from 1, which stands in where no order was set."""
    rows = Layer.objects.filter(job=job_id).values_list("pk", "demand__dispatch_order")
    return {pk: order or place for place, (pk, order) in enumerate(rows, 1)}


def _layer(layer: Layer, orders: dict[int, int], counts: Counts) -> Fields:
    demand, command = layer.demand, layer.command
    return {
        "id": Kind.LAYER.id(layer.pk),
        "parent_id": Kind.JOB.id(layer.job_id),
        "name": layer.name,
        "command": unquote(command if isinstance(command, str) else " ".join(command)),
        "range": layer.range,
        "chunk_size": layer.chunk,
        "type": LAYER_TYPES.get(layer.env.get("CUE_LAYER_TYPE"), job_pb2.RENDER),
        "services": _services(layer),
        "tags": shown_tags(layer),
        "limits": sorted(limit.name for limit in demand.limits.all()),
        "min_cores": 0 if demand.whole_host else demand.min_millicores / 1000,
        "max_cores": (demand.max_millicores or 0) / 1000,
        "is_threadable": demand.threadable,
        "min_memory": demand.min_memory // KB,
        "memory_optimizer_enabled": layer.memory_optimizer,
        "min_gpus": demand.min_gpus,
        "max_gpus": demand.max_gpus or 0,
        "min_gpu_memory": demand.min_gpu_memory // KB,
        "dispatch_order": orders.get(layer.pk, 0),
        "timeout": math.ceil(demand.timeout / MINUTE),
        "timeout_llu": math.ceil(demand.timeout_llu / MINUTE),
        "start_after": epoch(demand.start_after),
        "layer_stats": _stats([layer], counts),
    }


def _services(layer: Layer) -> list[str]:
    """Those that its spec listed, and the preset that it started from."""
    listed = [*layer.env.get("CUE_SERVICES", "").split(","), layer.preset]
    return list(dict.fromkeys(filter(None, listed))) or ["default"]


def chunks_in(layers: Sequence[Layer], counts: Counts) -> dict[str, int]:
    return {state: sum(counts[layer.pk][state] for layer in layers) for state in FrameState.values}


def _stats(layers: Sequence[Layer], by_layer: Counts) -> Fields:
    counts = chunks_in(layers, by_layer)
    pending = counts["waiting"] + counts["depend"]
    timed = sum(layer.timed for layer in layers)
    core_seconds = sum(layer.millicore_seconds for layer in layers) / 1000
    average_core_seconds = core_seconds / max(timed, 1)
    return {
        **{f"{state}_frames": count for state, count in counts.items()},
        "total_frames": sum(counts.values()),
        "pending_frames": pending,
        "rendered_frame_count": timed,
        "avg_frame_sec": round(sum(layer.run_seconds for layer in layers) / max(timed, 1)),
        "avg_core_sec": round(average_core_seconds),
        "rendered_core_sec": round(core_seconds),
        "remaining_core_sec": round(average_core_seconds * pending),
        "max_rss": max((layer.peak_memory for layer in layers), default=0) // KB,
        "reserved_cores": sum(layer.demand.used_millicores for layer in layers) / 1000,
    }
