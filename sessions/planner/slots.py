"""Which slots get their demand's next units, and which close so that others can have the room."""

from collections import Counter, defaultdict
from math import ceil

from sessions.planner.accounts import is_due
from sessions.planner.fit import shortage
from sessions.planner.placement import Placement
from sessions.planner.results import NEW_SLOT, Booking
from sessions.planner.slot_turns import out_of_turn
from sessions.planner.views import DemandView, SlotView, Snapshot
from sessions.protocol import SLOTS

QUEUE_SECONDS = 0.15  # The work that a slot holds behind its running unit.
MOST_QUEUED = 100


def unwanted_slots(snapshot: Snapshot) -> list[int]:
    """The slots to close because their demands have nothing to give them."""
    closing = []
    for slot in snapshot.slots:
        demand = snapshot.demands.get(slot.demand_id)
        if slot.closing or (demand and is_due(snapshot, demand)):
            continue
        # A queue is left to run out, unless its demand is being held back.
        held_back = demand and not is_due(snapshot, demand._replace(waiting=1))
        if held_back or not slot.granted:
            closing.append(slot.id)
    return closing


class SlotFeeder:
    """Books units into open slots. Those bookings have no size, since the slots hold the room."""

    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        self._snapshot = snapshot = placement.snapshot
        self.closing = unwanted_slots(snapshot)
        self._slots: list[SlotView] = []
        self._bookings: dict[int, list[Booking]] = defaultdict(list)
        for slot in snapshot.slots:
            if slot.closing or slot.demand_id not in placement.due:
                continue
            if not self._is_fit(slot, snapshot.demands[slot.demand_id]):
                self.closing.append(slot.id)
            elif slot.session_id not in snapshot.busy_sessions:
                self._slots.append(slot)

    def feed_idle(self) -> None:
        """Give each idle slot a unit, or close it. Call before any new room is booked."""
        starved = {slot.id for slot in self._slots if not (slot.granted or self._feed(slot))}
        self._close(starved)

    def finish(self) -> list[Booking]:
        """Returns all the plan's bookings. Call after new room is booked."""
        placement = self._placement
        taken = [self._with_slot(booking) for booking in placement.bookings]
        if not self._slots:
            return taken
        fed = Counter(each[0].demand_id for each in self._bookings.values())
        self._close(out_of_turn(placement, self._slots, fed))
        self._fill_queues()
        return [*taken, *(booking for each in self._bookings.values() for booking in each)]

    def _close(self, slot_ids: set[int]) -> None:
        self.closing += sorted(slot_ids)
        self._slots = [slot for slot in self._slots if slot.id not in slot_ids]
        for slot_id in slot_ids:
            self._bookings.pop(slot_id, None)

    def _is_fit(self, slot: SlotView, demand: DemandView) -> bool:
        """Whether the demand could be given this room afresh, after any edits since."""
        placement, accounts = self._placement, self._placement.accounts
        host = placement.rooms.hosts.get(slot.host_id)
        limits = (self._snapshot.limits[key] for key in demand.limit_ids)
        on_host = self._snapshot.grants_by_host.get(demand.id, {}).get(slot.host_id, 0)
        if (
            host is None
            or SLOTS not in host.capabilities
            or any(accounts.in_use(limit) > limit.maximum for limit in limits)
            or on_host > (demand.max_per_host or on_host)
            or accounts.session_headroom(demand) < 0
        ):
            return False
        if slot.parent_id is None:
            return (
                _has_size(slot, demand, host.size.millicores)
                and accounts.pool_headroom(demand) >= 0
                and not self._snapshot.is_contained(demand)
                and any(placement.rooms.among(demand.shape, [slot.host_id]))
            )
        containers = placement.containers
        return slot.size.memory >= demand.shape.need.memory and any(
            each.grant_id == slot.parent_id and containers.obstacle(demand, each) in (None, "full")
            for each in containers.open_to(demand)
        )

    def _feed(self, slot: SlotView) -> bool:
        placement, demand = self._placement, self._snapshot.demands[slot.demand_id]
        if not placement.left[demand.id]:
            return False
        for variant in placement.avoidance.variants(demand):
            if slot.host_id not in variant.kept_off:
                placement.left[demand.id] -= 1
                place = demand.id, demand.session_id, demand.kind, slot.host_id, slot.parent_id
                unit = placement.avoidance.take(variant)
                self._bookings[slot.id].append(Booking(*place, 0, 0, 0, 0, unit, slot.id))
                return True
        return False

    def _fill_queues(self) -> None:
        """Add a unit at a time to the shortest queues, so that the slots run out together."""
        depths = {
            slot: min(ceil(QUEUE_SECONDS / slot.pace), MOST_QUEUED)
            for slot in self._slots
            if slot.pace and _may_queue(self._snapshot.demands[slot.demand_id])
        }
        for ahead in range(1, max(depths.values(), default=0) + 1):
            depths = {
                slot: depth
                for slot, depth in depths.items()
                if depth >= ahead and (max(slot.granted, 1) > ahead or self._feed(slot))
            }

    def _with_slot(self, booking: Booking) -> Booking:
        demand = self._snapshot.demands[booking.demand_id]
        opens = SLOTS in demand.shape.capabilities or (
            demand.short
            and self._placement.left[demand.id]
            and _may_queue(demand)
            and SLOTS in self._placement.rooms.hosts[booking.host_id].capabilities
        )
        return booking._replace(slot_id=NEW_SLOT) if opens else booking


def _may_queue(demand: DemandView) -> bool:
    """A queued unit counts as running, which must never seem to pass a limit."""
    return not (demand.limit_ids or demand.max_per_host or demand.driver)


def _has_size(slot: SlotView, demand: DemandView, host_millicores: int) -> bool:
    need, size = demand.shape.need, slot.size
    if shortage(need, size):
        return False
    if demand.shape.whole_host:
        return size.millicores == host_millicores
    widest = (demand.max_millicores or size.millicores) if demand.threadable else 0
    most_gpus = max(demand.max_gpus or 0, need.gpus)
    return size.millicores <= max(widest, need.millicores) and size.gpus <= most_gpus
