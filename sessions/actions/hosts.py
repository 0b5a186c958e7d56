from collections.abc import Mapping
from typing import Any

from django.db import transaction

from sessions.access.actors import Actor
from sessions.actions.rows import assign, lock_row
from sessions.bus import notify
from sessions.models import Host


@transaction.atomic
def lock_host(host_id: int, *, actor: Actor, reason: str = "") -> Host:
    """Book nothing more on a host. What it is running finishes."""
    host = lock_row(Host, host_id)
    actor.require_owner(host.owner_id)
    _save(host, {"locked": True, "lock_reason": reason})
    actor.record("lock", host, reason=reason)
    return host


@transaction.atomic
def unlock_host(host_id: int, *, actor: Actor, reason: str = "") -> Host:
    """Put a host back in service. A wrangler's unlock also lifts its quarantine."""
    host = lock_row(Host, host_id)
    actor.require_owner(host.owner_id)
    changes: dict[str, Any] = {"locked": False, "lock_reason": ""}
    details = {}
    if host.quarantine_reason and actor.is_wrangler:
        changes["quarantine_reason"] = ""
        details["lifted_quarantine"] = host.quarantine_reason
    _save(host, changes)
    actor.record("unlock", host, reason=reason, details=details)
    return host


@transaction.atomic
def update_host(
    host_id: int, changes: Mapping[str, Any], *, actor: Actor, reason: str = ""
) -> Host:
    """Change any of `tags`, `rack` and `owner` (a user, or None)."""
    actor.require_wrangler()
    host = lock_row(Host, host_id)
    _save(host, changes)
    details = dict(changes)
    if changes.get("owner"):
        details["owner"] = changes["owner"].username
    actor.record("update", host, reason=reason, details=details)
    return host


@transaction.atomic
def release_host_name(host_id: int, *, actor: Actor, reason: str = "") -> Host:
    """Let the next agent that asks for this name have it, as after a reinstall."""
    actor.require_admin()
    host = lock_row(Host, host_id)
    _save(host, {"secret_digest": ""})
    actor.record("release-name", host, reason=reason)
    return host


def _save(host: Host, changes: Mapping[str, Any]) -> None:
    assign(host, changes)
    host.save(update_fields=list(changes))
    notify(cycle=True, hosts=[host.pk])
