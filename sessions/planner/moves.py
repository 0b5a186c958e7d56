"""Makes the next snapshot from the last, which is left unaltered. Only changed rows cost time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from types import MappingProxyType
from typing import Any, Protocol

from sessions.planner.accounts import HeldCores
from sessions.planner.backlog import Backlog
from sessions.planner.fit import plus
from sessions.planner.groups import HostGroups
from sessions.planner.indexes import Change, updated
from sessions.planner.rooms import NOTHING
from sessions.planner.views import DemandView, HostView, LimitView, SessionView, Size, Snapshot

NO_NEWS: Mapping[int, Any] = MappingProxyType({})


class Placed(Protocol):
    """A `Booking`, or the ledger's record of a grant."""

    @property
    def demand_id(self) -> int: ...
    @property
    def host_id(self) -> int: ...
    @property
    def parent_id(self) -> int | None: ...
    @property
    def slot_id(self) -> int | None: ...
    @property
    def size(self) -> Size: ...


def apply(view: Snapshot, bookings: Iterable[Placed], endings: Iterable[Placed]) -> Snapshot:
    """The snapshot after these grants start and end. Sequels, such as a retry, need `revise`."""
    on_hosts: dict[int, Size] = {}
    in_containers: dict[int, Size] = {}
    moves: dict[int, list[tuple[Placed, int]]] = defaultdict(list)
    for grants, sign in ((bookings, 1), (endings, -1)):
        for grant in grants:
            moves[grant.demand_id].append((grant, sign))
            if grant.slot_id:  # Its slot holds the room and the seats.
                continue
            size = grant.size if sign > 0 else _negative(grant.size)
            use, key = (
                (in_containers, grant.parent_id) if grant.parent_id else (on_hosts, grant.host_id)
            )
            use[key] = plus(use[key], size) if key in use else size
    if not moves:
        return view
    hosts = (view.hosts_by_id[key] for key in on_hosts if key in view.hosts_by_id)
    demands = [view.demands[key] for key in moves if key in view.demands]
    return revise(
        view,
        hosts={host.id: host._replace(used=plus(host.used, on_hosts[host.id])) for host in hosts},
        demands={demand.id: _demand_after(demand, moves[demand.id]) for demand in demands},
        limits=updated(view.limits, _limits_after(view, demands, moves)),
        containers=[
            each._replace(used=plus(each.used, in_containers.get(each.grant_id, NOTHING)))
            for each in view.containers
        ],
        grants_by_host=updated(
            view.grants_by_host,
            {
                demand.id: _counted(view.grants_by_host.get(demand.id, {}), moves[demand.id])
                or None
                for demand in demands
                if demand.max_per_host
            },
        ),
    )


def revise(
    view: Snapshot,
    *,
    hosts: Mapping[int, HostView | None] = NO_NEWS,
    sessions: Mapping[int, SessionView | None] = NO_NEWS,
    demands: Mapping[int, DemandView | None] = NO_NEWS,
    **fields: Any,
) -> Snapshot:
    """The snapshot with these rows replaced, and with any other `fields`, such as `now`.

    None takes a row out. A session is in the view for just as long as one of its demands is.
    """
    members = _members_after(view, demands)
    session_demands = updated(view.session_demands, members)
    sessions = {key: new for key, new in sessions.items() if new != view.sessions.get(key)}
    changed_demands = {*demands}.union(*(session_demands.get(key, ()) for key in sessions))
    sessions |= {key: None for key in (*members, *sessions) if key not in session_demands}
    hosts_by_id = updated(view.hosts_by_id, hosts)
    after = replace(
        view,
        hosts=list(hosts_by_id.values()) if hosts else view.hosts,
        sessions=updated(view.sessions, sessions),
        demands=updated(view.demands, demands),
        **fields,
    )
    vars(after).update(hosts_by_id=hosts_by_id, session_demands=session_demands)
    change = Change(view, after, hosts, changed_demands)
    # A pool's mode decides its sessions' ranks, so the backlog is built anew when a pool changes.
    for index in (
        (HostGroups, HeldCores, Backlog) if after.pools == view.pools else (HostGroups, HeldCores)
    ):
        if index in view.indexes:
            after.indexes[index] = view.indexes[index].moved(change)
    return after


@lru_cache(maxsize=4096)
def _negative(size: Size) -> Size:
    return Size._make(-each for each in size)


def _members_after(
    view: Snapshot, demands: Mapping[int, DemandView | None]
) -> dict[int, frozenset[int] | None]:
    """The demands of each session that gains or loses some."""
    toggled = defaultdict(set)
    for key, new in demands.items():
        old = view.demands.get(key)
        if (old is None) != (new is None) and (demand := old or new):
            toggled[demand.session_id].add(key)
    before = view.session_demands
    return {key: (before.get(key, frozenset()) ^ ids) or None for key, ids in toggled.items()}


def _demand_after(demand: DemandView, moves: list[tuple[Placed, int]]) -> DemandView | None:
    waiting, granted, used = demand.waiting, demand.granted, demand.used_millicores
    for grant, sign in moves:
        waiting -= sign > 0
        granted += sign
        used += 0 if grant.slot_id else sign * grant.size.millicores
    if waiting <= 0 and granted <= 0 and used <= 0:
        return None
    return demand._replace(waiting=max(waiting, 0), granted=granted, used_millicores=used)


def _limits_after(
    view: Snapshot, demands: Iterable[DemandView], moves: Mapping[int, list[tuple[Placed, int]]]
) -> dict[int, LimitView]:
    limits: dict[int, LimitView] = {}
    for demand in demands:
        for key in demand.limit_ids:
            limit = limits.get(key) or view.limits[key]
            limits[key] = limit._replace(
                grants=limit.grants
                + sum(sign for grant, sign in moves[demand.id] if not grant.slot_id),
                seats=_counted(limit.seats, moves[demand.id]) if limit.per_host else {},
            )
    return limits


def _counted(by_host: Mapping[int, int], moves: Iterable[tuple[Placed, int]]) -> dict[int, int]:
    counts = Counter(by_host)
    for grant, sign in moves:
        counts[grant.host_id] += 0 if grant.slot_id else sign
    return dict(+counts)
