"""The cycle's part in slots: reading those that await a decision, and hearing that they closed."""

from collections.abc import Mapping, Sequence

import orjson

from sessions import ledger
from sessions.events import record_events
from sessions.models import Event, Slot
from sessions.planner.results import Booking
from sessions.planner.views import Size, SlotView, Snapshot
from sessions.protocol import SLOTS
from sessions.providers import by_provider


def unsettled_slots() -> list[SlotView]:
    [rows] = ledger.slots_sql.unsettled.column(str)
    return [SlotView._make((*row[:-4], Size(*row[-4:]))) for row in orjson.loads(rows)]


def close_after_last_units(snapshot: Snapshot, bookings: Sequence[Booking]) -> None:
    """Close slots as their last frame is booked, so that the teardown runs as part of it."""
    left: dict[int, int] = {}
    for booking in bookings:
        if booking.slot_id is not None:
            demand = snapshot.demands[booking.demand_id]
            if SLOTS in demand.shape.capabilities:
                left[demand.id] = left.get(demand.id, demand.waiting) - 1
    spent = [snapshot.demands[key] for key, units in left.items() if not units]
    for provider, demands in by_provider(spent, lambda demand: demand.kind):
        ledger.close_slots_after_last(provider.exhausted([demand.id for demand in demands]))


def recall_held_queues(snapshot: Snapshot) -> None:
    """Close paused layers' queues. The planner cannot tell those from layers that have run out."""
    queues = [slot for slot in snapshot.slots if slot.granted > 1 and not slot.closing]
    demands = filter(None, map(snapshot.demands.get, {slot.demand_id for slot in queues}))
    idle = [demand for demand in demands if not demand.waiting]
    for provider, own in by_provider(idle, lambda demand: demand.kind):
        held = provider.held_back([demand.id for demand in own])
        ledger.close_slots([slot.id for slot in queues if slot.demand_id in held])


def slots_closed(diagnostics: Mapping[int, str]) -> None:
    """Confirm that slots have closed. `diagnostics` says why each teardown failed, or is empty."""
    confirmed = ledger.confirm_slots_closed(diagnostics)
    if failed := [key for key in confirmed if diagnostics[key]]:
        record_events(
            [
                Event(
                    kind="teardown_failed",
                    message=f"After a slot's last frame on {slot.host}: {diagnostics[slot.pk]}",
                    host_id=slot.host_id,
                    session_id=slot.session_id,
                )
                for slot in Slot.objects.filter(pk__in=failed).select_related("host")
            ]
        )
