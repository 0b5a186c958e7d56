"""Fair shares, in exact fractions of a millicore."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from sessions.planner.accounts import UsageTotals, due_demands
from sessions.planner.order import session_rank
from sessions.planner.reach import host_millicores, seated_units, unit_millicores, units_within
from sessions.planner.results import Booking, PoolShare
from sessions.planner.rooms import Group, Rooms
from sessions.planner.views import DemandView, PoolView, SessionView, Shape, Snapshot


class ShareBounds(NamedTuple):
    floor: int
    ceiling: int
    weight: Fraction = Fraction(1)


def water_fill(capacity: Fraction, bids: Mapping[int, ShareBounds]) -> dict[int, Fraction]:
    """Give each `weight * r` within its bounds, for the `r` that uses up the capacity."""
    if sum(bid.ceiling for bid in bids.values()) <= capacity:
        return {key: Fraction(bid.ceiling) for key, bid in bids.items()}
    # The total is piecewise linear in r: it bends at each bid's floor and ceiling.
    bends = [(bid.floor / bid.weight, bid.weight) for bid in bids.values()]
    bends += [(bid.ceiling / bid.weight, -bid.weight) for bid in bids.values()]
    total = Fraction(sum(bid.floor for bid in bids.values()))
    r = slope = Fraction(0)
    for at, change in sorted(bends):
        reached = total + slope * (at - r)
        if reached > capacity:
            r += (capacity - total) / slope
            break
        total, r, slope = reached, at, slope + change
    return {
        key: min(Fraction(bid.ceiling), max(Fraction(bid.floor), bid.weight * r))
        for key, bid in bids.items()
    }


def divide(
    capacity: int, pools: Iterable[PoolView], demand: Mapping[int, int]
) -> dict[int, Fraction]:
    """Minimums first, scaled down if they do not fit; then each priority from the top."""
    levels: dict[float, dict[int, ShareBounds]] = defaultdict(dict)
    for pool in pools:
        ceiling = demand[pool.id]
        if pool.max_millicores is not None:
            ceiling = min(ceiling, pool.max_millicores)
        floor = min(pool.guaranteed_millicores, ceiling)
        levels[pool.level][pool.id] = ShareBounds(floor, ceiling, Fraction(str(pool.weight)))
    floors = {key: bid.floor for bids in levels.values() for key, bid in bids.items()}
    promised = sum(floors.values())
    if promised > capacity:
        return {key: Fraction(floor * capacity, promised) for key, floor in floors.items()}
    shares: dict[int, Fraction] = {}
    spare = Fraction(capacity - promised)
    for _, bids in sorted(levels.items(), reverse=True):
        available = spare + sum(bid.floor for bid in bids.values())
        level = water_fill(available, bids)
        spare = available - sum(level.values())
        shares |= level
    return shares


class FairShares:
    """Use, demand and shares once some bookings are made."""

    def __init__(self, snapshot: Snapshot, rooms: Rooms, bookings: Sequence[Booking] = ()) -> None:
        self.snapshot = snapshot
        self.rooms = rooms
        self._bookings = bookings
        self.accounts = UsageTotals(snapshot)
        for booking in bookings:
            demand, shared = snapshot.demands[booking.demand_id], booking.parent_id is None
            self.accounts.charge(demand, booking.host_id, booking.millicores, shared=shared)
        self.booked = Counter(booking.demand_id for booking in bookings)

    @cached_property
    def unmet(self) -> list[DemandView]:
        """The demands that still wait for room on a host that could run them."""
        return [
            demand
            for demand in due_demands(self.snapshot)
            if demand.waiting > self.booked.get(demand.id, 0)
            and not self.accounts.is_contained(demand)
            and self.rooms.suitable(demand.shape)
        ]

    @cached_property
    def pending(self) -> dict[int, int]:
        """By demand, the millicores of the waiting work that only lacks room."""
        snapshot, accounts = self.snapshot, self.accounts
        pending: dict[int, int] = {}
        of_session: dict[int, int] = defaultdict(int)
        seats = {
            limit.id: max(limit.maximum - accounts.in_use(limit), 0)
            for limit in snapshot.limits.values()
            if not limit.per_host
        }
        seats_taken: dict[tuple[int, int], int] = defaultdict(int)
        for demand in self.unmet:
            pool = snapshot.pools[snapshot.sessions[demand.session_id].pool_id]
            booked = self.booked.get(demand.id, 0)
            units, each = demand.waiting - booked, unit_millicores(demand.shape, self.rooms)
            if pool.max_millicores is not None and each > pool.max_millicores:
                continue
            headroom = accounts.session_headroom(demand) - of_session[demand.session_id]
            if each and headroom < units * each:
                units = max(int(headroom // each), 0)
            if demand.max_per_host:
                groups = self.rooms.suitable(demand.shape)
                at_once = units_within(demand.shape, groups, demand.max_per_host)
                units = min(units, max(at_once - demand.granted - booked, 0))
            if demand.limit_ids:
                if (most := seated_units(demand, accounts, self.rooms)) is not None:
                    units = min(units, max(most - demand.granted - booked, 0))
                counted = [limit_id for limit_id in demand.limit_ids if limit_id in seats]
                units = min([units, *(seats[n] - seats_taken[pool.id, n] for n in counted)])
                for limit_id in counted:
                    seats_taken[pool.id, limit_id] += units
            if units:
                pending[demand.id] = units * each
                of_session[demand.session_id] += units * each
        return pending

    @cached_property
    def session_demand(self) -> dict[int, int]:
        """Use, plus the waiting work that only lacks room: the rest earns no share."""
        wanted = {key: self.accounts.session_use.get(key, 0) for key in self.snapshot.sessions}
        for demand_id, millicores in self.pending.items():
            wanted[self.snapshot.demands[demand_id].session_id] += millicores
        return wanted

    @cached_property
    def pools(self) -> dict[int, PoolShare]:
        use = self.accounts.pool_use
        demand, usable = dict(use), dict(use)
        alike: dict[tuple[int, Shape], list[DemandView]] = defaultdict(list)
        for demand_id in self.pending:
            each = self.snapshot.demands[demand_id]
            alike[self.snapshot.sessions[each.session_id].pool_id, each.shape].append(each)
        contested: set[Group] = set()
        for (pool_id, shape), demands in alike.items():
            groups = self.rooms.suitable(shape)
            contested.update(groups)
            pending = sum(self.pending[each.id] for each in demands)
            running = sum(each.granted + self.booked.get(each.id, 0) for each in demands)
            reach = host_millicores(shape, groups) - running * unit_millicores(shape, self.rooms)
            demand[pool_id] += pending
            usable[pool_id] += min(pending, max(reach, 0))
        # When nothing waits the snapshot has no hosts, and what is in use is known to fit.
        capacity = max(self.rooms.capacity - self._unwanted(contested), sum(use.values()))
        shares = divide(capacity, self.snapshot.pools.values(), usable)
        return {key: PoolShare(shares[key], use[key], demand[key]) for key in demand}

    def _unwanted(self, contested: set[Group]) -> int:
        """The idle millicores of open hosts that no waiting work could use."""
        idle = {g for g in self.rooms.groups if g not in contested and not g.sample.closed}
        if not idle:
            return 0
        on_hosts = (each for each in self._bookings if each.parent_id is None)
        booked = (each for each in on_hosts if self.rooms.group_of(each.host_id) in idle)
        return sum(g.alike.idle_millicores for g in idle) - sum(each.millicores for each in booked)

    def session_shares(self, pool: PoolView) -> dict[int, Fraction]:
        """In granting order, the preemptable sessions' parts of what the others leave."""
        use = self.accounts.session_use
        members = [each for each in self.snapshot.sessions.values() if each.pool_id == pool.id]
        sessions = sorted(
            (each for each in members if not is_exempt(each)),
            key=lambda each: session_rank(each, pool.mode, use[each.id]),
        )
        kept = sum(use[each.id] for each in members if is_exempt(each))
        left = max(self.pools[pool.id].share - kept, Fraction(0))
        shares: dict[int, Fraction] = {}
        for _, peers in groupby(sessions, lambda s: s.priority if pool.mode == "fair" else s.id):
            bids = {
                session.id: ShareBounds(0, self.session_demand[session.id]) for session in peers
            }
            level = water_fill(left, bids)
            left -= sum(level.values())
            shares |= level
        return shares


def is_exempt(session: SessionView) -> bool:
    """Whether preemption leaves the session's grants alone."""
    return session.no_preempt or session.ended or session.kind == "reservation"


def pool_shares(snapshot: Snapshot) -> dict[int, PoolShare]:
    """Each pool's share, by its id."""
    return FairShares(snapshot, Rooms(snapshot)).pools
