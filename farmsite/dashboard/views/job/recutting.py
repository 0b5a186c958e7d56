"""The dialog that gives a layer another range or chunk, once it has said what that does."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from rest_framework.exceptions import APIException

from farmsite.dashboard.buttons import edited, form_button
from layers.actions.recutting.changing import RECUT_KEYS, preview_recut, recut_layer
from layers.jobfile.serializers import LayerEditSerializer
from layers.models import Layer
from sessions.access.actors import Actor
from sessions.access.requests import actor_for
from sessions.common.errors import refusal_text
from sessions.common.values.fields import validated


@login_required
@require_safe
def ask(request: HttpRequest, layer_id: int) -> HttpResponse:
    layer = get_object_or_404(Layer, pk=layer_id)
    frames = Layer.SETTINGS["frames"].notation.in_job_file(layer.range)
    now = {"frames": frames, "chunk": layer.chunk, "was_frames": frames, "was_chunk": layer.chunk}
    context: dict[str, Any] = {"layer": layer, "typed": now | request.GET.dict()}
    try:
        if changes := _changes(request.GET):
            actor = actor_for(request, "dashboard")
            context["recut"], context["confirmation"] = preview_recut(
                layer_id, changes, actor=actor
            )
    except APIException as refusal:
        context["refusal"] = refusal_text(refusal)
    return render(request, "dashboard/job/recut.html", context)


@form_button
def act(actor: Actor, reason: str, form: QueryDict, layer_id: int) -> str:
    confirmation = form.get("confirmation", "")
    recut = recut_layer(
        layer_id, _changes(form), actor=actor, reason=reason, confirmation=confirmation
    )
    return " ".join(["Changed.", *recut.effects])


def _changes(form: QueryDict) -> dict[str, Any]:
    changes = validated(LayerEditSerializer, edited(form, *RECUT_KEYS), partial=True)
    return changes and changes | {"keep_stale": "keep_stale" in form}
