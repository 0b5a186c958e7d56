"""Acts on every frame that the page's filters select, once it has said how many that is."""

from typing import Any, NamedTuple

from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_safe
from rest_framework import serializers
from rest_framework.exceptions import APIException

from farmsite.dashboard.buttons import form_button
from layers import actions
from layers.commands.downstream import downstream_of
from layers.commands.targets import CHANGEABLE, selected_frames
from layers.guards import changeable_job
from layers.insight.overview import ranges_by_layer
from layers.models import Command, Frame, FrameState
from layers.selection import among
from sessions.access.actors import Actor
from sessions.access.errors import refusal_text
from sessions.access.requests import actor_for
from sessions.values.fields import validated

Verb = Command.Verb
UNSTARTED = Q(state__in=[FrameState.WAITING, FrameState.DEPEND])
MOST_STALE_LAYERS = 12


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


class SelectionForm(serializers.Serializer):
    operation = serializers.ChoiceField(list(OPERATIONS))
    layer = serializers.IntegerField(default=None, allow_null=True)
    state = serializers.ChoiceField(FrameState.choices, default="", allow_blank=True)
    range = serializers.CharField(default="", allow_blank=True)


class Order:
    """An operation on a selection, by someone who may change the job."""

    def __init__(self, job_id: int, form: QueryDict, actor: Actor) -> None:
        self.job = changeable_job(job_id, actor)
        self.given = validated(SelectionForm, form)
        self.operation = OPERATIONS[self.given["operation"]]
        # With no state named, the commands would take the dead frames alone.
        states = [self.given["state"]] if self.given["state"] else FrameState.values
        self.selection = {"state": states, "range": self.given["range"] or None}

    @property
    def selected(self) -> QuerySet[Frame]:
        scope = {"job": self.job, "layer_id": self.given["layer"]}
        return selected_frames(Command(**scope, arguments=self.selection))

    @property
    def affected(self) -> QuerySet[Frame]:
        return self.selected.filter(CHANGEABLE.get(self.operation.verb, UNSTARTED))

    def stale_layers(self) -> list[dict[str, Any]]:
        """The started work downstream of the selection, by layer."""
        own = set(self.selected.values_list("pk", flat=True))
        reached = set().union(*downstream_of(self.job.pk, own).values()) - own
        frames = Frame.objects.filter(among("pk", reached)).exclude(UNSTARTED)
        layers = frames.values("layer__job", "layer__job__session__name", "layer__name")
        return [dict(row) for row in layers.annotate(frames=Count("pk")).order_by("-frames")]


@login_required
@require_safe
def count(request: HttpRequest, job_id: int) -> HttpResponse:
    """The question to ask before acting, or why there is none."""
    context: dict[str, Any]
    try:
        order = Order(job_id, request.GET, actor_for(request, "dashboard"))
        context = {"order": order, "selected": order.selected.count()}
        context["affected"] = order.affected.count()
        if order.operation.arguments.get("dependants"):
            layers = order.stale_layers()
            context["stale"] = sum(layer["frames"] for layer in layers)
            context["stale_layers"] = layers[:MOST_STALE_LAYERS]
    except APIException as refusal:
        context = {"refusal": refusal_text(refusal)}
    return render(request, "dashboard/job/question.html", context)


@form_button
@transaction.atomic
def act(actor: Actor, reason: str, form: QueryDict, job_id: int) -> str:
    order = Order(job_id, form, actor)
    label, verb, _, arguments = order.operation
    affected = order.affected.count()
    selections: dict[Any, Any] = {order.given["layer"]: order.selection}
    if verb == Verb.REORDER_FRAMES:
        selections = {pk: {"range": text} for pk, text in ranges_by_layer(order.affected).items()}
    for layer_id, selection in selections.items():
        actions.queue_command(
            verb, job_id, layer_id, selection | arguments, actor=actor, reason=reason
        )
    return f"{label}: {affected:,} frame{pluralize(affected)}."
