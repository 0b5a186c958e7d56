"""One cycle's plan."""

from collections.abc import Callable

from sessions.planner.backlog import Backlog
from sessions.planner.placement import Placement
from sessions.planner.results import Claim, Clocks, Plan
from sessions.planner.slots import SlotFeeder, unwanted_slots
from sessions.planner.starvation import watch_starvation
from sessions.planner.views import Snapshot


def plan(
    snapshot: Snapshot,
    clocks: Clocks,
    *,
    only_refill: bool = False,
    placing: Callable[..., Placement] = Placement,
) -> Plan:
    """Decide what to book. `only_refill` stops once nothing fits, and seeks no starved pool.

    The forecast of a large farm gives its own `placing`, which books many units at a time.
    """
    due = Backlog.of(snapshot).due(snapshot.now)
    if not due:
        return Plan(
            [], Clocks(claimed_at=clocks.claimed_at), [], closing=tuple(unwanted_slots(snapshot))
        )
    placement = placing(snapshot, clocks, due)
    slots = SlotFeeder(placement)
    slots.feed_idle()
    placement.fill_containers()
    placement.keep_whole_hosts()
    placement.fill_held_hosts(clocks.holds)
    placement.fill_hosts(only_refill)
    bookings = slots.finish()
    more = placement.is_full()
    starvation, claimed_at = clocks.starvation, clocks.claimed_at
    claims: list[Claim] = []
    if not (more or only_refill):
        starvation, claimed_at, claims = watch_starvation(
            snapshot, clocks, placement.rooms, placement.bookings
        )
    holds = placement.holds
    clocks = Clocks(
        starvation, claimed_at, placement.locality.timers, holds.unfit_since, tuple(holds.held)
    )
    return Plan(bookings, clocks, claims, more, tuple(slots.closing))
