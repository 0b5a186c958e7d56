"""Keeps work off the hosts that have failed it, as long as another host could run it."""

from collections import deque
from collections.abc import Iterable, Iterator

from sessions.planner.accounts import NO_HOSTS, UsageTotals
from sessions.planner.containers import Containers
from sessions.planner.fit import minus, need_on, shortage
from sessions.planner.rooms import NOTHING, Rooms
from sessions.planner.views import DemandView, Snapshot


class UnitQueue:
    """The waiting units of a demand that are kept off the same hosts."""

    def __init__(self, demand: DemandView) -> None:
        self.demand = demand
        self.retries: deque[int] = deque()
        self.fresh = 0


class HostAvoidance:
    def __init__(self, snapshot: Snapshot, rooms: Rooms, containers: Containers) -> None:
        self._snapshot = snapshot
        self._rooms = rooms
        self._containers = containers
        self._queues: dict[int, dict[frozenset[int], UnitQueue]] = {}

    def variants(self, demand: DemandView) -> Iterable[DemandView]:
        """A copy of the demand for each set of hosts that its units must avoid, retries first."""
        if demand.id not in self._snapshot.failures:
            return (demand,)
        if demand.id not in self._queues:
            self._queues[demand.id] = self._split_units(demand)
        return (queue.demand for queue in self._queues[demand.id].values())

    def take(self, variant: DemandView) -> int | None:
        """Use up one unit of a variant. Returns the unit if it is a retry, or else None."""
        if variant.id not in self._queues:
            return None
        queues = self._queues[variant.id]
        queue = queues[variant.kept_off]
        unit = queue.retries.popleft() if queue.retries else None
        if unit is None:
            queue.fresh -= 1
        if not (queue.retries or queue.fresh):
            del queues[variant.kept_off]
        return unit

    def barred(self, demand: DemandView) -> frozenset[int]:
        """The hosts that none of the demand's waiting units may use."""
        kept_off = [variant.kept_off for variant in self.variants(demand)]
        return frozenset.intersection(*kept_off) if kept_off else NO_HOSTS

    def allowed_hosts(self, demand: DemandView, accounts: UsageTotals) -> set[int] | None:
        """The only hosts that the demand's failures, seats and maximums allow, or None for any."""
        host_ids = accounts.seated_hosts(demand) if demand.limit_ids else None
        barred = self.barred(demand)
        if demand.max_per_host or demand.shape.whole_host:
            barred = barred.union(accounts.capped_hosts(demand), accounts.oversized_hosts(demand))
        if barred:
            return (self._rooms.hosts.keys() if host_ids is None else host_ids) - barred
        return host_ids

    def can_run_elsewhere(self, demand: DemandView, host_ids: frozenset[int]) -> bool:
        """Whether another open host could run a unit, however busy it is now."""
        return any(host_id not in host_ids for host_id in self._able_hosts(demand))

    def _split_units(self, demand: DemandView) -> dict[frozenset[int], UnitQueue]:
        failures = self._snapshot.failures[demand.id]
        queues: dict[frozenset[int], UnitQueue] = {}

        def queue(failed_on: frozenset[int]) -> UnitQueue:
            wishes = (failed_on | failures.resting, failures.resting, failed_on)
            possible = (one for one in wishes if one and self.can_run_elsewhere(demand, one))
            kept_off = next(possible, NO_HOSTS)
            if kept_off not in queues:
                queues[kept_off] = UnitQueue(demand._replace(kept_off=kept_off))
            return queues[kept_off]

        for unit, failed_on in failures.first_retries:
            queue(failed_on).retries.append(unit)
        if demand.waiting > failures.retries:
            queue(NO_HOSTS).fresh = demand.waiting - failures.retries
        return queues

    def _able_hosts(self, demand: DemandView) -> Iterator[int]:
        containers = self._containers
        for container in containers.open_to(demand):
            if containers.obstacle(demand, container) in (None, "full"):
                yield container.host_id
        if self._snapshot.is_contained(demand):
            return
        session = self._snapshot.sessions[demand.session_id]
        maximums = session.max_millicores, self._snapshot.pools[session.pool_id].max_millicores
        for group in self._rooms.suitable(demand.shape):
            need = need_on(demand.shape, group.sample)
            if demand.shape.whole_host and any(most and most < need[0] for most in maximums):
                continue
            for host in group.hosts:
                # Room that is reserved may never come free.
                unreserved = minus(host.size, self._rooms.reserved.get(host.id, NOTHING))
                if not shortage(need, unreserved):
                    yield host.id
