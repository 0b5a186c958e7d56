"""What a layer's frames wrote: which outputs have thumbnails, and which look wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from statistics import median
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from layers.jobfile.tokens import expand_outputs, tokens_in
from layers.models import Frame, FrameState, Layer
from layers.selection import numbers_in
from sessions.models import Thumbnail
from sessions.values.units import format_size

NEIGHBOURS = 25  # On each side: enough that a run of 20 bad frames is still outvoted.
FEWEST_TO_COMPARE = 4
SMALL_SHARE = 1 / 3
MOST_CHECKED = 3_000  # Outputs in one look at a whole job.
MOST_LAYERS_CHECKED = 20
OVER = (FrameState.SUCCEEDED, FrameState.DEAD, FrameState.EATEN)


class Flaw(NamedTuple):
    kind: str  # missing, empty or small
    text: str


@dataclass(slots=True)
class Picture:
    """One declared output of one frame number."""

    frame_id: int
    number: int
    state: str
    path: str
    span: int  # How many frames the file holds.
    grant_uuid: UUID | None = None
    output: int | None = None  # Its index in `Grant.outputs`, once an attempt has reported it.
    size: int | None = None
    flaw: Flaw | None = None


def pictures_of(layer: Layer, patterns: Sequence[str], frames: QuerySet[Frame]) -> list[Picture]:
    """Each pattern's files in order of number, and each judged beside its own neighbours."""
    rows = frames.values_list("pk", "number", "frames", "state", "grant__uuid", "grant__outputs")
    series: dict[str, list[Picture]] = {pattern: [] for pattern in patterns}
    for frame_id, first, chunk, state, uuid, outputs in rows:
        numbers = [first] if chunk == str(first) else numbers_in(chunk)
        if state == FrameState.WAITING and layer.gated:
            state = FrameState.DEPEND
        # Until the frame is over, what an earlier attempt made is about to be replaced.
        reported = outputs if outputs and state in OVER else ()
        indexes = {output["path"]: index for index, output in enumerate(reported)}
        for pattern, pictures in series.items():
            paths = expand_outputs([pattern], numbers)
            if reported and paths[0] not in indexes:
                indexes = _mapped_outputs(layer, numbers, [o["path"] for o in reported]) | indexes
            for number, path in zip(numbers, paths, strict=False):
                picture = Picture(frame_id, number, state, path, len(numbers) // len(paths))
                if path in indexes:
                    picture.grant_uuid, picture.output = uuid, indexes[path]
                    picture.size = reported[indexes[path]]["size"]
                pictures.append(picture)
    for pictures in series.values():
        pictures.sort(key=lambda picture: picture.number)
        _judge(pictures)
    return [picture for pictures in series.values() for picture in pictures]


def _mapped_outputs(layer: Layer, numbers: list[int], reported: list[str]) -> dict[str, int]:
    """A host reports a mapped path under its own root, but in the order that it was declared."""
    pairs = zip(expand_outputs(layer.outputs, numbers), reported, strict=False)
    return {
        declared: index
        for index, (declared, path) in enumerate(pairs)
        if PureWindowsPath(declared).name == PureWindowsPath(path).name  # It takes either slash.
    }


def _judge(series: Sequence[Picture]) -> None:
    written = []
    for picture in series:
        if picture.size:
            written.append(picture)
        elif picture.output is not None:
            kind = "missing" if picture.size is None else "empty"
            picture.flaw = Flaw(kind, f"{picture.path} is {kind}.")
    if len(written) < FEWEST_TO_COMPARE:
        return
    sizes = [(picture.size or 0) / picture.span for picture in written]
    worth_a_look = max(sizes) * SMALL_SHARE
    for place, picture in enumerate(written):
        if sizes[place] < worth_a_look:
            start = max(0, min(place - NEIGHBOURS, len(sizes) - 2 * NEIGHBOURS - 1))
            usual = median(sizes[start : start + 2 * NEIGHBOURS + 1])
            if sizes[place] < usual * SMALL_SHARE:
                own, theirs = format_size(picture.size or 0), format_size(int(usual * picture.span))
                text = f"{picture.path} is oddly small: {own}, beside neighbours of {theirs}."
                picture.flaw = Flaw("small", text)


def files_per_chunk(layer: Layer, pattern: str) -> int:
    return layer.chunk if "frame" in tokens_in(pattern) else 1


def flawed_frames(layers: Iterable[Layer]) -> dict[int, Flaw]:
    """By frame id, among the first `MOST_CHECKED` outputs of these layers, in their order."""
    flaws: dict[int, Flaw] = {}
    room = MOST_CHECKED
    with_output = [each for each in layers if each.outputs and each.succeeded + each.dead]
    for layer in with_output[:MOST_LAYERS_CHECKED]:
        chunks = room // sum(files_per_chunk(layer, pattern) for pattern in layer.outputs)
        pictures = pictures_of(layer, layer.outputs, layer.frames.order_by("number")[:chunks])
        room -= len(pictures)
        flaws |= {each.frame_id: each.flaw for each in reversed(pictures) if each.flaw}
    return flaws


def thumbnails_of(frame: Frame) -> QuerySet[Thumbnail]:
    """Those of its latest attempt, in the order of its outputs."""
    uuid = Frame.objects.filter(pk=frame.pk).values("grant__uuid")
    return Thumbnail.objects.filter(grant_uuid__in=uuid).order_by("output")
