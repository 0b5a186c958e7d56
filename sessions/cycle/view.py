"""The snapshot that the leader keeps from cycle to cycle.

Its own bookings and endings move it by `apply`. Triggers list every other change to the tables that
it is made from, whoever makes it, and each cycle reads just those rows again.
"""

import secrets
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sessions import snapshot as reading
from sessions.common.queries import Queries, int_array
from sessions.cycle.slots import unsettled_slots
from sessions.hosts.status import silent_after
from sessions.planner.accounts import HeldCores
from sessions.planner.backlog import Backlog
from sessions.planner.indexes import updated
from sessions.planner.moves import Placed, apply, revise
from sessions.planner.results import Booking
from sessions.planner.views import HostView, Snapshot

sql = Queries(Path(__file__).parent.parent / "sql/changes.sql", reading.fragments)


class TakenChanges(NamedTuple):
    now: float
    marks: list[int]
    changes: int
    heard_at: float | None
    demands: str | None  # From here on, JSON.
    sessions: str | None
    hosts: str | None
    limits: str | None
    pools: str | None
    removals: str | None


class KeptView:
    """Make a new one after a transaction that used it has failed."""

    def __init__(self) -> None:
        self.version = 0  # Grows with each change, except the passing of time.
        self.changes_taken = 0
        self.changed_demands: set[int] | None = None  # The scheduler empties it. None means all.
        self._mark: int | None = None
        self._forget()

    def _forget(self) -> None:
        self.snapshot = Snapshot(0)
        self.changed_demands = None
        self.watched_hosts: set[int] = set()  # The only hosts that a sweep need look at.
        self._overdue: set[int] = set()  # Connected, but silent for too long.
        self._heard_at = 0.0  # No other connected host's heartbeat is older than this.
        self._doubted: set[int] = set()

    def apply(self, bookings: Sequence[Placed], endings: Sequence[Placed]) -> None:
        """Move the view by bookings and endings that the ledger wrote with `followed=True`."""
        if bookings or endings:
            self.version += 1
            self.snapshot = apply(self.snapshot, bookings, endings)
            # A host that has left goes out of the view with its last grant.
            self._doubted |= self.watched_hosts.intersection(each.host_id for each in endings)

    def catch_up(self) -> None:
        everything = self._mark is None
        taken = self._take_changes(everything)
        if taken is None:
            self._forget()
            taken = self._take_changes(everything=True)
            assert taken is not None
        before, rows = self.snapshot, reading.json_list
        hosts = {key: self._host(key, found) for key, found in rows(taken.hosts)}
        demands = {
            key: row and reading.demand_view(limits, *row)
            for key, limits, row in rows(taken.demands)
        }
        sessions = {row[0]: reading.session_view(over, *row) for over, row in rows(taken.sessions)}
        limits = {key: row and reading.limit_view(*row) for key, row in rows(taken.limits)}
        self._revise(
            {"hosts": hosts, "sessions": sessions, "demands": demands, "now": taken.now},
            limits=updated(before.limits, limits),
            pools=reading.pool_views(taken.pools),
            removals=reading.removal_views(taken.removals),
            policy=reading.policy(),
        )
        if hosts or demands:
            self.version += 1
        if demands:
            self._follow_queues(before, demands)

    def for_planning(self, busy_sessions: Collection[int]) -> Snapshot:
        """The current snapshot, with the containers, failures and slots that planning needs."""
        self.catch_up()
        view = self.snapshot
        special = Backlog.of(view).special.values()
        self._revise(
            {},
            containers=reading.containers(HeldCores.of(view).kinds, lock=True),
            failures=reading.failures(special, view.sessions),
            grants_by_host=reading.grants_by_host(special),
            slots=unsettled_slots() if view.demands else [],
            busy_sessions=frozenset(busy_sessions),
        )
        return self.snapshot

    def is_behind(self, bookings: Sequence[Booking]) -> bool:
        """Whether the bookings' sessions or demands have changed since the view caught up."""
        [changed] = sql.any_of.column(
            bool,
            sessions=int_array({booking.session_id for booking in bookings}),
            demands=int_array({booking.demand_id for booking in bookings}),
        )
        return changed

    def _revise(self, rows: dict[str, Any], **fields: Any) -> None:
        news = {name: new for name, new in fields.items() if new != getattr(self.snapshot, name)}
        self.version += bool(news)
        if rows or news:
            self.snapshot = revise(self.snapshot, **rows, **news)

    def _take_changes(self, everything: bool) -> TakenChanges | None:
        """Empty the list of changes. Returns None if some changes may have been missed."""
        last_mark, self._mark = self._mark, secrets.randbits(63)
        [taken] = sql.take.rows(
            TakenChanges,
            everything=everything,
            mark=str(self._mark),
            silence=silent_after().total_seconds(),
            heard_at=self._heard_at,
            overdue=int_array(self._overdue),
            hosts=int_array(self._doubted),
        )
        self._doubted = set()
        self._heard_at = taken.heard_at or self._heard_at
        self.changes_taken += taken.changes
        return taken if everything or taken.marks == [last_mark] else None

    def _host(self, key: int, found: list[Any] | None) -> HostView | None:
        self.watched_hosts.discard(key)
        self._overdue.discard(key)
        if found is None:
            return None
        presence, row, heard_at, is_watched = found
        if is_watched or presence == "silent":
            self.watched_hosts.add(key)
        if presence != "silent":
            self._heard_at = min(self._heard_at, heard_at)
        elif heard_at is not None:
            self._overdue.add(key)
        return reading.host_view(presence, *row)

    def _follow_queues(self, before: Snapshot, changed: Collection[int]) -> None:
        """A queue's head matters only beside its session's others, so they are read together."""
        view = self.snapshot
        known = (view.demands.get(key) or before.demands.get(key) for key in changed)
        sessions = {demand.session_id for demand in known if demand}
        mates = [key for each in sessions for key in view.session_demands.get(each, ())]
        heads = reading.queue_heads(map(view.demands.__getitem__, mates))
        heads_now = updated(view.queue_heads, dict.fromkeys([*changed, *mates]) | heads)
        if heads_now is not view.queue_heads:
            self.snapshot = revise(view, queue_heads=heads_now)
        if self.changed_demands is not None:
            self.changed_demands.update(changed)
