"""The work that waits, lined up by pool and by session."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from sessions.planner.accounts import HeldCores
from sessions.planner.indexes import Change, Index, add_to, resorted, updated
from sessions.planner.order import Rank, session_rank
from sessions.planner.views import DemandView, Shape, Snapshot


@dataclass(frozen=True)
class Backlog(Index):
    # The demands with waiting units, in sessions that are neither paused nor ended.
    waiting: Mapping[int, DemandView] = field(default_factory=dict)
    delayed: Mapping[int, float] = field(default_factory=dict)  # Those with a `start_after`.
    special: Mapping[int, DemandView] = field(default_factory=dict)  # See `_is_special`.
    # The number of waiting demands of each shape.
    shapes: dict[Shape, int] = field(default_factory=dict)
    ranks: Mapping[int, tuple[int, Rank]] = field(default_factory=dict)  # By session: pool, rank.
    turns: Mapping[int, list[Rank]] = field(default_factory=dict)  # By pool, sorted.

    def moved(self, change: Change) -> "Backlog":
        if not change.demands:
            return self
        after, shapes = change.after, self.shapes
        news: dict[int, DemandView | None] = {}
        session_ids = set()
        for demand_id in change.demands:
            old, new = self.waiting.get(demand_id), after.demands.get(demand_id)
            if seen := new or change.before.demands.get(demand_id):
                session_ids.add(seen.session_id)
            new = news[demand_id] = new if new and _waits(after, new) else None
            if (old and old.shape) != (new and new.shape):
                shapes = shapes.copy() if shapes is self.shapes else shapes
                for demand, sign in ((old, -1), (new, 1)):
                    if demand:
                        add_to(shapes, demand.shape, sign)
        waiting = updated(self.waiting, news)
        delayed = {key: new and new.start_after for key, new in news.items()}
        special = {
            key: new if new and _is_special(after, new) else None for key, new in news.items()
        }
        return Backlog(
            waiting,
            updated(self.delayed, delayed),
            updated(self.special, special),
            shapes,
            *self._lined_up(after, waiting, session_ids),
        )

    def due(self, now: float) -> Mapping[int, DemandView]:
        return updated(self.waiting, {key: None for key, at in self.delayed.items() if at > now})

    def _lined_up(
        self, snapshot: Snapshot, waiting: Mapping[int, DemandView], session_ids: set[int]
    ) -> tuple[Mapping[int, tuple[int, Rank]], Mapping[int, list[Rank]]]:
        use = HeldCores.of(snapshot).session_use
        news: dict[int, tuple[int, Rank] | None] = {}
        moves: dict[int, tuple[list[Rank], list[Rank]]] = defaultdict(lambda: ([], []))
        for key in session_ids:
            old, new = self.ranks.get(key), None
            if not waiting.keys().isdisjoint(snapshot.session_demands.get(key, ())):
                session = snapshot.sessions[key]
                mode = snapshot.pools[session.pool_id].mode
                new = session.pool_id, session_rank(session, mode, use.get(key, 0))
            if old != new:
                news[key] = new
                for side, entry in enumerate((old, new)):
                    if entry:
                        moves[entry[0]][side].append(entry[1])
        turns = {key: resorted(self.turns.get(key, []), *moves[key]) or None for key in moves}
        return updated(self.ranks, news), updated(self.turns, turns)


def _waits(snapshot: Snapshot, demand: DemandView) -> bool:
    session = snapshot.sessions[demand.session_id]
    return demand.waiting > 0 and not (session.paused or session.ended)


def _is_special(snapshot: Snapshot, demand: DemandView) -> bool:
    """Whether placing the demand takes more than finding free cores on any open host."""
    shape = demand.shape
    return bool(
        shape.named_host
        or shape.lent
        or not shape.need.millicores
        or demand.preferred_hosts
        or demand.shunned_hosts
        or demand.max_per_host
        or snapshot.is_contained(demand)
    )
