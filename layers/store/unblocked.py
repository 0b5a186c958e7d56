"""What an unblocked frame would have waited for. It is still given those files that exist."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef

from layers.dependencies.edges import Upstream
from layers.models import Dependency, Edge, Frame, Layer
from layers.models.selection import chunks_of, frames_in_range, numbers_in

Target = tuple[int, int | None]  # A layer, and one of its chunks or None for all.


def waived_targets(frame_id: int) -> Iterator[Target]:
    chunk, layer_id, waived = Frame.with_dropped.values_list(
        "frames", "layer", "layer__waived_depends"
    ).get(pk=frame_id)
    numbers = numbers_in(chunk)
    for entry in waived:
        if entry["for_frame"] is None or entry["for_frame"] in numbers:
            yield from _named_by(entry["job"], entry["layer"], entry["frame"])
    edges = Edge.objects.filter(dependency=OuterRef("pk"), frame=frame_id)
    with_edges = Dependency.objects.filter(layer=layer_id, type__in=Dependency.WITH_EDGES)
    for kind, on_layer_id in with_edges.exclude(Exists(edges)).values_list("type", "on_layer"):
        upstream = Upstream(chunks_of(on_layer_id))
        in_sequence = kind == Dependency.Type.PREVIOUS_FRAME
        pairs = upstream.previous_frame if in_sequence else upstream.frame_by_frame
        yield from ((on_layer_id, on_id) for _, on_id in pairs([(frame_id, numbers)]))


def _named_by(job_id: int, layer_id: int | None, number: int | None) -> list[Target]:
    layers = Layer.objects.filter(job=job_id)
    layers = layers.filter(pk=layer_id) if layer_id else layers
    if number is None:
        return [(pk, None) for pk in layers.values_list("pk", flat=True)]
    frames = Frame.objects.filter(frames_in_range(layers, str(number)))
    return list(frames.values_list("layer", "pk"))
