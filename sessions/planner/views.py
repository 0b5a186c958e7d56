"""What the planner reads. Times are seconds since the epoch, on the database's clock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, NamedTuple


class Size(NamedTuple):
    millicores: int = 0
    memory: int = 0
    gpus: int = 0
    gpu_memory: int = 0


class HostView(NamedTuple):
    """Names and tags are case-folded, here and in `Shape`."""

    id: int
    name: str
    size: Size
    used: Size = Size()
    tags: frozenset[str] = frozenset()
    rack: str = ""
    closed: str = ""  # Its status, if it takes no work: see `sessions/hosts/status.py`.
    trouble: str = ""  # What is wrong with the host, in its agent's words.
    admins_only: str = ""  # If it cannot confine frames: the cure, in its agent's words.
    shell: str = "sh"
    capabilities: frozenset[str] = frozenset()
    cached: frozenset[str] = frozenset()  # The `landmarks` that it holds.


class Shape(NamedTuple):
    """What a unit asks of a host. Demands of one shape share every answer about hosts."""

    need: Size
    tags: frozenset[frozenset[str]] = frozenset()  # A host must have one tag from each set.
    excluded_hosts: frozenset[str] = frozenset()
    named_host: str = ""
    whole_host: bool = False
    lent: bool = False  # A render partition: it may use a host that its owner has closed.
    confined: bool = False  # The work is not an admin's, so its host must confine it.
    short_lived_hosts: frozenset[str] = frozenset()  # Their time limit would cut a unit short.
    excluded_tags: frozenset[str] = frozenset()  # A host must have none of them.
    shell: str = ""  # The shell that a text command needs. A list runs on any host.
    capabilities: frozenset[str] = frozenset()
    beside_drivers: bool = False  # With `whole_host`: jobs' drivers may keep their memory there.

    @classmethod
    def of(cls, need: Size, tags: Sequence[str], **more: Any) -> "Shape":
        """With `tags` as people write them: ``["linux", "gpu|bigmem", "!desk"]``."""
        wanted = [tag for tag in tags if not tag.startswith("!")]
        excluded = frozenset(tag[1:].casefold() for tag in tags if tag.startswith("!"))
        return cls(need, tag_clauses(wanted), excluded_tags=excluded, **more)


class DemandView(NamedTuple):
    id: int
    session_id: int
    shape: Shape
    waiting: int
    kind: str = "layer"
    granted: int = 0
    used_millicores: int = 0
    threadable: bool = False
    max_millicores: int | None = None
    max_gpus: int | None = None
    limit_ids: tuple[int, ...] = ()
    preferred_hosts: tuple[str, ...] = ()
    dispatch_order: int = 0
    start_after: float | None = None
    resource_type: str = ""
    driver: bool = False  # Runs only in a slice of one of the farm's driver reservations.
    shunned_hosts: frozenset[str] = frozenset()  # Hosts that have failed it are tried last.
    kept_off: frozenset[int] = frozenset()  # Hosts' ids, set for some units by `HostAvoidance`.
    max_per_host: int | None = None
    short: bool = False  # Its last grants ran so briefly that the next are worth queueing.
    landmarks: frozenset[str] = frozenset()  # A sample of its job's inputs: see `caches.py`.


class Failures(NamedTuple):
    """Where a demand's units have failed. Hosts are given by id."""

    retries: int  # How many of its waiting units have failed before.
    first_retries: Sequence[tuple[int, frozenset[int]]]  # Each unit, and the hosts that failed it.
    resting: frozenset[int] = frozenset()  # Hosts that have just failed several units in a row.


class SessionView(NamedTuple):
    id: int
    pool_id: int
    name: str = ""
    kind: str = "job"
    priority: int = 50
    started_at: float = 0
    deadline: float | None = None
    no_preempt: bool = False
    paused: bool = False
    ended: bool = False
    max_millicores: int | None = None
    inside: int | None = None  # The session of the reservation that holds all its grants.
    inside_over: bool = False


class PoolView(NamedTuple):
    id: int
    name: str
    weight: float = 1
    min_millicores: int = 0
    max_millicores: int | None = None
    priority: int = 0
    mode: str = "fifo"
    preemptable: bool = True
    has_budget: bool = False
    over_budget: bool = False  # It gets only room that no other pool wants.

    @property
    def guaranteed_millicores(self) -> int:
        return 0 if self.over_budget else self.min_millicores

    @property
    def level(self) -> float:
        """Its priority. Pools that are over budget share one, below all others."""
        return -inf if self.over_budget else self.priority


class LimitView(NamedTuple):
    id: int
    name: str
    maximum: int
    per_host: bool = False
    grants: int = 0
    seats: Mapping[int, int] = {}  # By host. Read only for a limit counted per host.


class ContainerView(NamedTuple):
    """An assigned reservation's grant, which holds other grants."""

    grant_id: int
    session_id: int
    host_id: int
    size: Size
    used: Size = Size()
    slice: Size | None = None  # If set, every grant inside takes exactly this.
    for_drivers: bool = False
    # A render partition serves one session, or one demand of it, with frames of a fixed width.
    serves_session: int | None = None
    serves_demand: int | None = None
    thread_millicores: int | None = None


class SlotView(NamedTuple):
    """A slot that awaits a decision: it has no grant, or its grants are short."""

    id: int
    demand_id: int
    session_id: int
    host_id: int
    parent_id: int | None
    granted: int
    pace: float | None  # Seconds a grant, if they are short.
    start_seconds: float
    opened_at: float
    closing: bool
    size: Size

    @property
    def slot_id(self) -> None:
        """None, so that `apply` treats a slot as a grant that holds its own room."""


class Removal(NamedTuple):
    """A grant directly on a host that was told to stop, and still holds its room."""

    session_id: int
    host_id: int
    size: Size
    preempted: bool = False


class Policy(NamedTuple):
    """Waits, in seconds."""

    preempt_minimum_after: float = 180
    preempt_share_after: float = 300
    preempt_interval: float = 60
    node_wait: float = 0
    rack_wait: float = 0
    hold_after: float = 60


@dataclass(frozen=True, eq=False)
class Snapshot:
    now: float
    hosts: Sequence[HostView] = ()
    pools: Mapping[int, PoolView] = field(default_factory=dict)
    sessions: Mapping[int, SessionView] = field(default_factory=dict)
    demands: Mapping[int, DemandView] = field(default_factory=dict)
    limits: Mapping[int, LimitView] = field(default_factory=dict)
    containers: Sequence[ContainerView] = ()
    removals: Sequence[Removal] = ()
    slots: Sequence[SlotView] = ()  # Only the leader reads them.
    # By demand: the position of its next unit, and the step to the one after.
    queue_heads: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    failures: Mapping[int, Failures] = field(default_factory=dict)  # By demand.
    # By waiting demand that has a `max_per_host`: its live grants on each host.
    grants_by_host: Mapping[int, Mapping[int, int]] = field(default_factory=dict)
    busy_sessions: frozenset[int] = frozenset()  # Locked by someone else: not to be booked.
    policy: Policy = field(default_factory=Policy)
    indexes: dict[type, Any] = field(default_factory=dict, init=False, repr=False)  # See `Index`.

    @cached_property
    def hosts_by_id(self) -> Mapping[int, HostView]:
        return {host.id: host for host in self.hosts}

    @cached_property
    def session_demands(self) -> Mapping[int, frozenset[int]]:
        found = defaultdict(list)
        for demand in self.demands.values():
            found[demand.session_id].append(demand.id)
        return {key: frozenset(ids) for key, ids in found.items()}

    def pool_of(self, demand: DemandView) -> PoolView:
        return self.pools[self.sessions[demand.session_id].pool_id]

    def is_contained(self, demand: DemandView) -> bool:
        """Whether it runs only inside reservations."""
        return demand.driver or self.sessions[demand.session_id].inside is not None


class Candidate(NamedTuple):
    """A live grant that preemption may consider."""

    grant_id: int
    session_id: int
    demand_id: int
    unit: int
    host_id: int
    granted_at: float
    size: Size


def tag_clauses(entries: Sequence[str]) -> frozenset[frozenset[str]]:
    """Read ``["linux", "gpu|bigmem"]`` as `Shape.tags`."""
    return frozenset(
        frozenset(tag.strip().casefold() for tag in entry.split("|")) for entry in entries
    )
