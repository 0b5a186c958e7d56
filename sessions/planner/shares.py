"""Fair shares, in exact fractions of a millicore."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from sessions.planner.accounts import Accounts, due_demands
from sessions.planner.order import session_rank
from sessions.planner.results import Booking, PoolShare
from sessions.planner.rooms import Rooms
from sessions.planner.views import DemandView, PoolView, Snapshot


class Bid(NamedTuple):
    floor: int
    ceiling: int
    weight: Fraction = Fraction(1)


def water_fill(capacity: Fraction, bids: Mapping[int, Bid]) -> dict[int, Fraction]:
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
    levels: dict[int, dict[int, Bid]] = defaultdict(dict)
    for pool in pools:
        ceiling = demand[pool.id]
        if pool.max_millicores is not None:
            ceiling = min(ceiling, pool.max_millicores)
        floor = min(pool.min_millicores, ceiling)
        levels[pool.priority][pool.id] = Bid(floor, ceiling, Fraction(str(pool.weight)))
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


class Standing:
    """Use, demand and shares once some bookings are made."""

    def __init__(self, snapshot: Snapshot, rooms: Rooms, bookings: Sequence[Booking] = ()) -> None:
        self.snapshot = snapshot
        self.rooms = rooms
        self.accounts = Accounts(snapshot)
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
    def session_demand(self) -> dict[int, int]:
        """Use, plus the waiting work that only lacks room: the rest earns no share."""
        accounts = self.accounts
        pending: dict[int, int] = defaultdict(int)
        seats = {
            limit.id: max(limit.maximum - accounts.in_use(limit), 0)
            for limit in self.snapshot.limits.values()
            if not (limit.per_host and limit.maximum)
        }
        seats_taken: dict[tuple[int, int], int] = defaultdict(int)
        for demand in self.unmet:
            units = demand.waiting - self.booked.get(demand.id, 0)
            each = demand.shape.need.millicores
            headroom = accounts.session_headroom(demand) - pending[demand.session_id]
            if headroom < units * each:
                units = max(int(headroom // each), 0)
            if demand.limit_ids:
                pool_id = self.snapshot.sessions[demand.session_id].pool_id
                counted = [limit_id for limit_id in demand.limit_ids if limit_id in seats]
                units = min([units, *(seats[n] - seats_taken[pool_id, n] for n in counted)])
                for limit_id in counted:
                    seats_taken[pool_id, limit_id] += units
            pending[demand.session_id] += units * each
        use = accounts.session_use
        return {key: use.get(key, 0) + pending.get(key, 0) for key in self.snapshot.sessions}

    @cached_property
    def pools(self) -> dict[int, PoolShare]:
        use = self.accounts.pool_use
        demand = dict.fromkeys(self.snapshot.pools, 0)
        for session_id, millicores in self.session_demand.items():
            demand[self.snapshot.sessions[session_id].pool_id] += millicores
        # When nothing waits the snapshot has no hosts, and what is in use is known to fit.
        capacity = max(self.rooms.capacity, sum(use.values()))
        shares = divide(capacity, self.snapshot.pools.values(), demand)
        return {key: PoolShare(shares[key], use[key], demand[key]) for key in demand}

    def session_shares(self, pool: PoolView) -> dict[int, Fraction]:
        """The pool's share divided among its sessions, in granting order."""
        sessions = sorted(
            (session for session in self.snapshot.sessions.values() if session.pool_id == pool.id),
            key=lambda each: session_rank(each, pool.mode, self.accounts.session_use[each.id]),
        )
        shares: dict[int, Fraction] = {}
        left = self.pools[pool.id].share
        for _, peers in groupby(sessions, lambda s: s.priority if pool.mode == "fair" else s.id):
            bids = {session.id: Bid(0, self.session_demand[session.id]) for session in peers}
            level = water_fill(left, bids)
            left -= sum(level.values())
            shares |= level
        return shares


def pool_shares(snapshot: Snapshot) -> dict[int, PoolShare]:
    """By pool id."""
    return Standing(snapshot, Rooms(snapshot)).pools
