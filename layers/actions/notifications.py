import secrets
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models.functions import Now
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from layers.models import Delivery, Webhook
from layers.notifications.webhooks import check_url
from sessions.access.actors import Actor
from sessions.common.rows import assign, lock_row, save_named
from sessions.common.values.fields import BoundedListField, NameField, StrictSerializer
from sessions.models.events import ANNOUNCED_KINDS

HIDDEN = "(changed)"


class WebhookSettingsSerializer(StrictSerializer):
    name = NameField()
    url = NameField(max_length=2000)
    secret = NameField(
        allow_blank=True, required=False, min_length=16, help_text="Empty for a random one."
    )
    events = BoundedListField(
        child=serializers.ChoiceField(ANNOUNCED_KINDS),
        max_length=len(ANNOUNCED_KINDS),
        default=list(ANNOUNCED_KINDS),
    )
    enabled = serializers.BooleanField(required=False)


@transaction.atomic
def save_webhook(
    webhook_id: int | None, changes: Mapping[str, Any], *, actor: Actor, reason: str = ""
) -> Webhook:
    """Without an id, makes a new one. An empty secret is replaced by a random one."""
    actor.require_admin()
    webhook = lock_row(Webhook, webhook_id) if webhook_id else Webhook()
    if changes.get("url", webhook.url) != webhook.url:
        webhook.wait_until = None
    assign(webhook, changes)
    webhook.secret = webhook.secret or secrets.token_urlsafe(32)
    try:
        check_url(webhook.url)
    except ValueError as error:
        raise ValidationError({"url": str(error)}) from None
    save_named(webhook)
    # Every user reads the audit trail, and an address's path is often a secret too.
    shown = {"secret": HIDDEN, "url": urlsplit(webhook.url).netloc}
    details = {key: shown.get(key, value) for key, value in changes.items()}
    actor.record("update" if webhook_id else "create", webhook, reason=reason, details=details)
    return webhook


@transaction.atomic
def delete_webhook(webhook_id: int, *, actor: Actor, reason: str = "") -> None:
    """The webhook's deliveries are deleted with it."""
    actor.require_admin()
    webhook = lock_row(Webhook, webhook_id, to_delete=True)
    actor.record("delete", webhook, reason=reason)
    webhook.delete()


@transaction.atomic
def send_again(delivery_id: int, *, actor: Actor, reason: str = "") -> None:
    """Queue a delivery again at once, with the same delivery id and all its retries."""
    actor.require_admin()
    delivery = lock_row(Delivery, delivery_id)
    again = Delivery.objects.filter(pk=delivery_id)
    again.update(state=Delivery.State.PENDING, attempts=0, due_at=Now())
    actor.record("send-again", delivery, reason=reason)
