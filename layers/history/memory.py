"""The memory that a layer starts with when nobody has set any."""

from collections.abc import Iterable, Sequence
from math import ceil

from django.conf import settings

from layers.history.finding import Asker, LikeLayer, like_layers
from layers.history.values import LearntMemory
from layers.jobfile import DRIVER
from layers.jobfile.likeness import Likeness
from layers.lifecycle.memory import GROWTH
from layers.models import Job, Layer
from sessions.burst.models import hosts_on_offer
from sessions.common.values.units import MEBIBYTE
from sessions.models import Demand
from sessions.planner.fit import mismatch
from sessions.planner.reach import memory_on_offer
from sessions.planner.rooms import Rooms
from sessions.snapshot import snapshot_including

DEFAULT = Layer.SETTINGS["min_memory"].default
MARGIN = 1.2
STEP = 64 * MEBIBYTE
OWN_NEWEST = 2  # More than one, since the last may have been a test of a light frame.


def learn_memory(job: Job, layers: Iterable[Layer]) -> None:
    """Raise new, stored layers' memory to what like layers needed. One query, if none rises."""
    askers = {
        layer: Asker(Likeness(*(getattr(layer, key) for key in Likeness._fields)))
        for layer in layers
        if layer.learns_memory
    }
    found = like_layers(askers.values(), "memory")
    learners = []
    for layer, asker in askers.items():
        if asker in found:
            like = _model_among(found[asker], job.session.user_id)
            if (memory := _wanted(like)) > DEFAULT:
                needed = max(like.peak_memory, like.starved_memory)
                ran_out = like.starved_memory * GROWTH > like.peak_memory * MARGIN
                learnt = LearntMemory(memory, needed, ran_out, *like.source)
                layer.learnt_memory, layer.demand.min_memory = learnt._asdict(), memory
                learners.append(layer)
    fit_learnt_memory(job, learners)


def fit_learnt_memory(job: Job, layers: Iterable[Layer]) -> None:
    """Store the layers' learnt memory, cut to what hosts offer. Call when the offer may shrink."""
    layers = [
        layer
        for layer in layers
        if layer.learnt_memory and layer.learnt_memory["memory"] == layer.demand.min_memory
    ]
    if not layers:
        return
    for layer, most in zip(layers, _most_on_offer(job, layers), strict=True):
        memory = layer.demand.min_memory = max(min(layer.demand.min_memory, most), DEFAULT)
        layer.learnt_memory = layer.learnt_memory | {"memory": memory} if memory > DEFAULT else None
    Demand.objects.bulk_update([layer.demand for layer in layers], ["min_memory"])
    Layer.objects.bulk_update(layers, ["learnt_memory"])


def forget_learnt_memory(layer: Layer) -> None:
    """Call when someone sets the layer's memory."""
    layer.learns_memory, layer.learnt_memory = False, None
    layer.save(update_fields=["learns_memory", "learnt_memory"])


def _model_among(likes: Sequence[LikeLayer], user_id: int) -> LikeLayer:
    """An artist's own work is the best guide. Of others', one odd layer must not decide."""
    if own := [like for like in likes if like.user_id == user_id][:OWN_NEWEST]:
        return max(own, key=_wanted)
    # Each artist counts once, however many jobs they sent.
    by_user = {like.user_id for like in likes}
    return _middle([_middle([each for each in likes if each.user_id == one]) for one in by_user])


def _middle(likes: Sequence[LikeLayer]) -> LikeLayer:
    return sorted(likes, key=_wanted)[(len(likes) - 1) // 2]


def _wanted(like: LikeLayer) -> int:
    """The memory to book, from what the like layer used. Its booking would compound the margin."""
    return STEP * ceil(max(like.peak_memory * MARGIN, like.starved_memory * GROWTH) / STEP)


def _most_on_offer(job: Job, layers: Sequence[Layer]) -> list[int]:
    """For each layer, the memory of the largest place that it could run in, or 0 for none."""
    snapshot = snapshot_including({layer.pk: job.pk for layer in layers})
    rooms = Rooms(snapshot)
    has_drivers = any(demand.driver for demand in snapshot.demands.values())
    has_drivers = has_drivers or job.layers.filter(name=DRIVER).exists()
    # A driver holds memory on some host, and may be waiting for these very frames.
    kept = settings.FARM_DRIVER_RESERVATION if has_drivers and not job.session.inside_id else 0
    by_shape = {}
    shapes = []
    for layer in layers:
        demand = snapshot.demands[layer.pk]
        shape = demand.shape._replace(need=demand.shape.need._replace(memory=0))
        if shape not in by_shape:
            sizes = memory_on_offer(demand, snapshot, rooms)
            if not sizes and not job.session.inside_id:  # Any of these may be the first to open.
                hosts = [*snapshot.hosts, *hosts_on_offer()]
                suited = (host.size.memory for host in hosts if not mismatch(shape, host))
                sizes = [min(suited, default=0)]
            by_shape[shape] = max(sizes, default=0) - kept
        shapes.append(shape)
    return [by_shape[shape] for shape in shapes]
