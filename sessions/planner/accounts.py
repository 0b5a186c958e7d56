"""What pools, sessions and limits use while a plan is made, and what that still allows."""

from collections import Counter, defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from math import inf

from sessions.planner.indexes import Change, Index, add_to
from sessions.planner.views import DemandView, LimitView, Snapshot

NO_HOSTS: frozenset[int] = frozenset()


@dataclass(frozen=True)
class HeldCores(Index):
    """The millicores that grants hold.

    A grant inside a reservation counts towards its session's maximum, but not in the shares: the
    reservation already does.
    """

    session_total: dict[int, int] = field(default_factory=dict)
    session_use: dict[int, int] = field(default_factory=dict)
    pool_use: dict[int, int] = field(default_factory=dict)
    kinds: dict[str, int] = field(default_factory=dict)  # The number of demands of each kind.

    def moved(self, change: Change) -> "HeldCores":
        if not change.demands:
            return self
        new = HeldCores(*(totals.copy() for totals in vars(self).values()))
        for snapshot, sign in ((change.before, -1), (change.after, 1)):
            for demand in filter(None, map(snapshot.demands.get, change.demands)):
                add_to(new.kinds, demand.kind, sign)
                if demand.used_millicores and not demand.driver:
                    session, used = (
                        snapshot.sessions[demand.session_id],
                        sign * demand.used_millicores,
                    )
                    add_to(new.session_total, session.id, used)
                    if session.inside is None:
                        add_to(new.session_use, session.id, used)
                        add_to(new.pool_use, session.pool_id, used)
        return new


class UsageTotals:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        usage = HeldCores.of(snapshot)
        self.session_total = defaultdict(int, usage.session_total)
        self.session_use = defaultdict(int, usage.session_use)
        self.pool_use = dict.fromkeys(snapshot.pools, 0) | usage.pool_use
        self.charged: set[int] = set()  # The sessions whose use this plan has changed.
        self.limit_grants = {limit.id: limit.grants for limit in snapshot.limits.values()}
        self.limit_hosts = {
            limit.id: set(limit.seats) for limit in snapshot.limits.values() if limit.per_host
        }
        # Both by demand, for those that have a `max_per_host`.
        self._on_hosts: dict[int, Counter[int]] = defaultdict(Counter)
        self._capped: dict[int, set[int]] = defaultdict(set)
        for demand_id, by_host in snapshot.grants_by_host.items():
            for host_id, grants in by_host.items():
                self.count_on_host(snapshot.demands[demand_id], host_id, grants)
        for container in snapshot.containers:
            served = snapshot.sessions.get(container.serves_session or 0)
            if served and served.inside is None:
                self.add_use(served.id, -container.used.millicores)

    def is_contained(self, demand: DemandView) -> bool:
        return self.snapshot.is_contained(demand)

    def add_use(self, session_id: int, millicores: int) -> None:
        self.charged.add(session_id)
        self.session_use[session_id] += millicores
        self.pool_use[self.snapshot.sessions[session_id].pool_id] += millicores

    def charge(self, demand: DemandView, host_id: int, millicores: int, *, shared: bool) -> None:
        if not demand.driver:
            self.session_total[demand.session_id] += millicores
        if shared:
            self.add_use(demand.session_id, millicores)
        for limit_id in demand.limit_ids:
            self.limit_grants[limit_id] += 1
            if limit_id in self.limit_hosts:
                self.limit_hosts[limit_id].add(host_id)
        if demand.max_per_host:
            self.count_on_host(demand, host_id)

    def count_on_host(self, demand: DemandView, host_id: int, grants: int = 1) -> None:
        self._on_hosts[demand.id][host_id] += grants
        if self._on_hosts[demand.id][host_id] >= (demand.max_per_host or inf):
            self._capped[demand.id].add(host_id)

    def capped_hosts(self, demand: DemandView) -> Set[int]:
        """The hosts on which the demand has reached its `max_per_host`."""
        return self._capped.get(demand.id, NO_HOSTS)

    def oversized_hosts(self, demand: DemandView) -> Set[int]:
        """For a whole-host demand, the hosts with more cores than its maximums now allow."""
        if not demand.shape.whole_host or (headroom := self.headroom(demand)) == inf:
            return NO_HOSTS
        return {host.id for host in self.snapshot.hosts if host.size.millicores > headroom}

    def session_headroom(self, demand: DemandView) -> float:
        maximum = self.snapshot.sessions[demand.session_id].max_millicores
        if maximum is None or demand.driver:
            return inf
        return maximum - self.session_total[demand.session_id]

    def pool_headroom(self, demand: DemandView) -> float:
        pool = self.snapshot.pools[self.snapshot.sessions[demand.session_id].pool_id]
        return inf if pool.max_millicores is None else pool.max_millicores - self.pool_use[pool.id]

    def headroom(self, demand: DemandView) -> float:
        return min(self.session_headroom(demand), self.pool_headroom(demand))

    def in_use(self, limit: LimitView) -> int:
        return len(self.limit_hosts[limit.id]) if limit.per_host else self.limit_grants[limit.id]

    def full_limits(self, demand: DemandView) -> list[LimitView]:
        """The limits that stop the demand everywhere. A per-host one allows hosts with a seat."""
        limits = (self.snapshot.limits[limit_id] for limit_id in demand.limit_ids)
        return [
            limit
            for limit in limits
            if self.in_use(limit) >= limit.maximum and not (limit.per_host and limit.maximum)
        ]

    def seated_hosts(self, demand: DemandView) -> set[int] | None:
        """The only hosts that the demand's per-host limits allow, or None if they allow any."""
        full = [
            self.limit_hosts[limit_id]
            for limit_id in demand.limit_ids
            if limit_id in self.limit_hosts
            and len(self.limit_hosts[limit_id]) >= self.snapshot.limits[limit_id].maximum
        ]
        return set.intersection(*full) if full else None


def is_due(snapshot: Snapshot, demand: DemandView) -> bool:
    """Whether the demand has waiting units, and is not paused, ended or set to start later."""
    session = snapshot.sessions[demand.session_id]
    return (
        demand.waiting > 0
        and not (session.paused or session.ended)
        and (demand.start_after is None or demand.start_after <= snapshot.now)
    )


def due_demands(snapshot: Snapshot) -> list[DemandView]:
    return [demand for demand in snapshot.demands.values() if is_due(snapshot, demand)]
