"""RM state as it is published. The OpenAPI schema is made from these types."""

from typing import Literal, TypedDict


class ShownGrant(TypedDict):
    id: int
    host: str
    cores: float
    memory: int
    initialization_time: float  # Seconds from the grant to its host's acknowledgement.
    purged: bool  # Its host is lost.
    reservation: int | None  # The one that it lies inside.


class Slices(TypedDict):
    total: int
    in_use: int
    available: int
    full: bool
    empty: bool


class ShownSession(TypedDict):
    kind: Literal["job", "session", "reservation"]
    id: int
    name: str
    user: str
    pool: str
    memory_per_process: int
    existing: list[ShownGrant]
    additions: list[ShownGrant]
    removals: list[ShownGrant]
    refused: bool
    reason: str
    purpose: str
    slices: Slices | None


class PoolStanding(TypedDict):
    id: int
    name: str
    share: float
    used_cores: float
    demand: float
    core_hours_lost: float
    over_budget: bool


class State(TypedDict):
    entries: list[ShownSession]
    pools: list[PoolStanding]
