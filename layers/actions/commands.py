"""Accepts commands. Nothing here waits for the job's lock, so acceptance is always quick."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from rest_framework.exceptions import NotFound, ValidationError

from layers.commands.confirmations import confirm_frames, read_confirmation
from layers.commands.cuts import refuse_cut_chunks
from layers.commands.queue import enqueue
from layers.commands.retries import RetryPlan
from layers.commands.stale import could_go_stale
from layers.commands.targets import changeable_frames, droppable_dependencies, layers_of
from layers.jobfile.ranges import each_written
from layers.lifecycle.admission import admit_retry
from layers.lifecycle.holds import refuse_held_retry
from layers.lifecycle.locks import changeable_job
from layers.models import Command, Frame, Layer
from layers.models.selection import among, count_frames, read_range
from layers.why.warnings import deleted_limit_warnings
from sessions.access.actors import Actor
from sessions.access.once import once

MOST_IDS_AUDITED = 100

Verb = Command.Verb


class CommandPreview:
    """What a command would change now, for asking before it is queued."""

    def __init__(self, command: Command) -> None:
        self._command = command
        self._retry = RetryPlan(command) if command.verb == Verb.RETRY_FRAMES else None
        self.frames = self._retry.redone if self._retry else changeable_frames(command)

    @cached_property
    def count(self) -> int:
        """How many frames of its own job, or dependencies, the command would change."""
        if self._command.verb == Verb.DROP_DEPENDS:
            return droppable_dependencies(self._command).count()
        return count_frames(self.frames.filter(layer__job=self._command.job_id))

    @cached_property
    def elsewhere(self) -> int:
        """The frames of other jobs that a retry with dependants would redo."""
        return count_frames(self.frames.exclude(layer__job=self._command.job_id))

    @cached_property
    def stale(self) -> int:
        """The frames, of any job, that a retry would leave stale."""
        ids = set().union(*self._retry.left_behind().values()) if self._retry else ()
        return count_frames(could_go_stale(Frame.objects.filter(among("pk", ids))))

    @cached_property
    def warnings(self) -> list[str]:
        return retry_warnings(self.frames) if self._retry else []

    @cached_property
    def confirmation(self) -> str:
        return confirm_frames(self.frames)


def retry_warnings(frames: QuerySet[Frame]) -> list[str]:
    layers = Layer.objects.filter(pk__in=frames.values("layer"), demand__deleted_limits__len__gt=0)
    return deleted_limit_warnings(layers.only("pk"))


def kill_job(job_id: int, *, actor: Actor, reason: str = "") -> Command:
    return queue_command(Verb.KILL_JOB, job_id, None, {}, actor=actor, reason=reason)


def count_command(
    verb: str, job_id: int, layer_id: int | None, arguments: Mapping[str, Any], *, actor: Actor
) -> CommandPreview:
    command = _checked_command(verb, job_id, layer_id, arguments, actor, reason="")
    refuse_cut_chunks(command)
    return CommandPreview(command)


@transaction.atomic
def queue_command(
    verb: str,
    job_id: int,
    layer_id: int | None,
    arguments: Mapping[str, Any],
    *,
    actor: Actor,
    reason: str = "",
    confirmation: str = "",
) -> Command:
    """Store and enqueue a command. A `confirmation` limits it to the counted frames, once."""
    command = _checked_command(verb, job_id, layer_id, arguments, actor, reason)
    key = ""
    if confirmation:
        confirmed = read_confirmation(confirmation)
        reaches_out = bool(arguments.get("dependants"))
        command.confirmation = confirmed.for_command(job_id, other_jobs=reaches_out)
        key = f"{confirmed.key} {verb} {job_id} {layer_id}"
    first = once(actor, key, lambda: _store(command, actor))
    return command if command.pk else Command.objects.get(pk=first)


def _store(command: Command, actor: Actor) -> int:
    refuse_cut_chunks(command)
    command.save()
    enqueue(command.job_id)
    details = {**command.arguments, "command": command.pk}
    details.pop("this_job_only", None)
    details.pop("through_gateway", None)
    if len(ids := details.get("ids") or ()) > MOST_IDS_AUDITED:
        details["ids"] = f"{count_frames(Frame.objects.filter(among('pk', ids)))} frames"
    target = command.layer or command.job
    actor.record(
        command.verb, target, job_id=command.job_id, reason=command.reason, details=details
    )
    return command.pk


def _checked_command(
    verb: str,
    job_id: int,
    layer_id: int | None,
    arguments: Mapping[str, Any],
    actor: Actor,
    reason: str,
) -> Command:
    command = Command(
        job=changeable_job(job_id, actor),
        layer_id=layer_id,
        verb=Verb(verb),
        arguments={key: value for key, value in arguments.items() if value is not None},
        reason=reason,
        user=actor.user,
    )
    if actor.only_job_id is not None:
        command.arguments["this_job_only"] = True
    if verb == Verb.RETRY_FRAMES:
        refuse_held_retry(command.job, actor)
        admit_retry(command.job, actor)
        if actor.via == "opencue":
            command.arguments["through_gateway"] = True
    layers = layers_of(command)
    if not layers:
        raise NotFound(f"Job {job_id} has no layer {layer_id or 'but its driver'}.")
    where = f"layer {layers[0].name}" if layer_id else f"job {job_id}"
    if ids := command.arguments.get("ids"):
        found = Frame.objects.filter(among("pk", ids), layer__in=layers)
        if strangers := set(ids).difference(found.values_list("pk", flat=True)):
            raise ValidationError({"ids": f"The frame with id {min(strangers)} is not in {where}."})
    if text := command.arguments.get("range"):
        _check_range(read_range(text), {layer.range for layer in layers}, where)
    return command


def _check_range(wanted: list[int], ranges: set[str], where: str) -> None:
    """A range may span the gaps of a stepped layer, but not run past its ends."""
    first = min(min(each_written(text)) for text in ranges)
    last = max(max(each_written(text)) for text in ranges)
    if min(wanted) < first or max(wanted) > last:
        outside = min(wanted) if min(wanted) < first else max(wanted)
        raise ValidationError(
            {"range": f"Frame {outside} is outside {where}, which runs from {first} to {last}."}
        )
    if set(wanted).isdisjoint(chain.from_iterable(map(each_written, ranges))):
        raise ValidationError({"range": f"None of these frames is in {where}."})
