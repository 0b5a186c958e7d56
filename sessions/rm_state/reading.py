"""Reads RM state from the ledger, in a fixed number of statements."""

from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple, cast

import orjson
from django.utils import timezone

from sessions.common.queries import Queries, int_array
from sessions.models import Grant, Session
from sessions.planner.shares import pool_shares
from sessions.planner.views import Snapshot
from sessions.providers import Remark, registry
from sessions.rm_state.shapes import PoolStanding, ShownGrant, ShownSession, Slices, State
from sessions.snapshot import take_snapshot
from sessions.usage.preemption import core_hours_lost
from sessions.why.demands import why_demand

REFUSALS_SHOWN_FOR = timedelta(seconds=60)
MOST_DEMANDS_EXPLAINED = 20  # Of one session.

queries = Queries(Path(__file__).parent.parent / "sql" / "rm_state.sql")


class SessionRow(NamedTuple):
    id: int
    kind: Any
    name: str
    user: str
    pool: str
    paused: bool
    memory: int
    grants: str | None  # As JSON.


def read_state(now: datetime | None = None) -> State:
    now = now or timezone.now()
    remarks: dict[int, Remark] = {}
    for provider in registry.values():
        remarks |= provider.remarks(now - REFUSALS_SHOWN_FOR)
    snapshot = take_snapshot()
    reasons = _waiting_reasons(snapshot)
    refused = int_array(key for key, remark in remarks.items() if remark.refused)
    entries = [
        _entry(row, remarks.get(row.id, Remark()), reasons.get(row.id, ""))
        for row in queries.entries.rows(SessionRow, refused=refused)
    ]
    return {"entries": entries, "pools": _pools(snapshot, now)}


def _entry(row: SessionRow, remark: Remark, waiting_reason: str) -> ShownSession:
    lists = _grants_by_state(row.grants)
    reason = remark.reason or waiting_reason
    if row.kind == Session.Kind.JOB and not (reason or row.grants):
        # An open job with nothing to run and nothing running is held by one of these.
        reason = "The job is paused." if row.paused else "It waits for other work to finish."
    return {
        "kind": "session" if row.kind == Session.Kind.DRIVER else row.kind,
        "id": row.id,
        "name": row.name,
        "user": row.user,
        "pool": row.pool,
        "memory_per_process": row.memory,
        "existing": lists[Grant.State.EXISTING],
        "additions": lists[Grant.State.ADDING],
        "removals": lists[Grant.State.REMOVING],
        "refused": remark.refused,
        "reason": reason,
        "purpose": remark.purpose,
        "slices": cast(Slices | None, remark.slices),
    }


def _grants_by_state(document: str | None) -> dict[str, list[ShownGrant]]:
    lists: dict[str, list[ShownGrant]] = defaultdict(list)
    for row in orjson.loads(document or "[]"):
        state, grant_id, host, millicores, memory, initialization, purged, reservation = row
        lists[state].append(
            {
                "id": grant_id,
                "host": host,
                "cores": millicores / 1000,
                "memory": memory,
                "initialization_time": initialization or 0.0,
                "purged": purged,
                "reservation": reservation,
            }
        )
    return lists


def _waiting_reasons(snapshot: Snapshot) -> dict[int, str]:
    """By session: the planner's word on a demand that can never run, or else on its first."""
    waiting = defaultdict(list)
    for demand in sorted(snapshot.demands.values(), key=lambda d: (d.dispatch_order, d.id)):
        if demand.waiting and not snapshot.sessions[demand.session_id].ended:
            waiting[demand.session_id].append(demand.id)
    return {
        session_id: min(
            (why_demand(snapshot, demand_id) for demand_id in demand_ids[:MOST_DEMANDS_EXPLAINED]),
            key=lambda explanation: explanation.can_run,
        ).summary
        for session_id, demand_ids in waiting.items()
    }


def _pools(snapshot: Snapshot, now: datetime) -> list[PoolStanding]:
    shares = pool_shares(snapshot)
    lost = core_hours_lost(now)
    return [
        {
            "id": pool.id,
            "name": pool.name,
            "share": round(shares[pool.id].share) / 1000,
            "used_cores": shares[pool.id].use / 1000,
            "demand": shares[pool.id].demand / 1000,
            "core_hours_lost": round(lost.get(pool.id, 0.0), 6),
            "over_budget": pool.over_budget,
        }
        for pool in sorted(snapshot.pools.values(), key=lambda pool: pool.name)
    ]
