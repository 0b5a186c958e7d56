from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import Q
from rest_framework.exceptions import ValidationError

from sessions.access.actors import Actor
from sessions.actions.pool_policy import spelt_as_users
from sessions.common.bus import notify
from sessions.common.errors import Conflict
from sessions.common.rows import assign, lock_row, save_named
from sessions.common.values.fields import suggestion
from sessions.ledger import lock_sessions
from sessions.models import Pool, Session
from sessions.usage.budgets import review_edited

DEFAULT_POOL = "default"


def find_pool(name: str) -> Pool:
    if pool := Pool.objects.filter(name=name).first():
        return pool
    hint = suggestion(name, Pool.objects.values_list("name", flat=True))
    raise ValidationError({"pool": f'There is no pool "{name}".{hint}'})


@transaction.atomic
def create_pool(settings: Mapping[str, Any], *, actor: Actor, reason: str = "") -> Pool:
    actor.require_wrangler()
    pool = Pool(**settings)
    _save(pool)
    review_edited(pool)
    actor.record("create", pool, reason=reason, details=dict(settings))
    return pool


@transaction.atomic
def update_pool(
    pool_id: int, changes: Mapping[str, Any], *, actor: Actor, reason: str = ""
) -> Pool:
    actor.require_wrangler()
    pool = lock_row(Pool, pool_id)
    if changes.get("name", pool.name) != pool.name:
        _refuse_for_default(pool, "renamed")
    assign(pool, changes)
    _save(pool)
    if changes.keys() & {"budget", "budget_period"}:
        review_edited(pool)
    actor.record("update", pool, reason=reason, details=dict(changes))
    return pool


@transaction.atomic
def delete_pool(pool_id: int, *, actor: Actor, reason: str = "") -> None:
    """Nobody can move an ended reservation or driver session, so their records go to `default`."""
    actor.require_wrangler()
    pool = lock_row(Pool, pool_id, to_delete=True)
    _refuse_for_default(pool, "deleted")
    # A cancelled reservation's session runs on until the sweep has given its room back.
    may_run = Q(status=Session.Status.RUNNING) & ~Q(reservation__state="completed")
    if session := pool.sessions.filter(Q(kind=Session.Kind.JOB) | may_run).order_by("-pk").first():
        cure = "Move it to another pool" if session.kind == Session.Kind.JOB else "End it"
        raise Conflict(
            f"The pool {pool} still holds {session.kind} {session.pk} ({session}). {cure} first."
        )
    lock_sessions(pool.sessions.values_list("pk", flat=True))
    moved = pool.sessions.update(pool=find_pool(DEFAULT_POOL))
    actor.record("delete", pool, reason=reason, details={"moved_to_default": moved or None})
    pool.delete()
    notify(cycle=True)


def _refuse_for_default(pool: Pool, done: str) -> None:
    if pool.name == DEFAULT_POOL:
        raise Conflict(f"The pool {pool} takes the jobs that name none, and cannot be {done}.")


def _save(pool: Pool) -> None:
    if not pool.weight > 0:
        raise ValidationError({"weight": "A weight must be above 0."})
    if pool.max_millicores is not None and pool.min_millicores > pool.max_millicores:
        least, most = pool.min_millicores / 1000, pool.max_millicores / 1000
        raise ValidationError(
            {"min_cores": f"min_cores ({least:g}) is above max_cores ({most:g})."}
        )
    pool.members = pool.members and spelt_as_users(pool.members)
    save_named(pool)
    notify(cycle=True, pools=[pool.pk])
