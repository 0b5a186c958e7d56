"""Whether it is still a slot's turn: the plan is tried again as if the slot's room were free."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile
from math import inf

from sessions.planner.backlog import Backlog
from sessions.planner.fit import minus, shortage
from sessions.planner.moves import apply
from sessions.planner.placement import Placement
from sessions.planner.results import Clocks
from sessions.planner.rooms import Room
from sessions.planner.views import DemandView, PoolView, SessionView, SlotView

# Against work that is no more urgent, a slot keeps its room for this many times what its start
# cost. So demands that take turns spend at most a fifth of the time on starting.
SLACK = 5
LEAST_SLACK_SECONDS = 0.2


def out_of_turn(
    placement: Placement, slots: Sequence[SlotView], fed: Mapping[int, int]
) -> set[int]:
    """The ids of the given slots whose room another demand should have.

    `placement` has used up the free room, and has `fed` some of each demand's units to its slots.
    """
    snapshot = placement.snapshot
    booked = Counter(booking.demand_id for booking in placement.bookings)

    def wants_room(rival: DemandView) -> bool:
        return rival.waiting > booked[rival.id] + fed.get(rival.id, 0) and bool(
            placement.rooms.suitable(rival.shape) or placement.containers.open_to(rival)
        )

    @cache
    def has_rival(demand_id: int, only_urgent: bool) -> bool:
        demand = snapshot.demands[demand_id]
        others = _more_urgent(placement, demand) if only_urgent else placement.due.values()
        return any(other.id != demand_id and wants_room(other) for other in others)

    contested: list[SlotView] = []
    spared: list[SlotView] = []
    for slot in slots:
        slack = max(SLACK * slot.start_seconds, LEAST_SLACK_SECONDS)
        is_contested = has_rival(slot.demand_id, snapshot.now - slot.opened_at < slack)
        (contested if is_contested else spared).append(slot)
    return _Trial(placement, contested, spared).losers() if contested else set()


def _more_urgent(placement: Placement, demand: DemandView) -> Iterator[DemandView]:
    """The demands that outrank this one by a setting, and not just by the balance of shares."""
    snapshot = placement.snapshot
    session = snapshot.sessions[demand.session_id]
    own_pool = snapshot.pools[session.pool_id]
    mates = placement.due_of(session.id)
    yield from (mate for mate in mates if mate.dispatch_order < demand.dispatch_order)
    ours = _urgency(session, own_pool)
    for pool_id, turns in placement.backlog.turns.items():
        pool = snapshot.pools[pool_id]
        sessions: Iterator[SessionView] = (snapshot.sessions[rank[-1]] for rank in turns)
        promised = max(pool.guaranteed_millicores, placement.owed.get(pool_id, 0))
        if pool is own_pool:
            sessions = takewhile(lambda other: _urgency(other, own_pool) > ours, sessions)
        elif pool.level <= own_pool.level and placement.accounts.pool_use[pool_id] >= promised:
            continue
        for other in sessions:
            yield from placement.due_of(other.id)


def _urgency(session: SessionView, pool: PoolView) -> tuple[int, float]:
    deadline = session.deadline if pool.mode == "deadline" else None
    return session.priority, -inf if deadline is None else -deadline


class _Trial(Placement):
    """A plan with the slots' room freed. A demand tries its own slots, closing ones, then any."""

    def __init__(
        self, real: Placement, slots: Sequence[SlotView], spared: Sequence[SlotView]
    ) -> None:
        closing = [slot for slot in real.snapshot.slots if slot.closing and not slot.granted]
        snapshot = apply(real.snapshot, real.bookings, [*slots, *closing])
        clocks = Clocks(locality=real.locality.timers, unfit_since=real.holds.unfit_since)
        super().__init__(snapshot, clocks, Backlog.of(snapshot).due(snapshot.now))
        self.owed = real.owed
        for slot in spared:
            self.left[slot.demand_id] -= not slot.granted
        self._closing_hosts = {slot.host_id for slot in closing}
        self._unclaimed: dict[int, list[SlotView]] = defaultdict(list)
        for slot in reversed(slots):
            self._unclaimed[slot.demand_id].append(slot)
        self._claim: SlotView | None = None

    def losers(self) -> set[int]:
        self.fill_containers()
        won_inside = Counter((each.demand_id, each.parent_id) for each in self.bookings)
        self.keep_whole_hosts()
        self.fill_hosts(only_refill=True)
        losers = set()
        for slot in (slot for slots in self._unclaimed.values() for slot in reversed(slots)):
            if won_inside[slot.demand_id, slot.parent_id]:
                won_inside[slot.demand_id, slot.parent_id] -= 1
            elif not self._take_back(slot):
                losers.add(slot.id)
        return losers

    def _take_back(self, slot: SlotView) -> bool:
        """Whether the others have left a slot all that it had."""
        demand, accounts = self.snapshot.demands[slot.demand_id], self.accounts
        if accounts.full_limits(demand) or accounts.session_headroom(demand) < slot.size.millicores:
            return False
        if slot.parent_id is not None:
            free = self.containers.free
            if shortage(slot.size, free[slot.parent_id]):
                return False
            free[slot.parent_id] = minus(free[slot.parent_id], slot.size)
        elif self._is_free(slot, demand):
            self.rooms.room(slot.host_id).take(slot.size)
        else:
            return False
        accounts.charge(demand, slot.host_id, slot.size.millicores, shared=slot.parent_id is None)
        return True

    def _is_free(self, slot: SlotView, demand: DemandView) -> bool:
        seated = self.accounts.seated_hosts(demand)
        return (
            slot.parent_id is None
            and not shortage(slot.size, self.rooms.room(slot.host_id).free)
            and slot.size.millicores <= self.accounts.headroom(demand)
            and (seated is None or slot.host_id in seated)
        )

    def _choose(self, demand: DemandView, is_owed: bool) -> Room | None:
        own = reversed(self._unclaimed.get(demand.id, ()))
        self._claim = next((slot for slot in own if self._is_free(slot, demand)), None)
        if self._claim:
            return self.rooms.room(self._claim.host_id)
        return self._find(demand, self._closing_hosts) or super()._choose(demand, is_owed)

    def _book_on(self, demand: DemandView, room: Room) -> None:
        slot, self._claim = self._claim, None
        if slot is None or slot.demand_id != demand.id:
            super()._book_on(demand, room)
            return
        self._unclaimed[demand.id].remove(slot)
        room.take(slot.size)
        self._book(demand, slot.host_id, None, slot.size)
