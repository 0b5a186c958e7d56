"""Noticing that a pool has been short of its share for too long."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import ceil, floor, inf

from sessions.planner.order import pool_rank
from sessions.planner.results import Booking, Claim, Clocks, Starvation
from sessions.planner.rooms import Rooms
from sessions.planner.shares import FairShares
from sessions.planner.views import Snapshot

STARVING_BELOW = Fraction(7, 10)


def watch_starvation(
    snapshot: Snapshot, clocks: Clocks, rooms: Rooms, bookings: Sequence[Booking]
) -> tuple[Mapping[int, Starvation], Mapping[int, float], list[Claim]]:
    """The pools' new clocks, when each last claimed, and the claims that fall due now."""
    if len({session.pool_id for session in snapshot.sessions.values()}) < 2:
        return {}, clocks.claimed_at, []
    now, policy = snapshot.now, snapshot.policy
    fair_shares = FairShares(snapshot, rooms, bookings)
    starvation, claimed_at, due = {}, dict(clocks.claimed_at), {}
    for pool_id, (share, use, _) in fair_shares.pools.items():
        if use >= floor(share) or snapshot.pools[pool_id].over_budget:
            continue
        before = clocks.starvation.get(pool_id, Starvation())
        minimum = min(share, Fraction(snapshot.pools[pool_id].min_millicores))
        clock = Starvation(
            _since(before.below_minimum_since, now) if use < minimum else None,
            _since(before.below_share_since, now) if use < ceil(STARVING_BELOW * share) else None,
            min(before.owed_millicores, floor(share)) if use < before.owed_millicores else 0,
        )
        starved = _lasted(clock.below_minimum_since, now, policy.preempt_minimum_after) or _lasted(
            clock.below_share_since, now, policy.preempt_share_after
        )
        if starved and now - claimed_at.get(pool_id, -inf) >= policy.preempt_interval:
            due[pool_id] = floor(share - use)  # A share never exceeds the demand.
            claimed_at[pool_id] = now
        starvation[pool_id] = clock
    donor_ids = tuple(surpluses(fair_shares)) if due else ()
    claims = [Claim(key, millicores, donor_ids) for key, millicores in due.items() if donor_ids]
    for claim in claims:
        owed = fair_shares.pools[claim.pool_id].use + claim.millicores
        starvation[claim.pool_id] = starvation[claim.pool_id]._replace(owed_millicores=owed)
    return starvation, claimed_at, claims


def surpluses(fair_shares: FairShares) -> dict[int, int]:
    """The millicores by which preemptable sessions exceed their shares, the last in turn first."""
    snapshot, accounts = fair_shares.snapshot, fair_shares.accounts
    found = {}
    pools = snapshot.pools.values()
    for pool in sorted(pools, key=lambda p: pool_rank(p, accounts.pool_use[p.id]), reverse=True):
        if (
            not pool.preemptable
            or fair_shares.pools[pool.id].use <= fair_shares.pools[pool.id].share
        ):
            continue
        for session_id, share in reversed(fair_shares.session_shares(pool).items()):
            if accounts.session_use[session_id] > share:
                found[session_id] = floor(accounts.session_use[session_id] - share)
    return found


def _since(started: float | None, now: float) -> float:
    return now if started is None else started


def _lasted(started: float | None, now: float, wait: float) -> bool:
    return started is not None and now - started >= wait
