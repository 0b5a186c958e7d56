"""Offers a demand its preferred hosts, then after a wait their racks, and then any host."""

from collections.abc import Callable, Iterable, Mapping

from sessions.planner.results import Locality
from sessions.planner.rooms import Room, Rooms
from sessions.planner.views import DemandView, Snapshot

NODE, RACK, ANYWHERE = range(3)
Finder = Callable[[Iterable[int] | None], Room | None]


class LocalityTimers:
    def __init__(
        self,
        snapshot: Snapshot,
        rooms: Rooms,
        before: Mapping[tuple[int, str], Locality],
        demands: Iterable[DemandView],
    ) -> None:
        self._snapshot = snapshot
        self._rooms = rooms
        waiting = {_key(demand) for demand in demands if demand.preferred_hosts}
        self.timers = {key: timer for key, timer in before.items() if key in waiting}

    def find(self, demand: DemandView, find: Finder) -> Room | None:
        """`find` gives the best room among some hosts, or among all of them for None."""
        timer = self._advanced(self.timers.get(_key(demand), Locality()))
        known = self._rooms.by_name
        hosts = [known[name] for name in demand.preferred_hosts if name in known]
        racks = {host.rack for host in hosts if host.rack}
        neighbours = (host_id for rack in racks for host_id in self._rooms.racks[rack])
        circles = ([host.id for host in hosts], neighbours, None)
        for level, circle in enumerate(circles[: timer.level + 1]):
            if room := find(circle):
                self.timers[_key(demand)] = Locality(level)
                return room
        if timer.missed_since is None:
            timer = Locality(timer.level, self._snapshot.now)
        self.timers[_key(demand)] = timer
        return None

    def allows_any_host(self, demand: DemandView) -> bool:
        return not demand.preferred_hosts or (
            self._advanced(self.timers.get(_key(demand), Locality())).level == ANYWHERE
        )

    def _advanced(self, timer: Locality) -> Locality:
        now, policy = self._snapshot.now, self._snapshot.policy
        for level, wait in ((NODE, policy.node_wait), (RACK, policy.rack_wait)):
            waited = 0 if timer.missed_since is None else now - timer.missed_since
            if timer.level == level and (not wait or waited > wait):
                timer = Locality(level + 1, None if timer.missed_since is None else now)
        return timer


def _key(demand: DemandView) -> tuple[int, str]:
    return demand.session_id, demand.resource_type
