"""The planner: a snapshot in, decisions out. It reads no database, clock or random source."""

from sessions.planner.explanations import explain, queue_order
from sessions.planner.placement import plan
from sessions.planner.preemption import choose_victims
from sessions.planner.results import (
    Booking,
    Claim,
    Clocks,
    Explanation,
    Plan,
    PoolShare,
    Reason,
    Revocation,
)
from sessions.planner.shares import pool_shares
from sessions.planner.views import Snapshot

__all__ = [
    "Booking",
    "Claim",
    "Clocks",
    "Explanation",
    "Plan",
    "PoolShare",
    "Reason",
    "Revocation",
    "Snapshot",
    "choose_victims",
    "explain",
    "plan",
    "pool_shares",
    "queue_order",
]
