"""How many hosts the waiting work could use. Pure, like the planner whose checks it shares."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sessions.planner.accounts import UsageTotals, due_demands
from sessions.planner.fit import grant_size, minus, mismatch, need_on, shortage
from sessions.planner.order import take_turns
from sessions.planner.planning import plan
from sessions.planner.results import Clocks
from sessions.planner.views import DemandView, HostView, Size, Snapshot


class Supply(NamedTuple):
    """What one shape has on its way, and could add."""

    shape_id: int
    sample: HostView
    wait_time: float
    pending: Sequence[int]  # Agents, the nearest to joining first.
    may_start: int
    has_setback: bool


class Needs(NamedTuple):
    starts: Mapping[int, int]  # By shape.
    unneeded: set[int]  # Pending agents that no work would use.
    unmet_since: Mapping[int, float]  # By demand, for the next call.


@dataclass
class _Prospect:
    """A host that has not joined yet."""

    host: HostView
    free: Size
    agent_id: int | None = None
    is_used: bool = False


def find_needs(
    snapshot: Snapshot, supplies: Sequence[Supply], unmet_since: Mapping[int, float]
) -> Needs:
    """Books the farm's own free room first, then fills one prospective host after another."""
    planned = plan(snapshot, Clocks(), only_refill=True)
    if planned.more:  # The scheduler is behind, so what would be left over is not known.
        return Needs({}, set(), unmet_since)
    packing = _Packing(snapshot, supplies)
    for booking in planned.bookings:
        demand = snapshot.demands[booking.demand_id]
        packing.charge(demand, booking.host_id, booking.millicores, booking.parent_id is None)
    unmet = [demand for demand in due_demands(snapshot) if packing.is_bookable(demand)]
    since = {demand.id: unmet_since.get(demand.id, snapshot.now) for demand in unmet}
    take_turns(packing.accounts, unmet, lambda d: packing.serve(d, snapshot.now - since[d.id]))
    unneeded = {one.agent_id for one in packing.prospects if one.agent_id and not one.is_used}
    return Needs(dict(packing.starts), unneeded, since)


def _preference(supply: Supply) -> tuple[bool, int, Size]:
    """The smallest shape that works, leaving GPUs to the work that needs them."""
    return supply.has_setback, supply.sample.size.gpus, supply.sample.size


class _Packing:
    def __init__(self, snapshot: Snapshot, supplies: Sequence[Supply]) -> None:
        self.accounts = UsageTotals(snapshot)
        self.starts: Counter[int] = Counter()
        self.prospects: list[_Prospect] = []
        self._supplies = sorted(supplies, key=_preference)
        self._booked: Counter[int] = Counter()
        self._passed: Counter[int] = Counter()  # By demand: prospects that it cannot use.
        for supply in self._supplies:
            for agent_id in supply.pending:
                self._add(supply, agent_id)

    def charge(self, demand: DemandView, host_id: int, millicores: int, shared: bool) -> None:
        self._booked[demand.id] += 1
        self.accounts.charge(demand, host_id, millicores, shared=shared)

    def is_bookable(self, demand: DemandView) -> bool:
        """Whether only the want of a host keeps its next unit waiting."""
        accounts = self.accounts
        return (
            self._booked[demand.id] < demand.waiting
            and not accounts.is_contained(demand)
            and not accounts.snapshot.pool_of(demand).over_budget
            and not accounts.full_limits(demand)
            and accounts.headroom(demand) >= demand.shape.need.millicores
        )

    def serve(self, demand: DemandView, waited: float) -> bool:
        prospect = self.is_bookable(demand) and (self._find(demand) or self._start(demand, waited))
        if not prospect:
            return False
        headroom = self.accounts.headroom(demand)
        size = grant_size(demand, prospect.host.size, prospect.free, headroom)
        prospect.free, prospect.is_used = minus(prospect.free, size), True
        self.charge(demand, prospect.host.id, size.millicores, True)
        return True

    def _fits(self, demand: DemandView, host: HostView, free: Size) -> bool:
        need = need_on(demand.shape, host)
        if shortage(need, free) or mismatch(demand.shape, host):
            return False
        if host.id in self.accounts.capped_hosts(demand):
            return False
        seated = self.accounts.seated_hosts(demand)
        has_seat = seated is None or host.id in seated
        return has_seat and need.millicores <= self.accounts.headroom(demand)

    def _find(self, demand: DemandView) -> _Prospect | None:
        while (index := self._passed[demand.id]) < len(self.prospects):
            prospect = self.prospects[index]
            if self._fits(demand, prospect.host, prospect.free):
                return prospect
            self._passed[demand.id] += 1
        return None

    def _start(self, demand: DemandView, waited: float) -> _Prospect | None:
        for supply in self._supplies:
            is_open = self.starts[supply.shape_id] < supply.may_start
            is_due = waited >= supply.wait_time
            if is_open and is_due and self._fits(demand, supply.sample, supply.sample.size):
                self.starts[supply.shape_id] += 1
                return self._add(supply, None)
        return None

    def _add(self, supply: Supply, agent_id: int | None) -> _Prospect:
        host = supply.sample._replace(id=-1 - len(self.prospects))  # No real host's id.
        self.prospects.append(_Prospect(host, host.size, agent_id))
        return self.prospects[-1]
