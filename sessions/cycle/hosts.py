"""The sweep of hosts: loses silent ones, revives others, follows working hours and drains."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from sessions.common.bus import notify
from sessions.common.queries import Queries, int_array
from sessions.common.values.working_hours import is_working_time
from sessions.cycle import log, sql
from sessions.events import record_events
from sessions.hosts.losses import time_to_pause
from sessions.hosts.status import silent_after
from sessions.ledger import lock_free_sessions, slots_sql, stop_grants
from sessions.models import Cause, Event
from sessions.services import silence_cutoff

hosts_sql = Queries(Path(__file__).parent.parent / "sql/hosts.sql")


class LostHost(NamedTuple):
    host_id: int
    name: str
    seen_at: datetime


class HoursInUse(NamedTuple):
    text: str
    in_force: bool


class OverstayingGrant(NamedTuple):
    grant_id: int
    session_id: int
    for_drain: bool  # Or else for working hours.


def sweep_hosts(now: datetime, host_ids: Collection[int]) -> None:
    """`host_ids` need only cover those that are silent, down, draining or keep working hours."""
    if not host_ids:
        return
    hosts = int_array(host_ids)
    events = _notice_silence(now, hosts)
    turned = _follow_working_hours(now, hosts)
    _stop_overstaying_grants(now, hosts)
    events += [
        Event(kind="host_drained", message=f"{name} is drained, and now locked.", host_id=host_id)
        for host_id, name in hosts_sql.finish_drains.mapping(int, str, hosts=hosts).items()
    ]
    record_events(events)
    notify(hosts=[*turned, *(event.host_id for event in events if event.host_id)])


def _notice_silence(now: datetime, hosts: str) -> list[Event]:
    back = sql.revive_hosts.mapping(int, str, hosts=hosts, heard_since=now - silent_after())
    events = [
        Event(kind="host_returned", message=f"{name} is back.", host_id=host_id)
        for host_id, name in back.items()
    ]
    lost = sql.lose_hosts.rows(
        LostHost,
        hosts=hosts,
        cutoff=silence_cutoff(settings.FARM_HOST_TIMEOUT, now),
        paused_if_before=now - time_to_pause(),
    )
    events += [
        Event(
            kind="host_lost",
            message=f"{name} is lost: last heard at {seen_at:%Y-%m-%d %H:%M:%S %Z}.",
            host_id=host_id,
        )
        for host_id, name, seen_at in lost
    ]
    sql.give_up_on_lost_grants(hosts=hosts)
    slots_sql.give_up_on_lost(hosts=hosts)
    return events


def _follow_working_hours(now: datetime, hosts: str) -> list[int]:
    """Returns the hosts whose hours have begun or ended. No other row is written."""
    begun: list[str] = []
    ended: list[str] = []
    for hours, was_working in hosts_sql.working_hours.rows(HoursInUse, hosts=hosts):
        try:
            if is_working_time(hours, now) != was_working:
                (ended if was_working else begun).append(hours)
        except ValueError as error:
            # The hours may name a time zone that only the server which accepted them knows.
            log.warning("Cannot follow the working hours %r: %s", hours, error)
    if not (begun or ended):
        return []
    return hosts_sql.turn_working_hours.column(int, begun=begun, ended=ended)


def _stop_overstaying_grants(now: datetime, hosts: str) -> None:
    """A busy session's grants are found again by the next sweep."""
    grants = hosts_sql.overstaying_grants.rows(OverstayingGrant, now=now, hosts=hosts)
    if not grants:
        return
    free = lock_free_sessions({grant.session_id for grant in grants})
    for for_drain, reason in (
        (True, "Its host had to be drained by now."),
        (False, "Its host is in working hours."),
    ):
        ids = [g.grant_id for g in grants if g.session_id in free and g.for_drain == for_drain]
        stop_grants(ids, Cause.PREEMPTED, reason)
