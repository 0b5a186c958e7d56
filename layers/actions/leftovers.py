"""Which frames of a job a partial resubmission renders, and what they then wait for."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import Q
from django.utils import timezone

from layers.commands.downstream import downstream_of, waiters_of
from layers.files.flaws import OutputPicture
from layers.files.pictures import pictures_of
from layers.jobfile import DRIVER
from layers.jobfile.chunks import frame_taker, split_chunks
from layers.jobfile.ranges import format_range
from layers.lifecycle.frame_changes import DONE
from layers.models import Dependency, Edge, Frame, Job, Layer
from layers.models.selection import among, numbers_in
from sessions.common.bus import notify
from sessions.common.errors import Conflict

Data = dict[str, Any]

LONGEST_LOOK = 20  # Seconds.
RANGE_ENDS = ("FARM_FIRST_FRAME", "FARM_LAST_FRAME")


def look_at_outputs(job: Job) -> None:
    """Wait until connected hosts have rechecked the job's files. Call outside any transaction."""
    began, deadline = timezone.now(), time.monotonic() + LONGEST_LOOK

    def unchecked() -> set[int]:
        return {
            each.grant_id
            for each in _outputs(job)
            if each.grant_id and each.checked_at and each.checked_at < began
            if not (each.host_is_away or each.in_store)
        }

    notify(rechecks=unchecked())
    while unchecked():
        if time.monotonic() > deadline:
            raise Conflict("Its hosts are still checking its outputs. Try again.", "checking")
        time.sleep(0.3)


def narrowed(data: Mapping[str, Any], job: Job, only: str) -> Data:
    """A validated job file, cut down to the job's dead or missing frames and all that follows."""
    chunks: dict[str, list[list[int]]] = defaultdict(list)
    rows = Frame.objects.filter(among("pk", _chunks_to_redo(job, only))).order_by("position")
    for name, text in rows.values_list("layer__name", "frames"):
        chunks[name].append(numbers_in(text))
    layers = [cut for layer in data["layers"] if (cut := _cut(layer, chunks[layer["name"]]))]
    if not layers:
        raise Conflict(f"Job {job.pk} has no {only} frames.", "nothing_to_resubmit")
    kept = {each["name"]: {n for chunk in each["chunks"] for n in chunk} for each in layers}
    for layer in layers:
        entries = (_narrowed_entry(each, kept[layer["name"]], kept) for each in layer["depends"])
        layer["depends"] = list(filter(None, entries))
    return {**data, "driver": None, "layers": layers}


def _outputs(job: Job) -> Iterator[OutputPicture]:
    for layer in job.layers.exclude(outputs=[]).filter(openjd=""):
        yield from pictures_of(layer, layer.outputs, layer.frames.filter(state="succeeded"))


def _chunks_to_redo(job: Job, only: str) -> set[int]:
    frames = Frame.objects.filter(layer__job=job).exclude(layer__name=DRIVER)
    wanted = Q(state="dead")
    if only == "missing":
        gone = {each.frame_id for each in _outputs(job) if each.grant_id and not each.size}
        wanted |= (~Q(state="succeeded") & Q(layer__standby=False)) | Q(among("pk", gone))
    ids = set(frames.filter(wanted).values_list("pk", flat=True))
    if not ids:
        return ids
    # A travelling frame is given only what its own job made, so all that it reads is made again.
    needed = frames if job.inputs_id else frames.exclude(state__in=DONE)
    whole = [layer.pk for layer in job.layers.all() if _names_its_ends(layer)]
    ids = downstream_of(job.pk, ids)[job.pk]
    while True:
        begun = Frame.objects.filter(among("pk", ids), layer__in=whole).values("layer")
        more = needed.filter(_upstream_of(job, ids)) | frames.filter(layer__in=begun)
        if not (fresh := set(more.values_list("pk", flat=True)) - ids):
            return ids
        ids |= fresh


def _names_its_ends(layer: Layer) -> bool:
    """Whether the layer reads its range's ends, so that a shorter range changes its pictures."""
    text = f"{layer.command} {layer.setup} {layer.env} {layer.job.env}"
    return any(name in text for name in RANGE_ENDS)


def _upstream_of(job: Job, ids: set[int]) -> Q:
    edges = Edge.objects.filter(among("frame_id", ids)).exclude(on_frame=None)
    frames, layers = set(edges.values_list("on_frame", flat=True)), set()
    for each in job.depends.filter(on_job=job).exclude(when=Dependency.When.FAILED):
        if waiters_of(each).filter(among("pk", ids)).exists():
            if each.on_frame_id:
                frames.add(each.on_frame_id)
            elif each.when == Dependency.When.DONE or job.inputs_id:
                layers.add(each.on_layer_id)
    return Q(among("pk", frames)) | Q(layer__in=layers)


def _cut(layer: Data, old_chunks: list[list[int]]) -> Data | None:
    """Chunks stay as they were, so that a file made from a whole chunk keeps its name."""
    in_range = {number for chunk in layer["chunks"] for number in chunk}
    chunks = [
        chunk
        for old in old_chunks
        for chunk in split_chunks([n for n in old if n in in_range], len(old), frame_taker(layer))
    ]
    numbers = [number for chunk in chunks for number in chunk]
    return layer | {"chunks": chunks, "frames": format_range(numbers)} if chunks else None


def _narrowed_entry(entry: Data, own: set[int], kept: Mapping[str, set[int]]) -> Data | None:
    """The dependency for the new job, or None if its waiter is left out or its target is done."""
    if "for_frame" in entry and entry["for_frame"] not in own:
        return None
    if "job" in entry:
        return entry
    upstream = kept.get(entry["layer"], set())
    if not upstream or ("frame" in entry and entry["frame"] not in upstream):
        return None
    is_apart = entry["type"] == Dependency.Type.FRAME_BY_FRAME and own.isdisjoint(upstream)
    return None if is_apart else entry
