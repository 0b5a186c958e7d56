"""How much memory a layer should try after its frames were killed for lack of it."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Max, Q
from django.db.models.functions import Greatest

from layers.models import Frame, FrameState, Layer
from sessions.models import Cause
from sessions.planner.reach import memory_on_offer
from sessions.planner.rooms import Rooms
from sessions.snapshot import snapshot_including

GROWTH = 1.5
HEADROOM = 256 * 2**20
STARVED = Q(state=FrameState.DEAD, grant__cause=Cause.OUT_OF_MEMORY)


class MemoryOffer(NamedTuple):
    size: int
    hosts: int  # How many hosts the layer may use.
    fitting: int  # How many of those have `size`.


def raised_memory(too_little: int, largest_host: int, least_step: int = 0) -> int:
    """`too_little` is the larger of the killed attempt's booking and its peak."""
    return min(max(int(too_little * GROWTH), too_little + least_step, HEADROOM), largest_host)


def memory_offers(layers: Collection[Layer]) -> dict[int, MemoryOffer]:
    """By layer, the size for its starved frames to try. It is never less than the layer has."""
    snapshot = snapshot_including({layer.pk: layer.job_id for layer in layers})
    rooms = Rooms(snapshot)
    starved = Frame.objects.filter(STARVED, layer__in=[layer.pk for layer in layers])
    most_used = Max(Greatest("grant__memory", "grant__peak_memory"))
    too_little = dict(starved.values_list("layer").annotate(used=most_used))
    offers = {}
    for layer in layers:
        hosts = memory_on_offer(snapshot.demands[layer.pk], snapshot, rooms)
        size = layer.demand.min_memory
        if layer.pk in too_little:
            largest, step = max(hosts, default=0), layer.min_memory_increase
            size = max(size, raised_memory(too_little[layer.pk], largest, step))
        offers[layer.pk] = MemoryOffer(size, len(hosts), sum(memory >= size for memory in hosts))
    return offers
