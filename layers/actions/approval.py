"""Lets a layer with `approval: true` start."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from layers.lifecycle.frame_changes import FrameChanges
from layers.lifecycle.locks import lock_layer
from layers.models import Layer
from sessions.access.actors import Actor
from sessions.common.errors import Conflict


@transaction.atomic
def approve_layer(
    layer_id: int, *, actor: Actor, reason: str = "", asked_at: datetime | None = None
) -> Layer:
    """With `asked_at`, refuses if the layer has asked anew since the approver looked."""
    layer = lock_layer(layer_id, actor)
    if not layer.approval:
        raise Conflict(f"Layer {layer} needs no approval.", "no_approval")
    if layer.approved_at:
        return layer
    if asked_at and asked_at != layer.asked_at:
        problem = f"What {layer} waits for has changed since you looked, so it is not approved."
        raise Conflict(problem, "changed")
    layer.approved_at, layer.approved_by = timezone.now(), actor.name
    layer.save(update_fields=["approved_at", "approved_by"])
    changes = FrameChanges()
    changes.touch([layer.pk])
    changes.settle()
    actor.record("approve", layer, job_id=layer.job_id, reason=reason)
    return layer
