"""Who holds what during a play, and the planner's snapshot of that."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import inf

from layers.forecast.work import Work
from sessions.planner.fit import plus
from sessions.planner.moves import revise
from sessions.planner.rooms import NOTHING
from sessions.planner.views import ContainerView, HostView, Size, Snapshot


@dataclass(slots=True, eq=False)
class Run:
    """Alike grants of one demand, side by side on a host, and the chunks that they run in turn."""

    id: int
    work: Work
    host_id: int
    parent_id: int | None
    each: Size
    lanes: int
    start: float
    chunks: int = 0
    end: float = inf  # The mean over its lanes, when they give up their room.
    last_end: float = inf
    kept_until: float = 0  # Until then it takes its layer's next chunks, and asks no planner.

    @property
    def size(self) -> Size:
        return times(self.each, self.lanes)


def times(size: Size, count: int) -> Size:
    return Size(size[0] * count, size[1] * count, size[2] * count, size[3] * count)


class Holdings:
    """A play's stand-in for the ledger. It revises its snapshot by changes, as the leader does."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.runs: dict[int, Run] = {}
        self.hosts = {host.id: host._replace(used=NOTHING) for host in snapshot.hosts}
        self.containers = {c.grant_id: c._replace(used=NOTHING) for c in snapshot.containers}
        self.sessions, self.pools = dict(snapshot.sessions), snapshot.pools
        self.pool_use: Counter[int] = Counter()
        self.heads: dict[int, tuple[int, int]] = {}
        self.by_host: dict[int, Counter[int]] = defaultdict(Counter)  # By demand: its grants.
        self.by_size: dict[int, Counter[Size]] = defaultdict(Counter)  # By host: its grants.
        # By host, and by the width of a frame: the millicores released since the last plan.
        self.freed: dict[int, Counter[int]] = defaultdict(Counter)
        self.changed: dict[Work, None] = {}  # In order, unlike a set.
        self._limits = {k: v._replace(grants=0, seats={}) for k, v in snapshot.limits.items()}
        self._seats: dict[int, Counter[int]] = defaultdict(Counter)  # By limit and host.
        self._changed_hosts, self._changed_limits = set(self.hosts), set[int]()
        self._changed_sessions: set[int] = set()
        self.view = Snapshot(
            snapshot.now, pools=snapshot.pools, queue_heads=self.heads, policy=snapshot.policy
        )

    def grant(self, run: Run) -> None:
        self.runs[run.id] = run
        self._count(run, run.lanes)

    def release(self, run: Run) -> None:
        del self.runs[run.id]
        if run.parent_id is None:
            self.freed[run.host_id][run.each.millicores] += run.each.millicores * run.lanes
        self._count(run, -run.lanes)

    def set_host(self, host: HostView) -> None:
        self.hosts[host.id] = host
        self._changed_hosts.add(host.id)

    def set_priority(self, session_id: int, priority: int) -> None:
        self.sessions[session_id] = self.sessions[session_id]._replace(priority=priority)
        self._changed_sessions.add(session_id)

    def open(self, container: ContainerView) -> None:
        self.containers[container.grant_id] = container

    def snapshot(self, now: float) -> Snapshot:
        view, demands = self.view, {}
        by_host = dict(view.grants_by_host)
        for work in self.changed:
            demand = work.demand
            is_active = bool(work.ready or work.lanes)
            demands[demand.id] = (
                demand._replace(
                    waiting=work.ready, granted=work.lanes, used_millicores=work.millicores
                )
                if is_active
                else None
            )
            if is_active and demand.session_id not in view.sessions:
                self._changed_sessions.add(demand.session_id)
            if demand.max_per_host and work.lanes:
                by_host[demand.id] = +self.by_host[demand.id]
            else:
                by_host.pop(demand.id, None)
        for key in self._changed_limits:
            limit, seats = self._limits[key], +self._seats[key]
            self._limits[key] = limit._replace(
                grants=seats.total(), seats=seats if limit.per_host else {}
            )
        self.view = revise(
            view,
            hosts={key: self.hosts[key] for key in sorted(self._changed_hosts)},
            sessions={key: self.sessions[key] for key in self._changed_sessions},
            demands=demands,
            now=now,
            pools=self.pools,
            limits=dict(self._limits),
            containers=list(self.containers.values()),
            grants_by_host=by_host,
        )
        self.changed = {}
        for news in (self._changed_hosts, self._changed_sessions, self._changed_limits):
            news.clear()
        return self.view

    def _count(self, run: Run, lanes: int) -> None:
        work, size = run.work, times(run.each, lanes)
        demand = work.demand
        work.lanes += lanes
        work.millicores += size[0]
        self.changed[work] = None
        self.by_host[demand.id][run.host_id] += lanes
        if run.parent_id is None:
            host = self.hosts[run.host_id]
            self.set_host(host._replace(used=plus(host.used, size)))
            self.by_size[host.id][run.each] += lanes
            self.pool_use[self.sessions[demand.session_id].pool_id] += size[0]
        elif container := self.containers.get(run.parent_id):
            self.containers[run.parent_id] = container._replace(used=plus(container.used, size))
        for key in demand.limit_ids:
            self._seats[key][run.host_id if self._limits[key].per_host else 0] += lanes
            self._changed_limits.add(key)
