"""What the planner answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from sessions.planner.views import Size

NEW_SLOT = 0


class Booking(NamedTuple):
    demand_id: int
    session_id: int
    kind: str
    host_id: int
    parent_id: int | None
    millicores: int
    memory: int
    gpus: int
    gpu_memory: int
    unit: int | None = None  # A retry's unit, or None for whichever is next.
    slot_id: int | None = None  # The slot whose room it uses, or `NEW_SLOT` if it opens one.

    @property
    def size(self) -> Size:
        return Size(self.millicores, self.memory, self.gpus, self.gpu_memory)


class Claim(NamedTuple):
    """A starved pool's right to cores, and the sessions that hold more than their share."""

    pool_id: int
    millicores: int
    donor_ids: tuple[int, ...]


class Revocation(NamedTuple):
    grant_id: int
    session_id: int
    millicores: int
    for_pool: str  # The name of the starved pool.


class Starvation(NamedTuple):
    """The clocks of a pool that is below its share."""

    below_minimum_since: float | None = None
    below_share_since: float | None = None
    owed_millicores: int = 0  # After a claim, the pool goes first until it uses this much.


class Locality(NamedTuple):
    """How far from its preferred hosts a session may go, and since when it has missed."""

    level: int = 0
    missed_since: float | None = None


@dataclass(frozen=True)
class Clocks:
    """The planner's memory between cycles. Losing it only restarts the waits."""

    starvation: Mapping[int, Starvation] = field(default_factory=dict)  # By pool.
    claimed_at: Mapping[int, float] = field(default_factory=dict)  # By pool.
    locality: Mapping[tuple[int, str], Locality] = field(default_factory=dict)  # By session, type.
    unfit_since: Mapping[int, float] = field(default_factory=dict)  # By demand.
    holds: Sequence[tuple[int, int]] = ()  # A demand, and a host that is emptying for it.


class Plan(NamedTuple):
    bookings: list[Booking]
    clocks: Clocks
    claims: list[Claim]
    more: bool = False  # It stopped at the cap on bookings: plan again at once.
    closing: Sequence[int] = ()  # The ids of the slots to close.


class PoolShare(NamedTuple):
    """A pool's fair share, use and demand, in millicores."""

    share: Fraction
    use: int
    demand: int
