from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q
from rest_framework.exceptions import ValidationError

from sessions.access.actors import Actor
from sessions.access.errors import Conflict
from sessions.actions.rows import assign, lock_row, save_named
from sessions.bus import notify
from sessions.models import Limit, Session


@transaction.atomic
def create_limit(settings: Mapping[str, Any], *, actor: Actor, reason: str = "") -> Limit:
    actor.require_wrangler()
    limit = Limit(**settings)
    _save(limit, settings)
    actor.record("create", limit, reason=reason, details=dict(settings))
    return limit


@transaction.atomic
def update_limit(
    limit_id: int, changes: Mapping[str, Any], *, actor: Actor, reason: str = ""
) -> Limit:
    """A maximum below the present use stops nothing: no more is booked until the use falls."""
    actor.require_wrangler()
    limit = lock_row(Limit, limit_id)
    assign(limit, changes)
    _save(limit, changes)
    actor.record("update", limit, reason=reason, details=dict(changes))
    return limit


@transaction.atomic
def delete_limit(limit_id: int, *, actor: Actor, reason: str = "") -> None:
    """Refused while running or unfinished work counts on the limit."""
    actor.require_wrangler()
    limit = lock_row(Limit, limit_id, to_delete=True)
    needs_it = Q(status=Session.Status.RUNNING, pk__in=limit.demands.values("session"))
    holds_it = Q(pk__in=limit.holds.values("grant__session"))
    if session := Session.objects.filter(needs_it | holds_it).first():
        raise Conflict(f"The limit {limit} is in use by {session.kind} {session.pk} ({session}).")
    actor.record("delete", limit, reason=reason)
    limit.delete()
    notify(limits=[limit_id])


def _save(limit: Limit, changes: Mapping[str, Any]) -> None:
    # The maximum itself may always fall, to nothing if the licence server is down.
    if changes.get("held_back", 0) > limit.maximum:
        raise ValidationError({"held_back": f"There are only {limit.maximum:,} to hold back."})
    save_named(limit)
    notify(cycle=True, limits=[limit.pk])
