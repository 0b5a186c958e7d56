"""One reading of the farm: all that a forecast needs. Times are seconds since the epoch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from layers.history.values import LikeSource
from sessions.planner.views import ContainerView, Size, Snapshot


class Pace(NamedTuple):
    """How long the frames that a layer has left will take."""

    seconds: float  # The mean for one frame, from its grant to its end, at a speed of 1.
    spread: float = 0  # The standard deviation of the logarithm of a chunk's time.
    doubt: float = 0  # The standard deviation of the logarithm of `seconds`.
    drift: float = 0  # The last frame takes this part more than `seconds`, the next as much less.
    start_seconds: float = 0  # What a warm slot adds to its first frame.
    retries: float = 0  # For each chunk, counted as failures that come half-way.
    stragglers: float = 0  # The part of chunks that take `straggle` times as long as the rest.
    straggle: float = 1
    lean: int = 0  # 1 takes its running chunks to be among the slow ones, and -1 among the quick.
    gap: float = 0  # From a chunk's end to the next grant in its room.
    millicores: float = 0  # If set, `seconds` holds for this many; more are quicker.
    borrowed_from: LikeSource | None = None  # The like past work that it rests on alone.
    overdue: bool = False  # A running frame is so unlike the others that they say little of it.


class HostKind(NamedTuple):
    """Hosts of one size were mostly bought together, and run at one speed."""

    millicores: int
    gigabytes: int
    gpus: int

    @classmethod
    def of(cls, size: Size) -> "HostKind":
        return cls(size.millicores, round(size.memory / 2**30), size.gpus)


class Wait(NamedTuple):
    """An unmet dependency of a layer, on another layer or else on a whole job.

    With `last`, it lets its chunks go one by one: the first once `first` of the target's
    unfinished chunks are done, and the last once `last` are. Without, it waits for all of them.
    """

    job_id: int
    layer_id: int | None
    when: str = "done"
    chunks: int | None = None  # How many it holds back. None is the whole layer.
    first: int = 0
    last: int | None = None


class LayerLeft(NamedTuple):
    """An unfinished layer. It shares its id with its demand in the snapshot."""

    id: int
    job_id: int
    name: str
    chunks: int  # Those that have yet to start, whether or not they are free to.
    frames: int  # In those chunks.
    chunk: int = 1
    position: int = 0  # Of the next, in its dispatch order.
    pace: Pace | None = None  # None if nothing says how long a frame takes.
    waits: Sequence[Wait] = ()
    dead: int = 0
    paused: bool = False
    unapproved: bool = False
    standby: bool = False  # It runs only after a failure.


class LiveGrant(NamedTuple):
    id: int
    demand_id: int
    host_id: int
    size: Size
    granted_at: float
    parent_id: int | None = None
    frames: int = 1
    opens_slot: bool = False


class Reserved(NamedTuple):
    """A reservation that has its room, or waits for it."""

    container: ContainerView  # While it waits, its grant, host and size are not known.
    slice_memory: int | None = None
    duration: float | None = None
    expires_at: float | None = None


class HostHours(NamedTuple):
    working_hours: str = ""
    drain_by: float | None = None


class Boost(NamedTuple):
    until: float
    priority_after: int


class Budget(NamedTuple):
    core_hours: float | None = None
    period: str = "month"


class Period(NamedTuple):
    """The day, the week or the month."""

    used: Mapping[int, float]  # By pool: core-hours in the present one.
    ends: Sequence[float]  # Of the present one, and of a year of those after it.


@dataclass(frozen=True)
class Farm:
    """The forecast's input. Its snapshot also holds the layers that cannot start yet."""

    snapshot: Snapshot
    layers: Mapping[int, LayerLeft] = field(default_factory=dict)
    grants: Sequence[LiveGrant] = ()  # Without those that are being stopped.
    reservations: Mapping[int, Reserved] = field(default_factory=dict)  # By demand.
    hours: Mapping[int, HostHours] = field(default_factory=dict)  # By host.
    boosts: Mapping[int, Boost] = field(default_factory=dict)  # By job.
    # By limit that keeps seats for use elsewhere: its maximum, and those seats.
    held_back: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    budgets: Mapping[int, Budget] = field(default_factory=dict)  # By pool.
    periods: Mapping[str, Period] = field(default_factory=dict)
    speeds: Mapping[HostKind, float] = field(default_factory=dict)  # Any other kind's is 1.
