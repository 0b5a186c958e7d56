"""Reads the farm for a forecast, in a number of queries that does not grow with it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Q

from layers.forecast.attempts import GrantRow, LayerRow, Paces, read_evidence
from layers.forecast.farm import (
    Boost,
    Budget,
    Farm,
    HostHours,
    LayerLeft,
    Pace,
    Period,
    Reserved,
    Wait,
)
from layers.forecast.playback import HORIZON
from layers.forecast.queries import forecast_sql
from layers.models import Dependency, Job
from reservations.models import Reservation
from sessions.common.values.working_hours import parse_working_hours
from sessions.models import Host, Limit, Pool
from sessions.planner.views import ContainerView, DemandView, Size, Snapshot
from sessions.snapshot import demand_view, json_list, session_view, take_snapshot
from sessions.usage.budgets import period_bounds
from sessions.usage.days import farm_date
from sessions.usage.totals import core_hours_by_pool


class WaitRow(NamedTuple):
    job_id: int
    layer_id: int | None
    on_job_id: int
    on_layer_id: int | None
    when: str
    type: str
    chunks: int | None
    first: int | None  # Both count the target's unfinished chunks. None is all of them.
    last: int | None
    counts_dead: bool


def read_farm(now: float | None = None) -> Farm:
    """`now`, in seconds since the epoch, stands in for the database's clock."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        if is_outermost:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        cursor.execute("SET LOCAL jit = off")  # Compiling would take longer than these run.
        snapshot = take_snapshot(with_hosts=True)
        return _read(snapshot if now is None else replace(snapshot, now=now))


def _read(snapshot: Snapshot) -> Farm:
    jobs = json_list(forecast_sql.sessions.column(str)[0])
    sessions = {row[0]: session_view("", *row) for row in jobs}
    sessions |= {key: each for key, each in snapshot.sessions.items() if not each.ended}
    demands = {
        key: each
        for key, each in snapshot.demands.items()
        if each.kind != "layer" and each.session_id in sessions
    }
    rows: dict[int, LayerRow] = {}
    for *columns, (limit_ids, demand) in json_list(forecast_sql.layers.column(str)[0]):
        rows[columns[0]] = LayerRow._make(columns)
        demands[columns[0]] = demand_view(limit_ids, *demand)
    running: dict[int, list[GrantRow]] = defaultdict(list)
    for grant in map(GrantRow._make, json_list(forecast_sql.grants.column(str)[0])):
        row = rows.get(grant.demand_id)
        if row and grant.is_leaving and grant.runs_its_frame:  # The frame will wait again.
            rows[row.id] = row._replace(chunks=row.chunks + 1, frames=row.frames + grant.frames)
        elif grant.demand_id in demands and not grant.is_leaving:
            running[grant.demand_id].append(grant)
    grants = [grant.live for each in running.values() for grant in each]
    held = {grant.id for grant in grants}
    paces = Paces(list(read_evidence(rows, demands, running)), snapshot.hosts, snapshot.now)
    waits = _waits(rows, running)
    boosted = Job.objects.filter(boosted_until__isnull=False, state=Job.State.ACTIVE)
    return Farm(
        Snapshot(
            snapshot.now,
            snapshot.hosts,
            snapshot.pools,
            sessions,
            demands,
            snapshot.limits,
            [each for each in snapshot.containers if each.grant_id in held],
            policy=snapshot.policy,
        ),
        {key: _layer(row, paces.of.get(key), waits.get(key, ())) for key, row in rows.items()},
        grants,
        dict(_reservations(demands)),
        dict(_hours(snapshot)),
        {
            key: Boost(until.timestamp(), priority or 0)
            for key, until, priority in boosted.values_list(
                "pk", "boosted_until", "priority_before_boost"
            )
            if until and key in sessions
        },
        {each.pk: (each.maximum, each.held_back) for each in Limit.objects.filter(held_back__gt=0)},
        {each.pk: Budget(each.budget, each.budget_period) for each in Pool.objects.all()},
        {name: _period(name, snapshot.now) for name in Pool.Period.values},
        paces.speeds,
    )


def _layer(row: LayerRow, pace: Pace | None, waits: Sequence[Wait]) -> LayerLeft:
    counts = row.chunks, row.frames, row.chunk, row.total - row.frames
    flags = row.paused, row.unapproved, row.standby
    return LayerLeft(row.id, row.job_id, row.name, *counts, pace, waits, row.dead, *flags)


def _waits(
    rows: Mapping[int, LayerRow], running: Mapping[int, list[GrantRow]]
) -> dict[int, list[Wait]]:
    of_job = defaultdict(list)
    for row in rows.values():
        of_job[row.job_id].append(row)
    waits = defaultdict(list)
    for each in forecast_sql.waits.rows(WaitRow):
        wait = Wait(each.on_job_id, each.on_layer_id, each.when, each.chunks)
        target = rows.get(each.on_layer_id or 0)
        left = target.chunks + target.dead + len(running.get(target.id, ())) if target else 0
        for row in filter(
            None, [rows.get(each.layer_id)] if each.layer_id else of_job[each.job_id]
        ):
            if each.type in Dependency.WITH_EDGES:
                first, last = (left if n is None else n for n in (each.first, each.last))
                if row is target:
                    first, last = 1, row.blocked
                if row.blocked and (last or not target):
                    wait = wait._replace(chunks=row.blocked, first=max(min(first, last), 1))
                    waits[row.id].append(wait._replace(last=last))
            elif each.type == Dependency.Type.ANY_FRAME:
                waits[row.id].append(wait._replace(first=1, last=1))
            elif each.last is None or each.counts_dead:
                waits[row.id].append(wait)
            else:
                waits[row.id].append(wait._replace(first=each.first or 0, last=each.last))
    return waits


def _reservations(demands: Mapping[int, DemandView]) -> Iterator[tuple[int, Reserved]]:
    for each in Reservation.objects.exclude(state=Reservation.State.COMPLETED):
        if each.demand_id in demands:
            container = ContainerView(
                0,
                each.session_id,
                0,
                Size(),
                for_drivers=each.purpose == Reservation.Purpose.DRIVERS,
                serves_session=each.serves_session_id,
                serves_demand=each.serves_demand_id,
                thread_millicores=each.thread_millicores,
            )
            expires_at = each.expires_at.timestamp() if each.expires_at else None
            yield each.demand_id, Reserved(container, each.slice_memory, each.duration, expires_at)


def _hours(snapshot: Snapshot) -> Iterator[tuple[int, HostHours]]:
    hosts = Host.objects.filter(~Q(working_hours="") | Q(draining=True, drain_by__isnull=False))
    for key, text, draining, by in hosts.values_list("pk", "working_hours", "draining", "drain_by"):
        hours = ""
        with suppress(ValueError):  # The sweep cannot follow them either, and says so.
            hours = text if parse_working_hours(text) else ""
        if key in snapshot.hosts_by_id:
            yield key, HostHours(hours, by.timestamp() if draining and by else None)


def _period(name: str, now: float) -> Period:
    """A period is read even if no budget uses it, since a wrangler may try one that does."""
    began_at, end = period_bounds(name, datetime.fromtimestamp(now, UTC))
    ends = [end]
    while ends[-1].timestamp() < now + HORIZON:
        ends.append(period_bounds(name, ends[-1])[1])
    return Period(core_hours_by_pool(farm_date(began_at)), [each.timestamp() for each in ends])
