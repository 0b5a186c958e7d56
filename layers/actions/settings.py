"""Changes to the settings of a job or a layer, which may be running."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from django.db import transaction
from rest_framework.exceptions import NotFound, ValidationError

from layers.actions.setting_checks import (
    check_layer_changes,
    default_shell,
    find_limits,
    require_may_change_settings,
    resolve_job_settings,
)
from layers.history.memory import fit_learnt_memory, forget_learnt_memory
from layers.jobfile.declaring import Setting
from layers.jobfile.host_needs import COMMAND_KEYS, has_text_command
from layers.jobfile.likeness import Likeness
from layers.jobfile.settings import MAX_LIST_LENGTH
from layers.launch.revisions import REVISED_KEYS, keep_revisions
from layers.lifecycle.admission import admit_changes
from layers.lifecycle.dead_frames import forgive_dead_frames
from layers.lifecycle.frame_changes import FrameChanges
from layers.lifecycle.holds import guard_holds
from layers.lifecycle.locks import lock_job, lock_layer
from layers.models import Job, Layer
from sessions.access.actors import Actor
from sessions.actions.limits import limit_key
from sessions.common.bus import notify
from sessions.models import Demand, Limit, Seat


def pause_job(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    return _change_job("pause", job_id, {"paused": True}, actor, reason)


def resume_job(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    return _change_job("resume", job_id, {"paused": False}, actor, reason)


def update_job(job_id: int, changes: Mapping[str, Any], *, actor: Actor, reason: str = "") -> Job:
    return _change_job("update", job_id, changes, actor, reason)


@transaction.atomic
def update_layer(
    layer_id: int, changes: Mapping[str, Any], *, actor: Actor, reason: str = ""
) -> Layer:
    layer = lock_layer(layer_id, actor)
    settings = dict(changes)
    is_verbatim = settings.pop("verbatim", False)
    commands = {key: settings.get(key, getattr(layer, key)) for key in COMMAND_KEYS}
    if has_text_command(commands) and not settings.get("shell", layer.shell):
        settings["shell"] = default_shell(layer.job, actor)
    require_may_change_settings(layer, settings, actor)
    check_layer_changes(layer, settings, is_verbatim=is_verbatim)
    if settings.keys() & REVISED_KEYS:
        keep_revisions([layer])
    limits = find_limits(settings.get("limits", ()), layer.name)
    if "limits" in settings:
        settings["limits"] = list(limits)  # As they are stored, whatever case was typed.
    guard_holds(layer, settings, lambda key: layer.SETTINGS[key].stored(layer), actor, reason)
    details = describe_changes(layer, settings)
    if settings.pop("limits", None) is not None:
        _set_limits(layer.demand, limits.values())
    layer.change_settings(settings)
    _save_derived([layer])
    if "min_memory" in settings:
        forget_learnt_memory(layer)
    elif settings.keys() & {"tags", "min_cores", "min_gpus", "min_gpu_memory", "shell"}:
        fit_learnt_memory(layer.job, [layer])
    if "paused" in settings:
        frame_changes = FrameChanges()
        frame_changes.touch([layer.pk])
        frame_changes.settle()
    if settings.keys() & {"timeout", "timeout_llu"}:
        notify(review=layer.demand.grants.filter(ended_at=None).values_list("host_id", flat=True))
    actor.record("update", layer, job_id=layer.job_id, reason=reason, details=details)
    return layer


@transaction.atomic
def add_limit(layer_id: int, name: str, *, actor: Actor, reason: str = "") -> Layer:
    names = _with(_limit_names(lock_layer(layer_id, actor)), name, "name")
    return update_layer(layer_id, {"limits": names}, actor=actor, reason=reason)


@transaction.atomic
def drop_limit(layer_id: int, name: str, *, actor: Actor, reason: str = "") -> Layer:
    names = _limit_names(lock_layer(layer_id, actor))
    stored = next((each for each in names if limit_key(each) == limit_key(name)), name)
    names = _without(names, stored, "limit")
    return update_layer(layer_id, {"limits": names}, actor=actor, reason=reason)


@transaction.atomic
def add_output(layer_id: int, path: str, *, actor: Actor, reason: str = "") -> Layer:
    paths = _with(lock_layer(layer_id, actor).outputs, path, "path")
    return update_layer(layer_id, {"outputs": paths}, actor=actor, reason=reason)


@transaction.atomic
def drop_output(layer_id: int, path: str, *, actor: Actor, reason: str = "") -> Layer:
    paths = _without(lock_layer(layer_id, actor).outputs, path, "output")
    return update_layer(layer_id, {"outputs": paths}, actor=actor, reason=reason)


@transaction.atomic
def lift_holds(job_id: int, *, actor: Actor, reason: str = "") -> Job:
    """Let the job's owner change what wranglers set on it and its layers. The values stay."""
    actor.require_wrangler()
    job = lock_job(job_id, actor)
    layers = job.layers.exclude(held={})
    lifted = [*job.held, *(f"{layer.name}: {key}" for layer in layers for key in layer.held)]
    layers.update(held={})
    job.held = {}
    job.save(update_fields=["held"])
    actor.record("lift-holds", job, job_id=job_id, reason=reason, details={"lifted": lifted})
    return job


@transaction.atomic
def _change_job(
    action: str, job_id: int, changes: Mapping[str, Any], actor: Actor, reason: str
) -> Job:
    job = lock_job(job_id, actor)
    require_may_change_settings(job, changes, actor)
    if changes.keys() & REVISED_KEYS:
        keep_revisions(job.layers.all())
    settings = resolve_job_settings(changes, job.session.user_id)
    guard_holds(job, settings, partial(_job_setting, job), actor, reason)
    admit_changes(job, settings, actor)
    details = describe_changes(job, settings)
    job.change_settings(settings)
    if settings.get("paused") is False:
        forgive_dead_frames(job)
    if any(job.SETTINGS[key].reaches_process for key in settings):
        _save_derived(job.layers.select_related("demand"))
    if "reservation" in changes:
        fit_learnt_memory(job, job.layers.exclude(learnt_memory=None).select_related("demand"))
    if "priority" in changes and job.boosted_until:  # A priority set by hand is meant to stay.
        job.boosted_until = job.priority_before_boost = None
        job.save(update_fields=["boosted_until", "priority_before_boost"])
    actor.record(action, job, job_id=job_id, reason=reason, details=details)
    return job


def _save_derived(layers: Iterable[Layer]) -> None:
    """Store what follows from these layers' settings and their job's."""
    layers = list(layers)
    Layer.objects.bulk_update([each for each in layers if each.note_likeness()], Likeness._fields)
    changed = [layer.demand for layer in layers if layer.note_host_needs()]
    Demand.objects.bulk_update(changed, ["shell", "capabilities"])


def _job_setting(job: Job, key: str) -> Any:
    if key == "priority" and job.boosted_until:
        return job.priority_before_boost
    return job.SETTINGS[key].stored(job)


def describe_changes(work: Job | Layer, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The audit entry's details: each setting's old and new value. Call before the change."""
    changes = [(work.SETTINGS[key], value) for key, value in settings.items()]
    return {
        each.key: {"from": audited(each, each.stored(work)), "to": audited(each, value)}
        for each, value in changes
    }


def audited(setting: Setting, stored: Any) -> Any:
    """Everyone reads the audit trail, so it gets only the names in a secret mapping."""
    if setting.secret:
        return sorted(stored) if isinstance(stored, dict) else "hidden"
    return setting.represent(stored)


def _set_limits(demand: Demand, limits: Iterable[Limit]) -> None:
    """Running frames take a seat in a new limit, and keep theirs in a dropped one."""
    limits = list(limits)
    demand.limits.set(limits)
    live = demand.seat_holders()
    seats = [Seat(grant_id=pk, host_id=host, limit=limit) for pk, host in live for limit in limits]
    Seat.objects.bulk_create(seats, ignore_conflicts=True)


def _limit_names(layer: Layer) -> list[str]:
    return layer.SETTINGS["limits"].stored(layer)


def _with(items: list[str], item: str, field: str) -> list[str]:
    if item in items:
        return items
    if len(items) >= MAX_LIST_LENGTH:
        raise ValidationError({field: f"A layer has at most {MAX_LIST_LENGTH} of these."})
    return [*items, item]


def _without(items: list[str], item: str, noun: str) -> list[str]:
    if item not in items:
        raise NotFound(f"The layer has no {noun} {item}.")
    return [other for other in items if other != item]
