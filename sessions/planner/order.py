"""Whose turn it is: pools by their use, then sessions, then a session's demands."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from heapq import heapify, heappop, heapreplace
from math import inf
from typing import Any

from sessions.planner.accounts import UsageTotals
from sessions.planner.views import DemandView, PoolView, SessionView

Rank = tuple[Any, ...]  # Sorts in granting order, and ends with the id.


def pool_rank(pool: PoolView, use: int, owed: int = 0) -> Rank:
    if pool.over_budget:
        return True, 2, 0, use / pool.weight, pool.name, pool.id
    if use < pool.min_millicores:
        return use >= owed, 0, 0, use / pool.min_millicores, pool.name, pool.id
    return use >= owed, 1, -pool.priority, use / pool.weight, pool.name, pool.id


def session_rank(session: SessionView, mode: str, use: int) -> Rank:
    by_mode: float = 0
    if mode == "fair":
        by_mode = use
    elif mode == "deadline":
        by_mode = inf if session.deadline is None else session.deadline
    return -session.priority, by_mode, session.started_at, session.name, session.id


def take_turns(
    accounts: UsageTotals,
    demands: Iterable[DemandView],
    serve: Callable[[DemandView], bool],
    *,
    owed: Mapping[int, int] | None = None,
    stop: Callable[[], bool] = lambda: False,
) -> None:
    """Offer `serve` one unit at a time, in granting order. A demand it refuses drops out.

    `serve` charges the accounts, which decides whose turn comes next.
    """
    snapshot = accounts.snapshot
    demands_of: dict[int, list[DemandView]] = defaultdict(list)
    for demand in demands:
        demands_of[demand.session_id].append(demand)
    sessions_of: dict[int, list[Rank]] = defaultdict(list)
    for session in map(snapshot.sessions.__getitem__, demands_of):
        mode = snapshot.pools[session.pool_id].mode
        use = accounts.session_use[session.id]
        sessions_of[session.pool_id].append(session_rank(session, mode, use))
    for sessions in sessions_of.values():
        heapify(sessions)
    serve_in_turn(accounts, sessions_of, demands_of.__getitem__, serve, owed=owed or {}, stop=stop)


def serve_in_turn(
    accounts: UsageTotals,
    sessions_of: Mapping[int, list[Rank]],
    demands_of: Callable[[int], Iterable[DemandView]],
    serve: Callable[[DemandView], bool],
    *,
    owed: Mapping[int, int],
    stop: Callable[[], bool],
) -> None:
    """Like `take_turns`, but given a heap of sessions for each pool. It consumes the heaps."""
    snapshot = accounts.snapshot

    def rank_of(pool: PoolView) -> Rank:
        return pool_rank(pool, accounts.pool_use[pool.id], owed.get(pool.id, 0))

    @cache  # On a busy farm, most sessions' turns never come.
    def queue_of(session_id: int) -> list[list[Any]]:
        queue = []
        for demand in demands_of(session_id):
            position, stride = snapshot.queue_heads.get(demand.id, (0, 1))
            queue.append([demand.dispatch_order, position, demand.id, stride, demand])
        return sorted(queue)

    def serve_session(queue: list[list[Any]]) -> bool:
        while queue:
            head = queue[0]
            if serve(head[4]):
                head[1] += head[3]
                heapreplace(queue, head)
                return True
            heappop(queue)
        return False

    def serve_pool(pool: PoolView) -> bool:
        sessions = sessions_of[pool.id]
        while sessions:
            session_id = sessions[0][-1]
            if serve_session(queue_of(session_id)):
                if pool.mode == "fair":
                    use = accounts.session_use[session_id]
                    heapreplace(sessions, session_rank(snapshot.sessions[session_id], "fair", use))
                return True
            heappop(sessions)
        return False

    pools = sorted(rank_of(snapshot.pools[pool_id]) for pool_id in sessions_of)
    while pools and not stop():
        pool = snapshot.pools[pools[0][-1]]
        if serve_pool(pool):
            heapreplace(pools, rank_of(pool))
        else:
            heappop(pools)
