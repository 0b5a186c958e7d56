"""Why free room goes unused, worked out without the scheduler's clocks.

Work that has room and still waits was passed over by the last cycle, so the timers that can keep
it out are taken to have run their course.
"""

from math import floor

from sessions.planner.accounts import due_demands
from sessions.planner.placement import Placement
from sessions.planner.results import Clocks, Starvation
from sessions.planner.shares import pool_shares
from sessions.planner.views import Snapshot


def rehearse(snapshot: Snapshot) -> Placement:
    demands = due_demands(snapshot)
    ripe = snapshot.now - snapshot.policy.hold_after
    shares = pool_shares(snapshot) if snapshot.removals else {}
    clocks = Clocks(
        starvation={key: Starvation(owed_millicores=floor(p.share)) for key, p in shares.items()},
        unfit_since={demand.id: ripe for demand in demands},
    )
    placement = Placement(snapshot, clocks, demands)
    placement.fill_containers()
    placement.keep_whole_hosts()
    placement.fill_hosts()
    return placement
