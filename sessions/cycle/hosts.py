"""Notices hosts that have gone silent, and hosts that are back."""

from datetime import datetime, timedelta

from django.conf import settings

from sessions.bus import notify
from sessions.cycle import sql
from sessions.events import record_events
from sessions.models import Event
from sessions.services import silence_cutoff


def sweep_hosts(now: datetime) -> None:
    timeout = settings.FARM_HOST_TIMEOUT
    events = [
        Event(kind="host_returned", message=f"{name} is back.", host_id=host_id)
        for host_id, name in sql.revive_hosts(heard_since=now - timedelta(seconds=timeout / 2))
    ]
    if cutoff := silence_cutoff(timeout, now):
        events += [
            Event(
                kind="host_lost",
                message=f"{name} is lost: last heard at {seen_at:%Y-%m-%d %H:%M:%S %Z}.",
                host_id=host_id,
            )
            for host_id, name, seen_at in sql.lose_hosts(cutoff=cutoff)
        ]
    sql.give_up_on_lost_grants()
    record_events(events)
    notify(hosts=[event.host_id for event in events if event.host_id])
