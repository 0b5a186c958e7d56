"""What a wrangler imposes on someone else's job holds until a wrangler lifts it.

A job's or a layer's `held` has an entry for each such setting: who set it, when and why, the
`value` that they set, and what it `was` before.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from django.db import models
from django.utils import timezone
from rest_framework.exceptions import PermissionDenied

from layers.jobfile.declaring import different
from layers.models import Job, Layer
from sessions.access.actors import Actor

KILLED = "killed"
BY_HOOK = "by_hook"  # The mark of a hold that the site's submission hook made.
SWITCHES = ("paused", KILLED)


def guard_holds(
    work: Job | Layer,
    changes: Mapping[str, Any],
    current: Callable[[str], Any],
    actor: Actor,
    reason: str = "",
) -> None:
    """Before a locked job or layer is changed: refuse its owner, or note what a wrangler set."""
    values = {key: plain(value) for key, value in changes.items()}
    _refuse_broken_holds(work, values, actor)
    if not actor.is_wrangler:
        return
    job = work if isinstance(work, Job) else work.job
    imposes = actor.user is not None and actor.user.pk != job.session.user_id
    held = dict(work.held)
    for key, value in values.items():
        earlier = held.get(key)
        if earlier and (value == plain(current(key)) or not _may_lift(earlier, actor)):
            continue
        # A pause holds even if the owner had paused the job first.
        before: Any = False if key in SWITCHES else plain(current(key))
        was = earlier["was"] if earlier else before
        held.pop(key, None)
        if imposes and _breaks_hold(work, key, was, value):
            added = sorted(set(value) - set(was)) if isinstance(value, list) else value
            who = {"by": actor.name, "at": timezone.now().isoformat(), "reason": reason}
            held[key] = who | {"value": added, "was": was}
    if held != work.held:
        work.held = held
        work.save(update_fields=["held"])


def refuse_held_retry(job: Job, actor: Actor) -> None:
    _refuse_broken_holds(job, {KILLED: False}, actor)


def _breaks_hold(work: Job | Layer, key: str, value: Any, held: Any) -> bool:
    held_against = different if key == KILLED else work.SETTINGS[key].held_against
    return held_against is not None and held_against(value, held)


def _undoes(work: Job | Layer, key: str, value: Any, hold: Mapping[str, Any]) -> bool:
    """Whether `value` breaks the hold. A hook's hold with no `held_against` allows no change."""
    held = hold["value"]
    if not hold.get(BY_HOOK) or work.SETTINGS[key].held_against:
        return _breaks_hold(work, key, value, held)
    if isinstance(held, dict):
        return any(value.get(name) != entry for name, entry in held.items())
    return bool(value != held)


def _may_lift(hold: Mapping[str, Any], actor: Actor) -> bool:
    """A wrangler may lift any hold. The OpenCue gateway, open to anyone, lifts only its own."""
    return actor.is_wrangler and (actor.via != "opencue" or hold["by"] == actor.name)


def _refuse_broken_holds(work: Job | Layer, values: Mapping[str, Any], actor: Actor) -> None:
    for key, value in values.items():
        hold = work.held.get(key)
        if hold and not _may_lift(hold, actor) and _undoes(work, key, value, hold):
            did = key if key in SWITCHES else f"set the {key} of"
            why = f" ({hold['reason']})" if hold["reason"] else ""
            raise PermissionDenied(
                f"{hold['by']} {did} {work._meta.verbose_name} {work}{why}. "
                "That holds until a wrangler lifts it.",
                "held",
            )


def plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.timestamp()
    return value.pk if isinstance(value, models.Model) else value
