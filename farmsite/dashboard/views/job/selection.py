"""Acts on every frame that the page's filters select, once it has said how many that is."""

from functools import partial
from typing import Any, NamedTuple

from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe
from rest_framework import serializers
from rest_framework.exceptions import APIException

from farmsite.dashboard.buttons import form_button
from farmsite.wrangling.overview import ranges_by_layer
from layers.actions.commands import CommandPreview, count_command, queue_command
from layers.commands.confirmations import confirm_frames, read_confirmation
from layers.commands.targets import QUEUED, changeable_frames, selected_frames
from layers.lifecycle.locks import changeable_job
from layers.models import Command, FrameState
from layers.models.frames import STALE
from layers.models.selection import among, count_frames
from sessions.access.actors import Actor
from sessions.access.requests import actor_for
from sessions.common.errors import refusal_text
from sessions.common.values.fields import validated
from sessions.common.wording import count_of

Verb = Command.Verb
MOST_LAYERS_NAMED = 12


class Operation(NamedTuple):
    label: str
    verb: Verb
    effect: str
    arguments: dict[str, Any]


OPERATIONS = {
    "retry": Operation("Retry", Verb.RETRY_FRAMES, "They run again; any running now stop.", {}),
    "redo": Operation(
        "Retry with dependants",
        Verb.RETRY_FRAMES,
        "They run again, and so does all that was made from them.",
        {"dependants": True},
    ),
    "eat": Operation("Eat", Verb.EAT_FRAMES, "They are given up; what waits for them starts.", {}),
    "kill": Operation("Kill", Verb.KILL_FRAMES, "They stop and wait again, using no retry.", {}),
    "done": Operation("Mark done", Verb.MARK_DONE_FRAMES, "They count as succeeded.", {}),
    "next": Operation(
        "Run next", Verb.REORDER_FRAMES, "They go to the front of their layer.", {"order": "first"}
    ),
    "last": Operation(
        "Run last", Verb.REORDER_FRAMES, "They go to the back of their layer.", {"order": "last"}
    ),
}
# These take the whole job, whatever is listed.
STALE_OPERATIONS = {
    "redo-stale": Operation(
        "Redo stale frames",
        Verb.RETRY_FRAMES,
        "They run again, in order, from the frames that replaced their inputs.",
        {"stale": True, "dependants": True},
    ),
    "keep-stale": Operation(
        "Keep stale frames",
        Verb.MARK_DONE_FRAMES,
        "They stay as they are, and are no longer marked.",
        {"stale": True},
    ),
}


class SelectionForm(serializers.Serializer):
    operation = serializers.ChoiceField([*OPERATIONS, *STALE_OPERATIONS])
    layer = serializers.IntegerField(default=None, allow_null=True)
    state = serializers.ChoiceField(FrameState.choices, default="", allow_blank=True)
    range = serializers.CharField(default="", allow_blank=True)


class SelectionRequest:
    """An operation on a selection, by someone who may change the job."""

    def __init__(self, job_id: int, form: QueryDict, actor: Actor) -> None:
        self.job, self.actor = changeable_job(job_id, actor), actor
        self.given = validated(SelectionForm, form)
        self.operation = (OPERATIONS | STALE_OPERATIONS)[self.given["operation"]]
        self.layer_id, self.arguments = None, self.operation.arguments
        if self.given["operation"] in OPERATIONS:
            # With no state named, the commands would take the dead frames alone.
            states = [self.given["state"]] if self.given["state"] else FrameState.values
            self.layer_id = self.given["layer"]
            self.arguments = {
                **self.arguments,
                "state": states,
                "range": self.given["range"] or None,
            }

    def command(self, confirmation: str = "") -> Command:
        command = Command(
            job=self.job, layer_id=self.layer_id, verb=self.operation.verb, arguments=self.arguments
        )
        if confirmation:
            confirmed = read_confirmation(confirmation)
            command.confirmation = confirmed.for_command(self.job.pk, other_jobs=False)
        return command

    def question(self) -> dict[str, Any]:
        verb = self.operation.verb
        counted = count_command(verb, self.job.pk, self.layer_id, self.arguments, actor=self.actor)
        frames = counted.frames.filter(QUEUED) if verb == Verb.REORDER_FRAMES else counted.frames
        confirmation = confirm_frames(frames)
        selected = selected_frames(self.command())
        if self.arguments.get("stale"):
            selected = selected.filter(STALE)
        downstream = []
        if self.arguments.get("dependants"):
            others = frames.exclude(among("pk", selected.values_list("pk", flat=True)))
            layers = others.values("layer__job", "layer__job__session__name", "layer__name")
            downstream = list(layers.annotate(frames=Sum("size")).order_by("-frames"))
        downstream_count = sum(layer["frames"] for layer in downstream)
        return {
            "order": self,
            "confirmation": confirmation,
            "selected": count_frames(selected),
            "affected": count_frames(frames) - downstream_count,
            "downstream": downstream_count,
            "downstream_layers": downstream[:MOST_LAYERS_NAMED],
            "left_stale": counted.stale,
            "warnings": counted.warnings,
        }

    def queue(self, confirmation: str, reason: str) -> int:
        """Returns how many frames it is to change."""
        verb = self.operation.verb
        queue = partial(
            queue_command,
            verb,
            self.job.pk,
            actor=self.actor,
            reason=reason,
            confirmation=confirmation,
        )
        if verb != Verb.REORDER_FRAMES:
            counted = CommandPreview(queue(self.layer_id, self.arguments))
            return counted.count + counted.elsewhere
        frames = changeable_frames(self.command(confirmation)).filter(QUEUED)
        for layer_id, text in ranges_by_layer(frames).items():
            queue(layer_id, {**self.operation.arguments, "range": text})
        return count_frames(frames)


@login_required
@require_safe
def count(request: HttpRequest, job_id: int) -> HttpResponse:
    """The question to ask before acting, or why there is none."""
    try:
        context = SelectionRequest(job_id, request.GET, actor_for(request, "dashboard")).question()
    except APIException as refusal:
        context = {"refusal": refusal_text(refusal)}
    return render(request, "dashboard/job/question.html", context)


@form_button
@transaction.atomic
def act(actor: Actor, reason: str, form: QueryDict, job_id: int) -> str:
    order = SelectionRequest(job_id, form, actor)
    frames = order.queue(form.get("confirmation", ""), reason)
    return f"{order.operation.label}: {count_of(frames, 'frame')}."
