"""The ledger's tables. Cores are stored as millicores, memory as bytes, durations as seconds."""

from sessions.access.receipts import Receipt
from sessions.models.accounts import (
    FormerLabels,
    FormerName,
    RemovedGrant,
    UncountedGrant,
    UsageDay,
)
from sessions.models.causes import Cause
from sessions.models.demands import Demand, Limit, Pool, Session
from sessions.models.drivers import DriverEvent, DriverRequest, DriverSession, RequestCounters
from sessions.models.events import Event, Service
from sessions.models.grants import Grant, LogChunk, Report, Seat
from sessions.models.hosts import Host, Presence
from sessions.models.paths import PathMapping
from sessions.models.slots import Slot
from sessions.models.tallies import Tally
from sessions.models.thumbnails import Finding, Thumbnail
from sessions.models.usage import UsageSample

__all__ = [
    "Cause",
    "Demand",
    "DriverEvent",
    "DriverRequest",
    "DriverSession",
    "Event",
    "Finding",
    "FormerLabels",
    "FormerName",
    "Grant",
    "Host",
    "Limit",
    "LogChunk",
    "PathMapping",
    "Pool",
    "Presence",
    "Receipt",
    "RemovedGrant",
    "Report",
    "RequestCounters",
    "Seat",
    "Service",
    "Session",
    "Slot",
    "Tally",
    "Thumbnail",
    "UncountedGrant",
    "UsageDay",
    "UsageSample",
]
