from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import F, Func, Q, Value
from rest_framework.exceptions import ValidationError

from sessions.access.actors import Actor
from sessions.actions.locking import lock_sessions
from sessions.common.bus import notify
from sessions.common.errors import Conflict
from sessions.common.rows import assign, lock_row, save_named
from sessions.common.wording import first_few
from sessions.events import record_events
from sessions.models import Demand, Event, Limit, Seat, Session
from sessions.providers import registry

MOST_JOBS_NAMED = 20
MOST_PRESETS_NAMED = 5


def limit_key(name: str) -> str:
    """Names with the same key are one limit's."""
    return name.strip().casefold()


@transaction.atomic
def create_limit(settings: Mapping[str, Any], *, actor: Actor, reason: str = "") -> Limit:
    actor.require_wrangler()
    limit = Limit(**settings)
    _save(limit, settings)
    _restore_to_layers(limit)
    actor.record("create", limit, reason=reason, details=dict(settings))
    return limit


@transaction.atomic
def update_limit(
    limit_id: int, changes: Mapping[str, Any], *, actor: Actor, reason: str = ""
) -> Limit:
    """A maximum below the present use stops nothing: no more is booked until the use falls."""
    actor.require_wrangler()
    limit = lock_row(Limit, limit_id)
    old_name = limit.name
    assign(limit, changes)
    _save(limit, changes)
    if limit.name != old_name:
        for provider in registry.values():
            provider.limit_renamed(old_name, limit.name)
    actor.record("update", limit, reason=reason, details=dict(changes))
    return limit


@transaction.atomic
def delete_limit(limit_id: int, *, actor: Actor, reason: str = "") -> list[Session]:
    """Refused while unfinished work or a preset needs it. Returns the ended jobs that lose it."""
    actor.require_wrangler()
    limit = lock_row(Limit, limit_id, to_delete=True)
    jobs = jobs_using(limit)
    # The running ones refuse it below. The others must not be retried meanwhile.
    lock_sessions(job.pk for job in jobs if job.status != Session.Status.RUNNING)
    needs_it = Q(status=Session.Status.RUNNING, pk__in=limit.demands.values("session"))
    holds_it = Q(pk__in=limit.seats.values("grant__session"))
    if session := Session.objects.filter(needs_it | holds_it).first():
        raise Conflict(f"The limit {limit} is in use by {session.kind} {session.pk} ({session}).")
    if named := [what for p in registry.values() for what in p.settings_naming_limit(limit.name)]:
        where = first_few(named, MOST_PRESETS_NAMED)
        raise Conflict(f"The limit {limit} is in use by {where}. Take it out there first.")
    noted = Func(F("deleted_limits"), Value(limit.name), function="array_append")
    limit.demands.update(deleted_limits=noted)
    message = f"The limit {limit} was deleted, so a retry of this job runs without it."
    record_events([Event(kind="limit_deleted", message=message, session=job) for job in jobs])
    details = {"jobs": [job.pk for job in jobs]} if jobs else None
    actor.record("delete", limit, reason=reason, details=details)
    limit.delete()
    notify(limits=[limit_id])
    return jobs


def jobs_using(limit: Limit) -> list[Session]:
    """The jobs with a layer that counts on the limit, newest first."""
    jobs = Session.objects.filter(kind=Session.Kind.JOB, pk__in=limit.demands.values("session"))
    return list(jobs.order_by("-pk"))


def describe_loss(jobs: Sequence[Session]) -> str:
    """Warns of the jobs that lose a limit, before its deletion or after."""
    if not jobs:
        return ""
    names = first_few([f"{job.pk} ({job})" for job in jobs], MOST_JOBS_NAMED)
    return f"If retried, job{'s' if jobs[1:] else ''} {names} would run without this limit."


def _restore_to_layers(limit: Limit) -> None:
    """Gives a limit that is made again back to the layers that lost it when it was deleted."""
    demands = Demand.objects.filter(deleted_limits__len__gt=0)
    lock_sessions(demands.values_list("session", flat=True))
    for demand in demands:
        others = [
            name for name in demand.deleted_limits if limit_key(name) != limit_key(limit.name)
        ]
        if others != demand.deleted_limits:
            Demand.objects.filter(pk=demand.pk).update(deleted_limits=others)
            demand.limits.add(limit)
            live = demand.seat_holders()
            Seat.objects.bulk_create(Seat(grant_id=g, host_id=h, limit=limit) for g, h in live)


def _save(limit: Limit, changes: Mapping[str, Any]) -> None:
    # The maximum itself may always fall, to nothing if the licence server is down.
    if changes.get("held_back", 0) > limit.maximum:
        raise ValidationError({"held_back": f"There are only {limit.maximum:,} to hold back."})
    for name in Limit.objects.exclude(pk=limit.pk).values_list("name", flat=True):
        if limit_key(name) == limit_key(limit.name):
            raise Conflict(f"There is already a limit named {name}.", "name_taken")
    save_named(limit)
    notify(cycle=True, limits=[limit.pk])
