"""What is known of one attempt beyond its row: how it is doing now, or what would cure it."""

from datetime import timedelta
from math import ceil
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from layers.dispatch.verdicts import MEMORY_GROWTH
from layers.insight.overview import median_time
from layers.models import Layer
from sessions.models import Grant, Host, Presence

SLOW = 3  # Times the layer's median.
MEMORY_STEP = 2**29


def vitals(attempt: Grant) -> dict[str, Any]:
    """Of a live attempt, from its host's last heartbeat."""
    median = median_time(attempt.demand_id)
    found: dict[str, Any] = {"median": median}
    if median and attempt.started_at:
        times = (timezone.now() - attempt.started_at).total_seconds() / median
        found |= {"times": f"{times:,.0f}" if times >= 10 else f"{times:.1f}", "slow": times > SLOW}
    for presence in Presence.objects.filter(host=attempt.host_id):
        for process in presence.processes:
            if process["uuid"] == str(attempt.uuid):
                wrote_at = presence.seen_at - timedelta(seconds=process["log_age"])
                found |= {"process": process, "seen_at": presence.seen_at, "wrote_at": wrote_at}
    return found


def more_memory(layer: Layer, attempt: Grant) -> dict[str, int]:
    """A size to try after running out, and how many of the hosts that are up have that much."""
    wanted = max(attempt.memory, attempt.peak_memory or 0) * MEMORY_GROWTH
    size = max(ceil(wanted / MEMORY_STEP) * MEMORY_STEP, layer.demand.min_memory)
    hosts = Host.objects.filter(state=Host.State.UP)
    return hosts.aggregate(hosts=Count("pk"), fit=Count("pk", filter=Q(memory__gte=size))) | {
        "size": size
    }
