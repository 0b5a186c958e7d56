"""Who may put work in a pool, and at what priority. Every way in calls `admit`."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Func, Value
from django.db.models.signals import pre_save
from django.dispatch import receiver
from rest_framework.exceptions import PermissionDenied

from sessions.access.actors import Actor
from sessions.access.models import User
from sessions.common.wording import first_few
from sessions.models import Pool, Session

USUAL_PRIORITY = 50
MOST_NAMED = 5


def admit(
    pool: Pool,
    actor: Actor,
    *,
    priority: int | None = None,
    inside: Session | None = None,
    cue_user: str = "",
) -> int:
    """Refuse work that the pool does not take from this actor. Returns the priority that it gets.

    `priority` is None if none was asked for. `inside` is the reservation that will hold the work.
    """
    require_member(pool, actor, cue_user)
    if inside:
        require_member(inside.pool, actor, cue_user)
    if priority is None:
        return capped(pool, USUAL_PRIORITY, actor)
    require_priority(pool, priority, actor)
    return priority


def is_exempt(actor: Actor) -> bool:
    """Wranglers and admins are, but not the OpenCue gateway, whose callers may be anyone."""
    return actor.is_wrangler and actor.via != "opencue"


def may_submit(pool: Pool, actor: Actor, cue_user: str = "") -> bool:
    """`cue_user` is the user that an OpenCue spec names. Only a wrangler's gateway vouches."""
    if not pool.members or actor.user is None or actor.name in pool.members:
        return True
    if actor.via != "opencue":
        return actor.user.is_wrangler  # Or a driver of theirs.
    return actor.is_wrangler and cue_user.casefold() in map(str.casefold, pool.members)


def pools_open_to(actor: Actor) -> list[Pool]:
    return [pool for pool in Pool.objects.order_by("name") if may_submit(pool, actor)]


def require_member(pool: Pool, actor: Actor, cue_user: str = "") -> None:
    if may_submit(pool, actor, cue_user):
        return
    others = [each for each in Pool.objects.order_by("name") if may_submit(each, actor, cue_user)]
    instead = f"use {first_few(others, MOST_NAMED)}, or " if others else ""
    name = cue_user if cue_user and actor.is_wrangler else actor.name
    raise PermissionDenied(
        f"The pool {pool} takes work only from its members ({first_few(pool.members, MOST_NAMED)})"
        f", and {name} is not one: {instead}ask a wrangler to be added.",
        "not_a_member",
    )


def capped(pool: Pool, priority: int, actor: Actor) -> int:
    """For a priority that the actor did not ask for."""
    if pool.max_priority is None or is_exempt(actor):
        return priority
    return min(priority, pool.max_priority)


def require_priority(pool: Pool, priority: int, actor: Actor, *, had: int = 0) -> None:
    """Work that `had` more than the ceiling in this pool may keep it, or come down."""
    if priority > max(capped(pool, priority, actor), had):
        raise PermissionDenied(
            f"The pool {pool} allows a priority of at most {pool.max_priority}, not {priority}. "
            f"Set {pool.max_priority} or less, or ask a wrangler for more.",
            "priority_too_high",
        )


def spelt_as_users(names: Iterable[str]) -> list[str]:
    """Each once, in the case of the one user that it can mean. Any other stays as it is."""
    users = set(User.objects.values_list("username", flat=True))
    by_folded: dict[str, str | None] = {}
    for user in users:
        by_folded[user.casefold()] = None if user.casefold() in by_folded else user
    return list(dict.fromkeys(by_folded.get(name.casefold()) or name for name in names))


def member_warnings(pool: Pool) -> list[str]:
    listed = User.objects.filter(username__in=pool.members)
    is_active = dict(listed.values_list("username", "is_active"))
    return [
        f"The member {name} is deactivated."
        if name in is_active
        else f"The member {name} is no user of this farm yet."
        for name in pool.members
        if not is_active.get(name)
    ]


@receiver(pre_save, sender=User)
def follow_renamed_user(instance: User, update_fields: Any, **_: Any) -> None:
    if instance.pk is None or (update_fields and "username" not in update_fields):
        return
    old = User.objects.filter(pk=instance.pk).values_list("username", flat=True).first()
    if old not in (None, instance.username):
        renamed = Func("members", Value(old), Value(instance.username), function="array_replace")
        Pool.objects.filter(members__contains=[old]).update(members=renamed)
