"""How `layers` and `reservations` plug their work into the ledger, which knows only units."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from sessions.planner.views import ContainerView, Failures, Size
from sessions.protocol import Launch

if TYPE_CHECKING:
    from sessions.models import Grant

T = TypeVar("T")


class Granted(NamedTuple):
    id: int
    uuid: str
    kind: str
    session_id: int
    demand_id: int
    unit: int
    host_id: int
    millicores: int
    memory: int
    gpus: int


class Ended(NamedTuple):
    id: int
    kind: str
    session_id: int
    demand_id: int
    unit: int
    host_id: int
    memory: int
    cause: str
    peak_memory: int | None
    back_off: float | None
    seconds: float  # How long it held its room.
    millicores: int
    parent_id: int | None
    gpus: int
    gpu_memory: int
    slot_id: int | None = None  # If set, the slot keeps the room.

    @property
    def size(self) -> Size:
        return Size(self.millicores, self.memory, self.gpus, self.gpu_memory)


class Started(NamedTuple):
    """What a grant's process was started with, before its host's paths and variables."""

    command: list[str] | str
    workdir: str
    env: dict[str, str]


class QueueHead(NamedTuple):
    """Where a demand's next unit stands, so that demands which tie can be interleaved."""

    position: int
    stride: int


class Remark(NamedTuple):
    """What RM state says of a session beyond its grants."""

    reason: str = ""
    refused: bool = False
    purpose: str = ""
    slices: Mapping[str, int | bool] | None = None


class Provider:
    """Owns the units of one kind of demand, and keeps `Demand.waiting` true.

    Each call covers a set in a fixed number of statements. `next_units`, `granted` and `ended`
    are called with the sessions concerned locked.
    """

    kind: str
    launches_at_once = True

    def catch_up(self) -> None:
        """Do the provider's own work for this cycle, just before the snapshot."""

    def sweep(self, now: datetime) -> None:
        """Do what time alone can call for. About once a second; it may wait for no lock."""

    def containers(self, *, lock: bool = False) -> list[ContainerView]:
        """The grants that others may be booked into. With `lock`, the cycle is about to."""
        return []

    def queue_heads(self, demand_ids: Sequence[int]) -> dict[int, QueueHead]:
        return {}

    def failures(self, demand_ids: Sequence[int]) -> dict[int, Failures]:
        """Asked only about demands that have `shunned_hosts`."""
        return {}

    def next_units(self, counts: Mapping[int, int]) -> dict[int, list[int]]:
        """For each demand, that many of its waiting units in order, less those in `failures`."""
        raise NotImplementedError

    def granted(self, grants: Sequence[Granted]) -> None:
        raise NotImplementedError

    def ended(self, grants: Sequence[Ended]) -> None:
        raise NotImplementedError

    def recalled(self, grants: Sequence[Ended]) -> None:
        """After `ended`: these were given back unstarted, and are about to be erased."""

    def exhausted(self, demand_ids: Sequence[int]) -> list[int]:
        """Those of these demands that will offer no more units, unless something is retried."""
        return []

    def held_back(self, demand_ids: Sequence[int]) -> list[int]:
        """Those of these demands that offer nothing because they must start nothing for now."""
        return []

    def launches(self, grants: Sequence[Granted]) -> list[Launch]:
        """What the agents must run for these grants. Called outside the cycle, without locks."""
        return []

    def started_with(self, grants: Sequence["Grant"]) -> dict[int, Started]:
        """By id, for those that have a process."""
        return {}

    def unfinished(self, units: Collection[int]) -> set[int]:
        """Those of these units that may yet be booked again."""
        return set()

    def forgive_host(self, host_id: int) -> None:
        """Forget what a host has failed. Called by an action that holds no lock yet."""

    def limit_renamed(self, old: str, new: str) -> None:
        """Follow it wherever a limit is kept by name."""

    def settings_naming_limit(self, name: str) -> list[str]:
        """The stored settings, in words, that give this limit to work which is yet to come."""
        return []

    def unfenced(self, session_ids: Collection[int]) -> set[int]:
        """Those of these sessions whose owners let a unit run twice at once."""
        return set()

    def may_adopt(self, unit: int, grant_id: int) -> bool:
        """Whether a unit still waits, untouched since its grant was lost with its host."""
        return False

    def flag_overlap(self, unit: int, grant_id: int) -> bool:
        """A lost grant's process lived on. True if that is news, and the unit was booked again."""
        return False

    def why_closed(self, session_id: int) -> str:
        """What is wrong with sending work into this session's containers, if anything."""
        return ""

    def describe(self, demand_id: int, unit: int) -> str:
        return f"{self.kind} {demand_id}"

    def remarks(self, refused_since: datetime) -> dict[int, Remark]:
        """By session: for those that are open, and those that were refused since that time."""
        return {}

    def check(self) -> Iterable[str]:
        """Recompute what the provider stores, and describe each difference."""
        return ()

    def check_storage(self) -> Iterable[str]:
        """Like `check`, for what is kept outside the database, and so outside any snapshot."""
        return ()


registry: dict[str, Provider] = {}


def register(provider: Provider) -> None:
    registry[provider.kind] = provider


def by_provider(items: Iterable[T], kind: Callable[[T], str]) -> Iterator[tuple[Provider, list[T]]]:
    groups: dict[str, list[T]] = defaultdict(list)
    for item in items:
        groups[kind(item)].append(item)
    return ((registry[name], group) for name, group in groups.items())


def started_with(grants: Iterable["Grant"]) -> dict[int, Started]:
    """Select each grant's demand with it."""
    groups = by_provider(grants, lambda grant: grant.demand.kind)
    return {
        key: one for provider, some in groups for key, one in provider.started_with(some).items()
    }


def describe_unit(kind: str, demand_id: int, unit: int) -> str:
    return registry[kind].describe(demand_id, unit)
