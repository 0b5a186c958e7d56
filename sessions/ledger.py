"""The only code that starts and ends grants and slots. Callers hold the sessions' locks."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from sessions.common.bus import notify
from sessions.common.queries import Queries, Statement, int_array, json_rows
from sessions.models import Cause, Grant, Slot
from sessions.models.causes import INTERRUPTIONS
from sessions.planner.results import NEW_SLOT
from sessions.providers import Ended, Granted, by_provider, registry

sql = Queries(Path(__file__).parent / "sql/ledger.sql")
slots_sql = Queries(Path(__file__).parent / "sql/slots.sql")

SHORT_SECONDS = 0.1  # Grants that run for less may be queued in a slot.
SIZES = ("millicores", "memory", "gpus", "gpu_memory")


class NewGrant(NamedTuple):
    demand_id: int
    session_id: int
    kind: str
    host_id: int
    parent_id: int | None
    millicores: int
    memory: int
    gpus: int
    gpu_memory: int
    unit: int
    slot_id: int | None = None  # `NEW_SLOT` opens one. A grant in an open slot has no size.
    adopted_from_id: int | None = None
    uuid: str = ""


class GrantEnding(NamedTuple):
    grant_id: int
    at: datetime
    # A `protocol.Result`, of which only `cause` is required. With `unheard`, the farm gave up on
    # the host, so the process may live on.
    result: dict[str, Any]


class _Stopping(NamedTuple):
    session_id: int
    host_id: int


class _SlotNotOpen(NamedTuple):
    host_id: int
    state: str


class _EndedSlot(NamedTuple):
    session_id: int
    host_id: int
    parent_id: int | None
    millicores: int
    memory: int
    gpus: int
    gpu_memory: int


def lock_sessions(ids: Iterable[int]) -> set[int]:
    """Wait for these sessions' locks; returns the ids that exist."""
    return set(sql.lock_sessions.column(int, ids=int_array(ids)))


def lock_free_sessions(ids: Iterable[int]) -> set[int]:
    """Lock the sessions that nobody else has locked, without waiting; returns their ids."""
    return set(sql.lock_free_sessions.column(int, ids=int_array(ids)))


def new_uuid() -> str:
    """A UUID that starts with the time, so new grants and logs land at the end of their indexes."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


def start_grants(new: Sequence[NewGrant], *, followed: bool = False) -> list[Granted]:
    if not new:
        return []
    grants = _start_in_new_room([grant for grant in new if not grant.slot_id], followed)
    if fed := [
        {"uuid": new_uuid(), "unit": g.unit, "slot_id": g.slot_id} for g in new if g.slot_id
    ]:
        grants += slots_sql.start.rows(Granted, rows=json_rows(fed))
    for provider, own in by_provider(grants, attrgetter("kind")):
        provider.granted(own)
    hosts = [grant.host_id for grant in new]
    notify(orders=hosts, hosts=hosts, sessions=[grant.session_id for grant in new])
    return grants


def _start_in_new_room(new: Sequence[NewGrant], followed: bool) -> list[Granted]:
    if not new:
        return []
    rows = [
        {
            **grant._asdict(),
            "uuid": grant.uuid or new_uuid(),
            "process": _first_process(grant.kind),
        }
        for grant in new
    ]
    grants = _statement(sql.start, followed).rows(Granted, rows=json_rows(rows))
    if opening := {(g.demand_id, g.unit) for g in new if g.slot_id == NEW_SLOT}:
        slots_sql.open(grants=int_array(g.id for g in grants if (g.demand_id, g.unit) in opening))
    _use_parents(new, sign=1)
    return grants


def acknowledge_grants(news: Sequence[tuple[int, datetime, bool]]) -> set[int]:
    """Each item is a grant, a time and whether its process runs. Returns the ids still live."""
    if not news:
        return set()
    rows = [{"id": grant_id, "at": at, "running": running} for grant_id, at, running in news]
    return set(sql.acknowledge.column(int, rows=json_rows(rows)))


def stop_grants(ids: Iterable[int], cause: Cause, reason: str) -> int:
    """Order these grants stopped. Each keeps its room until its host confirms that."""
    stopping = sql.stop.rows(_Stopping, ids=int_array(ids), cause=cause.value, reason=reason)
    if stopping:
        sessions, hosts = zip(*stopping, strict=True)
        notify(cycle=True, orders=hosts, hosts=hosts, sessions=sessions)
    return len(stopping)


def end_grants(endings: Sequence[GrantEnding], *, followed: bool = False) -> list[Ended]:
    """End the grants that are still live, once each, and free what they held."""
    if not endings:
        return []
    news = [{**ending.result, "id": ending.grant_id, "at": ending.at} for ending in endings]
    ended = _statement(sql.end, followed).rows(
        Ended, rows=json_rows(news), interruptions=INTERRUPTIONS, short=SHORT_SECONDS
    )
    for provider, own in by_provider(ended, attrgetter("kind")):
        provider.ended(own)
    _use_parents((grant for grant in ended if grant.slot_id is None), sign=-1)
    if in_slots := [grant for grant in ended if grant.slot_id]:
        _advance_slots(in_slots, {ending.grant_id: ending.result for ending in endings})
    notify(hosts=[g.host_id for g in ended], sessions=[g.session_id for g in ended])
    return ended


def close_slots(ids: Sequence[int]) -> None:
    """Order these slots closed. Each keeps its room and seats until its host confirms that."""
    if ids:
        _announce_closing(slots_sql.close.rows(_Stopping, ids=int_array(ids)))


def close_slots_after_last(demand_ids: Sequence[int]) -> None:
    """Close these demands' slots, except any that would lose queued grants."""
    if demand_ids:
        closing = slots_sql.close_after_last.rows(_Stopping, demands=int_array(demand_ids))
        _announce_closing(closing)


def confirm_slots_closed(ids: Iterable[int]) -> list[int]:
    """Each slot ends now, or with its last grant. Returns the ids of those newly confirmed."""
    confirmed = slots_sql.confirm.column(int, ids=int_array(ids))
    _end_slots()
    return confirmed


def _announce_closing(slots: Sequence[_Stopping]) -> None:
    hosts = [slot.host_id for slot in slots]
    notify(orders=hosts, hosts=hosts, sessions=[slot.session_id for slot in slots])


def _advance_slots(ended: Sequence[Ended], results: dict[int, dict[str, Any]]) -> None:
    by_slot: dict[int | None, list[dict[str, Any]]] = defaultdict(list)
    for grant in ended:
        by_slot[grant.slot_id].append({**results[grant.id], "cause": grant.cause})
    rows = [{"id": key, **_slot_news(own)} for key, own in by_slot.items()]
    not_open = slots_sql.advance.rows(_SlotNotOpen, rows=json_rows(rows))
    notify(orders=[slot.host_id for slot in not_open])
    if any(slot.state == Slot.State.CLOSED for slot in not_open):
        _end_slots()
    # A recalled grant was no attempt, so it is erased. A slot's first stays: it holds the seats.
    if recalled := [g for g in ended if g.cause == Cause.RECALLED and g.id != g.slot_id]:
        for provider, own in by_provider(recalled, attrgetter("kind")):
            provider.recalled(own)
        slots_sql.erase(ids=int_array(grant.id for grant in recalled))


def _slot_news(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    succeeded = [result for result in results if result["cause"] == Cause.SUCCEEDED]
    pace = SHORT_SECONDS
    if len(succeeded) == len(results):
        pace = fmean(each.get("run_time", pace) for each in results)
    starts = (
        round(result["start_time"], 3) for result in reversed(results) if "start_time" in result
    )
    return {
        "ended": len(results),
        "succeeded": len(succeeded),
        "warm": sum(bool(result.get("warm")) for result in results),
        "pace": max(pace, 1e-6) if pace < SHORT_SECONDS else None,
        "start_seconds": next(starts, None),
        "spoilt": any(each["cause"] not in (Cause.SUCCEEDED, Cause.RECALLED) for each in results),
    }


def _end_slots() -> None:
    ended = slots_sql.end.rows(_EndedSlot)
    _use_parents(ended, sign=-1)
    notify(hosts=[slot.host_id for slot in ended], sessions=[slot.session_id for slot in ended])


def _statement(statement: Statement, followed: bool) -> Statement:
    """With `followed`, the caller moves the leader's view itself, so the triggers list nothing."""
    return Statement(f"/* followed */{statement.text}") if followed else statement


def _first_process(kind: str) -> str:
    return Grant.Process.SUBMITTED if registry[kind].launches_at_once else Grant.Process.NONE


def _use_parents(grants: Iterable[NewGrant | Ended | _EndedSlot], *, sign: int) -> None:
    """Charge grants to the containers that they are in. `start` and `end` charge the hosts."""
    totals: dict[int, dict[str, int]] = defaultdict(lambda: dict.fromkeys(SIZES, 0))
    for grant in grants:
        if grant.parent_id:
            for size in SIZES:
                totals[grant.parent_id][size] += sign * getattr(grant, size)
    if totals:
        sql.use_parents(rows=json_rows([{"id": key, **total} for key, total in totals.items()]))
