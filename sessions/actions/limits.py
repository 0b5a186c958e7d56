from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q

from sessions.access.actors import Actor
from sessions.access.errors import Conflict
from sessions.actions.rows import assign, lock_row, save_named
from sessions.bus import notify
from sessions.models import Limit, Session


@transaction.atomic
def create_limit(settings: Mapping[str, Any], *, actor: Actor, reason: str = "") -> Limit:
    actor.require_wrangler()
    limit = Limit(**settings)
    save_named(limit)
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
    save_named(limit)
    actor.record("update", limit, reason=reason, details=dict(changes))
    notify(cycle=True)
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
