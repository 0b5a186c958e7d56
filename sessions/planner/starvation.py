"""Noticing that a pool has been short of its share for too long."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import ceil, floor, inf

from sessions.planner.order import pool_rank
from sessions.planner.results import Booking, Claim, Clocks, Starvation
from sessions.planner.rooms import Rooms
from sessions.planner.shares import Standing
from sessions.planner.views import Snapshot

STARVING_BELOW = Fraction(7, 10)


def watch_starvation(
    snapshot: Snapshot, clocks: Clocks, rooms: Rooms, bookings: Sequence[Booking]
) -> tuple[Mapping[int, Starvation], Mapping[int, float], list[Claim]]:
    """The pools' new clocks, when each last claimed, and the claims that fall due now."""
    if len({session.pool_id for session in snapshot.sessions.values()}) < 2:
        return {}, clocks.claimed_at, []
    now, policy = snapshot.now, snapshot.policy
    standing = Standing(snapshot, rooms, bookings)
    starvation, claimed_at, due = {}, dict(clocks.claimed_at), {}
    for pool_id, (share, use, _) in standing.pools.items():
        if use >= floor(share):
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
            clock = clock._replace(owed_millicores=use + due[pool_id])
        starvation[pool_id] = clock
    donor_ids = tuple(surpluses(standing)) if due else ()
    claims = [Claim(pool_id, millicores, donor_ids) for pool_id, millicores in due.items()]
    return starvation, claimed_at, claims if donor_ids else []


def surpluses(standing: Standing) -> dict[int, int]:
    """The millicores that each preemptable session may lose, in reverse granting order."""
    snapshot, accounts = standing.snapshot, standing.accounts
    found = {}
    pools = snapshot.pools.values()
    for pool in sorted(pools, key=lambda p: pool_rank(p, accounts.pool_use[p.id]), reverse=True):
        if not pool.preemptable or standing.pools[pool.id].use <= standing.pools[pool.id].share:
            continue
        for session_id, share in reversed(standing.session_shares(pool).items()):
            session = snapshot.sessions[session_id]
            surplus = floor(accounts.session_use[session_id] - share)
            exempt = session.no_preempt or session.ended or session.kind == "reservation"
            if surplus > 0 and not exempt:
                found[session_id] = surplus
    return found


def _since(started: float | None, now: float) -> float:
    return now if started is None else started


def _lasted(started: float | None, now: float, wait: float) -> bool:
    return started is not None and now - started >= wait
