"""OpenCue's frame searches, and frames as its messages."""

import re
from collections.abc import Iterable
from ctypes import c_int32
from datetime import UTC, datetime
from typing import Any

from django.db.models import F, FloatField, Func, Q, QuerySet, Value
from django.db.models.functions import Coalesce, Now
from opencue_proto import job_pb2
from rest_framework.exceptions import ValidationError

from farmsite.opencue.calls import Fields
from farmsite.opencue.log_files import watch_logs
from farmsite.opencue.lookups import cue_name, pks, split_frame_name
from farmsite.opencue.units import GB, HOUR, KB, LARGEST_INT32, epoch
from layers.launch.cue import Kind, frame_name
from layers.models import Frame, FrameState, Layer
from layers.models.frames import DISPATCH_ORDER
from layers.models.selection import among, frames_in_range
from sessions.models import Presence

LARGEST_PAGE = 1000
NEVER_EXITED = -1
STATES = {state: job_pb2.FrameState.Value(state.upper()) for state in FrameState.values}

_BOUNDS = re.compile(r"([0-9]*\.?[0-9]+)(?:-([0-9]*\.?[0-9]+))?")
_FRAME_COLUMNS = ("pk", "number", "state", "position", "attempts", "layer__name", "layer__gated")
_GRANT_COLUMNS = (
    *("uuid", "host_id", "host__name", "millicores", "memory", "gpus", "gpu_memory"),
    *("granted_at", "ended_at", "exit_code", "peak_memory", "run_time"),
)


def searched_states(criteria: Any) -> list[str]:
    return [state for state, code in STATES.items() if code in criteria.states.frame_states]


def search_frames(layers: QuerySet[Layer], criteria: Any) -> QuerySet[Frame]:
    """Every frame that matches the criteria, whose paging is ignored."""
    if criteria.layers:
        layers = layers.filter(name__in=[*criteria.layers, *map(cue_name, criteria.layers)])
    chosen = list(layers.only("chunk"))
    frames = Frame.objects.filter(layer__in=chosen)
    if criteria.states.frame_states:
        frames = frames.in_states(searched_states(criteria))
    if criteria.ids:
        frames = frames.filter(among("pk", pks(Kind.FRAME, criteria.ids)))
    if criteria.frames:
        named = map(split_frame_name, criteria.frames)
        each = [Q(number=number, layer__name=layer) for number, layer in named]
        frames = frames.filter(Q(*each, _connector=Q.OR))
    if criteria.frame_range:
        frames = frames.filter(frames_in_range(chosen, criteria.frame_range))
    if criteria.change_date:
        frames = frames.filter(changed_at__gte=datetime.fromtimestamp(criteria.change_date, UTC))
    # A frame that never ran counts as 0: cueman adds ranges from 0 to every search it makes.
    if criteria.memory_range:
        peak = Coalesce("grant__peak_memory", Value(0), output_field=FloatField())
        frames = frames.alias(amount=peak).filter(_within(criteria.memory_range, GB, "memory"))
    if criteria.duration_range:
        lasted = Coalesce("grant__ended_at", Now()) - F("grant__granted_at")
        seconds = Func(
            lasted,
            template="coalesce(extract(epoch FROM %(expressions)s), 0)",
            output_field=FloatField(),
        )
        within = _within(criteria.duration_range, HOUR, "duration")
        frames = frames.alias(amount=seconds).filter(within)
    return frames


def _within(text: str, unit: int, name: str) -> Q:
    match = _BOUNDS.fullmatch(text.strip())
    if not match:
        raise ValidationError({name: f"{text!r} is neither a least value nor a range like 2-4."})
    least = Q(amount__gte=float(match[1]) * unit)
    return least & Q(amount__lte=float(match[2]) * unit) if match[2] else least


def frame_page(layers: QuerySet[Layer], criteria: Any) -> Fields:
    if min(criteria.page, criteria.limit, criteria.offset) < 0:
        raise ValidationError("A page, a limit and an offset cannot be negative.")
    size = min(criteria.limit or LARGEST_PAGE, LARGEST_PAGE)
    first = max(criteria.page - 1, 0) * size + criteria.offset
    for job_id in set(layers.values_list("job", flat=True)):
        watch_logs(job_id)
    # The ids first, so that only the page's rows are joined to their attempts.
    ids = search_frames(layers, criteria).order_by(*DISPATCH_ORDER).values_list("pk", flat=True)
    page = Frame.objects.filter(among("pk", list(ids[first : first + size])))
    return {"frames": {"frames": frame_messages(page)}}


def frame_message(frame_id: int) -> Fields:
    return frame_messages(Frame.objects.filter(pk=frame_id))[0]


def frame_messages(frames: QuerySet[Frame]) -> list[Fields]:
    columns = [*_FRAME_COLUMNS, *(f"grant__{column}" for column in _GRANT_COLUMNS)]
    rows = list(frames.order_by(*DISPATCH_ORDER).values(*columns))
    running = live_processes(row["grant__host_id"] for row in rows if row["state"] == "running")
    return [_frame(row) | _attempt(row, running) for row in rows]


def live_processes(host_ids: Iterable[int]) -> dict[str, Fields]:
    """What these hosts last said of their processes, by the UUID of the grant."""
    return {
        process["uuid"]: {
            "used_memory": process["memory"] // KB,
            "max_rss": process["peak_memory"] // KB,
            "llu_time": int(epoch(presence.seen_at) - process["log_age"]),
        }
        for presence in Presence.objects.filter(host__in=set(host_ids))
        for process in presence.processes
    }


def _frame(row: Fields) -> Fields:
    gated = row["state"] == "waiting" and row["layer__gated"]
    return {
        "id": Kind.FRAME.id(row["pk"]),
        "name": frame_name(row["number"], row["layer__name"]),
        "layer_name": row["layer__name"],
        "number": row["number"],
        "state": STATES["depend" if gated else row["state"]],
        "dispatch_order": row["position"],
        "retry_count": max(row["attempts"] - 1, 0),
        "exit_status": NEVER_EXITED,
    }


def _attempt(row: Fields, running: dict[str, Fields]) -> Fields:
    if row["grant__uuid"] is None:
        return {}
    cores, status = row["grant__millicores"] / 1000, row["grant__exit_code"]
    return {
        "last_resource": f"{row['grant__host__name']}/{cores:.2f}/{row['grant__gpus']}",
        "start_time": epoch(row["grant__granted_at"]),
        "stop_time": epoch(row["grant__ended_at"]),
        # Windows has unsigned statuses of 32 bits, which OpenCue shows as signed.
        "exit_status": NEVER_EXITED if status is None else c_int32(status).value,
        "max_rss": (row["grant__peak_memory"] or 0) // KB,
        "reserved_memory": row["grant__memory"] // KB,
        "reserved_gpu_memory": row["grant__gpu_memory"] // KB,
        "total_core_time": min(round((row["grant__run_time"] or 0) * cores), LARGEST_INT32),
        **(running.get(str(row["grant__uuid"]), {}) if row["state"] == "running" else {}),
    }
