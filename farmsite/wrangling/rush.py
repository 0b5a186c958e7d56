"""What moving a job to the top of its pool would cost the others."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.db.models import Sum

from layers.actions.urgency import preemptable_for, top_priority
from layers.forecast.changes import Rush
from layers.models import Frame, Job
from sessions.models import Grant
from sessions.planner.accounts import UsageTotals
from sessions.planner.fit import minus, need_on, plus, shortage
from sessions.planner.reach import unit_millicores
from sessions.planner.rooms import NOTHING, Rooms
from sessions.planner.shares import FairShares
from sessions.planner.views import Candidate, SessionView, Size, Snapshot
from sessions.why.explanations import queue_order

MOST_VICTIMS = 5000


@dataclass
class Loss:
    """What one job would lose, were its frames preempted."""

    session: SessionView
    grant_ids: list[int] = field(default_factory=list)
    frames: int = 0
    millicores: int = 0
    core_hours: float = 0  # Rendered so far, and thrown away by preemption.


class RushPlan(NamedTuple):
    priority: int
    queue: list[SessionView]  # Of its pool, as it is now.
    place: int | None  # Its own in that queue, from 1.
    still_ahead: int  # Rivals that are at the top of the scale too, and win the tie.
    losses: list[Loss]
    rival_pools: list[str]  # Below their shares, so served first from any room that comes free.

    @property
    def grant_ids(self) -> list[int]:
        return [key for loss in self.losses for key in loss.grant_ids]

    @property
    def frames(self) -> int:
        return sum(loss.frames for loss in self.losses)

    @property
    def core_hours(self) -> float:
        return sum(loss.core_hours for loss in self.losses)

    def change(self, job_id: int, seconds: float, *, preempting: bool) -> Rush:
        """The boost, as a forecast tries it."""
        return Rush(job_id, self.priority, seconds, self.grant_ids if preempting else ())


def preview_rush(job: Job, snapshot: Snapshot) -> RushPlan:
    pool_id, priority = job.session.pool_id, top_priority(job.session)
    queue = _pool_queue(snapshot, pool_id)
    place = next((n for n, session in enumerate(queue, 1) if session.id == job.pk), None)
    if place is None:
        return RushPlan(priority, queue, None, 0, [], [])
    boosted = {job.pk: snapshot.sessions[job.pk]._replace(priority=priority)}
    after = _pool_queue(replace(snapshot, sessions={**snapshot.sessions, **boosted}), pool_id)
    fair_shares = FairShares(snapshot, Rooms(snapshot))
    losses: dict[int, Loss] = {}
    for victim in _victims(job, priority, fair_shares):
        loss = losses.setdefault(victim.session_id, Loss(snapshot.sessions[victim.session_id]))
        loss.grant_ids.append(victim.grant_id)
        loss.millicores += victim.size.millicores
        loss.core_hours += max(snapshot.now - victim.granted_at, 0) * victim.size.millicores / 3.6e6
    stopped = [key for loss in losses.values() for key in loss.grant_ids]
    chunks = Frame.objects.filter(pk__in=Grant.objects.filter(pk__in=stopped).values("unit"))
    for job_id, frames in chunks.values_list("layer__job").annotate(Sum("size")):
        losses[job_id].frames = frames
    rivals = [
        snapshot.pools[key].name
        for key, (share, use, _) in fair_shares.pools.items()
        if key != pool_id and use < int(share)
    ]
    ahead = [session.id for session in after].index(job.pk)
    return RushPlan(
        priority, queue, place, ahead, sorted(losses.values(), key=lambda x: -x.millicores), rivals
    )


def _pool_queue(snapshot: Snapshot, pool_id: int) -> list[SessionView]:
    sessions = (snapshot.sessions[key] for key in queue_order(snapshot))
    return [session for session in sessions if session.pool_id == pool_id]


def _victims(job: Job, priority: int, fair_shares: FairShares) -> Iterator[Candidate]:
    """The youngest frames whose room would let the job's waiting frames start."""
    snapshot, rooms = fair_shares.snapshot, fair_shares.rooms
    accounts = UsageTotals(snapshot)
    wanted = {
        demand: millicores // (unit_millicores(demand.shape, rooms) or 1)
        for key, millicores in fair_shares.pending.items()
        if (demand := snapshot.demands[key]).session_id == job.pk
    }
    hosts = {
        shape: {host.id for group in rooms.suitable(shape) for host in group.hosts}
        for shape in {demand.shape for demand in wanted}
    }
    grants = preemptable_for(job.session, priority).order_by("-granted_at", "-pk")
    columns = "pk", "session_id", "demand_id", "unit", "host_id", "granted_at", *Size._fields
    gathered: dict[int, list[Candidate]] = defaultdict(list)
    used: dict[int, Size] = {}
    rows = grants.values_list(*columns)[:MOST_VICTIMS] if wanted else ()
    for pk, session_id, demand_id, unit, host_id, at, *size in rows:
        victim = Candidate(pk, session_id, demand_id, unit, host_id, at.timestamp(), Size(*size))
        host = rooms.hosts.get(victim.host_id)
        if host is None or victim.session_id not in snapshot.sessions:
            continue
        gathered[host.id].append(victim)
        used[host.id] = minus(used.get(host.id, host.used), victim.size)
        for demand in wanted:
            need = need_on(demand.shape, host) if host.id in hosts[demand.shape] else NOTHING
            while (
                wanted[demand]
                and need != NOTHING
                and host.id not in accounts.capped_hosts(demand)
                and not shortage(need, minus(host.size, used[host.id]))
            ):
                wanted[demand] -= 1
                accounts.count_on_host(demand, host.id)
                used[host.id] = plus(used[host.id], need)
                yield from gathered.pop(host.id, ())
        if not any(wanted.values()):
            return
