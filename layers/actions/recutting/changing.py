"""A new range or chunk for a layer, which may be running or have ended."""

import secrets
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from django.core import signing
from django.db import transaction
from django.db.models import F
from rest_framework.exceptions import ValidationError

from layers.actions.dependencies import GRAPH_LOCK
from layers.actions.recutting.dependants import on_chunks, relink
from layers.actions.recutting.outdated import find_outdated, following_jobs, remake
from layers.actions.recutting.plan import OldChunk, has_a_file_a_frame, plan_recut
from layers.actions.recutting.report import Recut, report_of
from layers.actions.recutting.rows import place_as_written, replace_chunks
from layers.actions.setting_checks import check_layer_changes, require_may_change_settings
from layers.actions.settings import describe_changes, update_layer
from layers.dependencies.loops import refuse_loops
from layers.dependencies.sizes import refuse_too_many
from layers.jobfile import DRIVER
from layers.jobfile.chunks import frame_taker
from layers.jobfile.declaring import StoredSettings
from layers.jobfile.ranges import MAX_FRAMES, TOO_MANY_FRAMES, format_range, parse_range
from layers.lifecycle.admission import admit_more_work, cap_if_reopened
from layers.lifecycle.frame_changes import FrameChanges
from layers.lifecycle.holds import guard_holds, refuse_held_retry
from layers.lifecycle.locks import changeable_job, lock_layer
from layers.models import Dependency, Job, Layer
from sessions.access.actors import Actor
from sessions.access.once import REMEMBERED_FOR, once
from sessions.actions.locking import lock_advisory, lock_sessions, wait_until_free
from sessions.common.errors import Conflict
from sessions.common.rows import find_row
from sessions.ledger import lock_free_sessions
from sessions.models import Demand

SALT = "layers.recut"
RECUT_KEYS = frozenset(key for key, each in Layer.SETTINGS.items() if each.recuts)


def lock_to_recut(layer_id: int, actor: Actor) -> Layer:
    """Lock the layer's job, the dependency graph, and the jobs linked with it or following it."""
    job_id = find_row(Layer.objects.only("job"), layer_id).job_id
    changeable_job(job_id, actor)
    jobs = following_jobs(job_id, actor) | _linked_jobs(layer_id)
    if Dependency.objects.filter(job__in=jobs).exists():
        wait_until_free(jobs)  # Waiting with the graph locked would stall every other change to it.
        lock_advisory(GRAPH_LOCK)
    lock_sessions(jobs)
    if not jobs.issuperset(_linked_jobs(layer_id)):
        raise Conflict("Another job has just come to wait for this layer. Try again.", "changed")
    return lock_layer(layer_id, actor)


@transaction.atomic
def preview_recut(layer_id: int, changes: Mapping[str, Any], *, actor: Actor) -> tuple[Recut, str]:
    """What `recut_layer` would do, found by doing it and rolling back, and its confirmation."""
    layer = lock_to_recut(layer_id, actor)
    signed = [secrets.token_hex(8), _asked(layer, changes), str(layer.recut_at)]
    report = _change(layer, changes, actor, "")
    transaction.set_rollback(True)
    return report, signing.dumps(signed, salt=SALT)


@transaction.atomic
def recut_layer(
    layer_id: int,
    changes: Mapping[str, Any],
    *,
    actor: Actor,
    reason: str = "",
    confirmation: str = "",
) -> Recut:
    """Change `frames` or `chunk`, and any other settings. With a `confirmation`, as previewed.

    With `keep_stale` among the changes, what was made from the old range is not made again.
    """
    layer = lock_to_recut(layer_id, actor)
    if not confirmation:
        return _change(layer, changes, actor, reason)
    try:
        key, asked, recut_at = signing.loads(confirmation, salt=SALT, max_age=REMEMBERED_FOR)
    except signing.BadSignature:
        asked = None
    if asked != _asked(layer, changes):
        problem = "This confirmation is too old, or for another change. Preview it again."
        raise ValidationError({"confirmation": problem})

    def change() -> Recut:
        if recut_at != str(layer.recut_at):
            raise Conflict(
                f"The frames of {layer} have changed since that was counted, so nothing was done.",
                "changed",
            )
        return _change(layer, changes, actor, reason)

    return Recut(*once(actor, f"recut {key}", change))


def _asked(layer: Layer, changes: Mapping[str, Any]) -> str:
    asked = layer.pk, changes.get("frames"), changes.get("chunk"), bool(changes.get("keep_stale"))
    return sha256(str(asked).encode()).hexdigest()


def _linked_jobs(layer_id: int) -> set[int]:
    return {pk for pair in on_chunks(layer_id).values_list("job", "on_job") for pk in pair}


def _change(layer: Layer, changes: Mapping[str, Any], actor: Actor, reason: str) -> Recut:
    others = {key: value for key, value in changes.items() if key not in RECUT_KEYS}
    keep_stale = others.pop("keep_stale", False)
    asked = {key: changes[key] for key in RECUT_KEYS & changes.keys()}
    if "frames" in asked:
        asked["frames"] = format_range(asked["frames"])
    settings = {
        key: value for key, value in asked.items() if value != layer.SETTINGS[key].stored(layer)
    }
    report = Recut()
    if settings:
        require_may_change_settings(layer, settings, actor)
        is_verbatim = others.get("verbatim", False)
        check_layer_changes(layer, others | settings, is_verbatim=is_verbatim)
        report = _recut(layer, settings, others, actor, reason, keep_stale=keep_stale)
    if others.keys() - {"verbatim"}:
        update_layer(layer.pk, others, actor=actor, reason=reason)
    return report


def _recut(
    layer: Layer,
    settings: Mapping[str, Any],
    others: Mapping[str, Any],
    actor: Actor,
    reason: str,
    *,
    keep_stale: bool,
) -> Recut:
    if layer.name == DRIVER:
        raise ValidationError({"frames": "A job's driver has one frame."})
    job, old = layer.job, parse_range(layer.range)
    wanted = parse_range(settings["frames"]) if "frames" in settings else old
    if (growth := len(wanted) - layer.total) > 0:
        if job.total + growth > MAX_FRAMES:
            raise ValidationError({"frames": TOO_MANY_FRAMES})
        with_edges = layer.depends.filter(type__in=Dependency.WITH_EDGES)
        refuse_too_many([(entry, growth) for entry in with_edges.values("type")], job.pk)
    guard_holds(layer, settings, lambda key: layer.SETTINGS[key].stored(layer), actor, reason)
    rows = layer.frames.values_list("pk", "frames", "state", "position", "left_killed")
    plan = plan_recut(
        [OldChunk(*row) for row in rows],
        wanted,
        settings.get("chunk", layer.chunk),
        frame_taker({**StoredSettings(layer), **others}),
        resize="chunk" in settings,
        may_cut_finished=has_a_file_a_frame(layer.outputs),
    )
    # `lock_to_recut` took these locks, except on a job that has become active since.
    following = lock_free_sessions(following_jobs(job.pk, actor))
    locked = following | _linked_jobs(layer.pk)
    remake_in = () if keep_stale else following
    outdated = find_outdated(layer, plan, old, wanted, locked=locked, remake_in=remake_in)
    if plan.added or plan.redone or outdated.remade:
        refuse_held_retry(job, actor)
        admit_more_work(job, actor)
    details = describe_changes(layer, settings)
    changes = FrameChanges()
    because = f": {reason}" if reason else "."
    replace_chunks(layer, plan, f"{actor.name} changed the layer's frames{because}", changes)
    layer.change_settings(settings)
    shared = set(old).intersection(wanted)
    if [n for n in old if n in shared] != [n for n in wanted if n in shared]:
        place_as_written(layer, wanted)
    # The leader reads the head of a layer's queue again when its demand is written.
    Demand.objects.filter(pk=layer.pk).update(waiting=F("waiting"))
    relink(layer, plan, changes)
    if on_chunks(layer.pk).exists():
        refuse_loops(job.pk)
    remake(layer, plan, outdated, changes, actor)
    cap_if_reopened(job, actor)
    actor.record("update", layer, job_id=job.pk, reason=reason, details=details)
    is_active = Job.objects.filter(pk=job.pk, state=Job.State.ACTIVE).exists()
    reopens = is_active and job.state != Job.State.ACTIVE
    return report_of(layer, plan, outdated, old, reopens=reopens)
