"""Looks up where else a frame could run, for the verdicts that depend on it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from layers.lifecycle.verdicts import FrameAtEnd, HostOptions, needs_host_options
from layers.queries import suspicions_sql
from sessions.common.queries import int_array
from sessions.models.causes import HOST_FAULTS, Cause
from sessions.planner.avoidance import HostAvoidance
from sessions.planner.containers import Containers
from sessions.planner.reach import memory_on_offer
from sessions.planner.rooms import Rooms
from sessions.providers import Ended
from sessions.snapshot import snapshot_including


def find_host_options(
    attempts: Sequence[Ended], before: Mapping[int, FrameAtEnd]
) -> dict[int, HostOptions]:
    """Host options by frame, for the frames whose verdict needs them. Others cost no query."""
    attempts = [one for one in attempts if needs_host_options(one, before[one.unit])]
    if not attempts:
        return {}
    snapshot = snapshot_including({one.demand_id: one.session_id for one in attempts})
    rooms = Rooms(snapshot)
    avoidance = HostAvoidance(snapshot, rooms, Containers(snapshot, rooms))
    failed = int_array(one.unit for one in attempts if one.cause in HOST_FAULTS)
    on_one_host = set(
        suspicions_sql.failed_on_one_host.column(int, frames=failed, causes=HOST_FAULTS)
    )

    @cache
    def most_memory(layer_id: int) -> int:
        return max(memory_on_offer(snapshot.demands[layer_id], snapshot, rooms), default=0)

    full = defaultdict(set)  # By layer. Hosts that were full earlier are avoided by now.
    for one in attempts:
        if one.cause == Cause.NO_SPACE:
            full[one.demand_id].add(one.host_id)

    def has_untried_host(one: Ended) -> bool:
        is_full = one.cause == Cause.NO_SPACE
        tried = frozenset(full[one.demand_id] if is_full else [one.host_id])
        return (is_full or one.unit in on_one_host) and avoidance.can_run_elsewhere(
            snapshot.demands[one.demand_id], tried
        )

    return {
        one.unit: HostOptions(most_memory(one.demand_id), has_untried_host(one)) for one in attempts
    }


def could_run_elsewhere(layer_id: int, job_id: int, host_id: int) -> bool:
    snapshot = snapshot_including({layer_id: job_id})
    rooms = Rooms(snapshot)
    avoidance = HostAvoidance(snapshot, rooms, Containers(snapshot, rooms))
    return avoidance.can_run_elsewhere(snapshot.demands[layer_id], frozenset([host_id]))
