"""Writes a recut's plan to a locked layer's frames."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from django.db.models import Count, F
from django.db.models.functions import Now
from django.utils import timezone

from layers.actions.recutting.plan import NewChunk, RecutPlan
from layers.jobfile.ranges import format_range
from layers.jobfile.tokens import expand_outputs
from layers.lifecycle.frame_changes import FrameChanges
from layers.models import Dependency, Frame, Layer, OutputFile
from layers.models.frames import DROPPED
from layers.models.selection import among, numbers_in
from layers.queries import commands_sql
from sessions.common.queries import copy_rows, int_array
from sessions.ledger import stop_grants
from sessions.models import Cause, Grant

COLUMNS = (
    "layer_id, number, frames, size, position, state, changed_at, left_killed, "
    "awaits_stop, attempts, grant_id, origins, done_by_hand, overlapped, stale"
)
NO_PAST = "0\t\\N\t\\N\tf\tf\tf"


def replace_chunks(layer: Layer, plan: RecutPlan, diagnostic: str, changes: FrameChanges) -> None:
    """A replaced chunk that ever ran is kept out of sight, as the record of its attempts."""
    replaced = Frame.objects.filter(among("pk", plan.replaced))
    touched = replaced.exclude(grant=None, done_by_hand=False)
    past = {frame.pk: frame for frame in touched}
    stop_grants((one.grant_id or 0 for one in past.values() if one.live), Cause.KILLED, diagnostic)
    if layer.job.inputs_id:
        _withhold_outputs(layer, plan, past)
    states = replaced.values_list("state", "size").annotate(Count("pk"))
    for state, size, chunks in states:
        changes.count(layer.pk, state, -chunks, -chunks * size)
    touched.update(state=DROPPED, dropped=F("pk"), awaits_stop=False, changed_at=Now())
    commands_sql.delete_frames(frames=int_array(plan.replaced.keys() - past.keys()))
    now = timezone.now()
    copy_rows(Frame, COLUMNS, list(_lines(layer, plan, past, now.isoformat(), changes)))
    blocked = layer.frames.filter(state="depend", changed_at=now)
    changes.frames_to_judge += blocked.values_list("pk", flat=True)
    changes.touch([layer.pk])
    changes.layers_to_judge.add(layer.pk)
    Layer.objects.filter(pk=layer.pk).update(
        chunk_count=F("chunk_count") + len(plan.new) - len(plan.replaced), recut_at=Now()
    )


def place_as_written(layer: Layer, wanted: list[int]) -> None:
    places = {number: place for place, number in enumerate(wanted)}
    numbers = dict(layer.frames.values_list("pk", "number"))
    positions = int_array(places[number] for number in numbers.values())
    commands_sql.place(frames=int_array(numbers), positions=positions)


def _lines(
    layer: Layer, plan: RecutPlan, past: dict[int, Frame], now: str, changes: FrameChanges
) -> Iterator[str]:
    # A frame must not start while a process that was told to stop may still write its file.
    stopping = Frame.with_dropped.filter(layer=layer, state=DROPPED, live=True)
    busy = {n for text in stopping.values_list("frames", flat=True) for n in numbers_in(text)}
    has_edges = layer.depends.filter(type__in=Dependency.WITH_EDGES).exists()
    units = {unit for frame in past.values() for unit in frame.units}
    grants = Grant.objects.filter(among("unit", units), demand=layer.pk)
    attempts = dict(grants.values_list("unit").annotate(Count("pk")))
    counts: Counter[tuple[str, int]] = Counter()
    for chunk in plan.new:
        numbers, state = chunk.numbers, chunk.state
        awaits_stop = not busy.isdisjoint(numbers)
        if state == "waiting" and (has_edges or awaits_stop or chunk.left_killed):
            state = "depend"
        counts[state, len(numbers)] += 1
        yield (
            f"{layer.pk}\t{numbers[0]}\t{format_range(numbers)}\t{len(numbers)}\t{chunk.position}\t"
            f"{state}\t{now}\t{chunk.left_killed}\t{awaits_stop}\t"
            f"{_inherited(chunk, past, attempts)}\n"
        )
    for (state, size), chunks in counts.items():
        changes.count(layer.pk, state, chunks, chunks * size)


def _inherited(chunk: NewChunk, past: dict[int, Frame], attempts: dict[int, int]) -> str:
    """The columns from `attempts` on: a new chunk has the history of those it was cut from."""
    if not (sources := [past[pk] for pk in chunk.sources if pk in past]):
        return NO_PAST
    origins = sorted({unit for source in sources for unit in source.units if unit in attempts})
    grant = max(source.grant_id or 0 for source in sources) or "\\N"
    first, is_done = sources[0], chunk.state == "succeeded"
    flags = (is_done and flag for flag in (first.done_by_hand, first.overlapped, first.stale))
    columns = sum(attempts[unit] for unit in origins), grant, int_array(origins), *flags
    return "\t".join(map(str, columns))


def _withhold_outputs(layer: Layer, plan: RecutPlan, past: dict[int, Frame]) -> None:
    """A dropped frame's uploaded files can still be fetched, but no dependant is given them."""
    kept: dict[int, list[int]] = defaultdict(list)
    for chunk in plan.new:
        for source in chunk.sources if chunk.state == "succeeded" else ():
            kept[source] += chunk.numbers
    spoilt = set()
    for pk, frame in past.items():
        spoilt |= _paths(layer, numbers_in(frame.frames)) - _paths(layer, kept[pk])
    units = {unit for frame in past.values() for unit in frame.units}
    uuids = Grant.objects.filter(among("unit", units), demand=layer.pk).values("uuid")
    files = OutputFile.objects.filter(grant_uuid__in=uuids)
    ids = [
        pk
        for pk, path in files.values_list("pk", "path")
        if path in spoilt or not spoilt.isdisjoint(map(str, PurePosixPath(path).parents))
    ]
    OutputFile.objects.filter(among("pk", ids)).update(dropped=True)


def _paths(layer: Layer, numbers: list[int]) -> set[str]:
    paths = expand_outputs(layer.outputs, numbers) if numbers else ()
    return {posixpath.normpath(path.replace("\\", "/")) for path in paths}
