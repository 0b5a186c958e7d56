"""Accepts commands. Nothing here waits for the job's lock, so acceptance is always quick."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from rest_framework.exceptions import NotFound, ValidationError

from layers.commands.downstream import downstream_of
from layers.commands.queue import enqueue
from layers.commands.targets import (
    CHANGEABLE,
    changeable_frames,
    droppable_dependencies,
    layers_of,
    selected_frames,
)
from layers.guards import changeable_job
from layers.jobfile.ranges import parse_range
from layers.models import Command, Frame
from layers.selection import among, read_range
from sessions.access.actors import Actor

MOST_IDS_AUDITED = 100


def kill_job(job_id: int, *, actor: Actor, reason: str = "") -> Command:
    return queue_command(Command.Verb.KILL_JOB, job_id, None, {}, actor=actor, reason=reason)


@transaction.atomic
def queue_command(
    verb: str,
    job_id: int,
    layer_id: int | None,
    arguments: Mapping[str, Any],
    *,
    actor: Actor,
    reason: str = "",
) -> Command:
    command = _checked_command(verb, job_id, layer_id, arguments, actor, reason)
    command.save()
    enqueue(job_id)
    details = {**arguments, "command": command.pk}
    if len(details.get("ids") or ()) > MOST_IDS_AUDITED:
        details["ids"] = f"{len(details['ids'])} frames"
    actor.record(verb, command.layer or command.job, job_id=job_id, reason=reason, details=details)
    return command


def count_selection(
    verb: str,
    job_id: int,
    layer_id: int | None,
    arguments: Mapping[str, Any],
    *,
    actor: Actor,
) -> int:
    """How many things the command would change now."""
    command = _checked_command(verb, job_id, layer_id, arguments, actor, reason="")
    if verb == Command.Verb.DROP_DEPENDS:
        return droppable_dependencies(command).count()
    if arguments.get("dependants"):
        stale = downstream_of(job_id, set(selected_frames(command).values_list("pk", flat=True)))
        return Frame.objects.filter(among("pk", stale[job_id]), CHANGEABLE[verb]).count()
    return changeable_frames(command).count()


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
        verb=Command.Verb(verb),
        arguments={key: value for key, value in arguments.items() if value is not None},
        reason=reason,
        user=actor.user,
    )
    if actor.only_job_id is not None:
        command.arguments["this_job_only"] = True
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
    held = set().union(*map(parse_range, ranges))
    first, last = min(held), max(held)
    if min(wanted) < first or max(wanted) > last:
        outside = min(wanted) if min(wanted) < first else max(wanted)
        raise ValidationError(
            {"range": f"Frame {outside} is outside {where}, which runs from {first} to {last}."}
        )
    if held.isdisjoint(wanted):
        raise ValidationError({"range": f"None of these frames is in {where}."})
