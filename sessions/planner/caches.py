"""Work whose files travel goes first to hosts that already hold them. It never waits for one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from heapq import heapify, heappop, heapreplace

from sessions.planner.rooms import Room
from sessions.planner.views import DemandView, HostView

Holder = tuple[int, float, int]  # A host's missing landmarks, its load and its id.


class CachedHosts:
    def __init__(self, hosts: Sequence[HostView]) -> None:
        self._hosts = hosts
        self._heaps: dict[tuple[int, frozenset[int]], list[Holder]] = {}

    def find(self, demand: DemandView, find: Callable[[list[int]], Room | None]) -> Room | None:
        """The least loaded of the hosts that cache the most. `find` gives a host's room."""
        key = demand.id, demand.kept_off
        if (holders := self._heaps.get(key)) is None:
            holders = self._heaps[key] = [
                (len(demand.landmarks - host.cached), _load(host, host.used.millicores), host.id)
                for host in self._with_room
                if not demand.landmarks.isdisjoint(host.cached)
                and host.name not in demand.shunned_hosts
            ]
            heapify(holders)
        while holders:
            lacking, _, host_id = holders[0]
            if room := find([host_id]):
                used = room.host.size.millicores - room.free.millicores
                load = _load(room.host, used + demand.shape.need.millicores)
                heapreplace(holders, (lacking, load, host_id))
                return room
            heappop(holders)  # Room only shrinks while a plan is made.
        return None

    @cached_property
    def _with_room(self) -> list[HostView]:
        return [
            host
            for host in self._hosts
            if host.cached and not host.closed and host.used.millicores < host.size.millicores
        ]


def _load(host: HostView, millicores: int) -> float:
    return millicores / host.size.millicores
