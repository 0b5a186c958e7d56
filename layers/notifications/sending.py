"""The task that sends what is due. Only one runs at a time, and briefly, so that commands always
find a worker."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django_q.tasks import async_task

from layers.models import Delivery, Webhook
from layers.notifications.announcing import announce_events
from layers.notifications.mail import GATHERED, send_mail
from layers.notifications.webhooks import WebhookAnswer, call_webhook
from sessions.models import Event
from sessions.models.events import UNANNOUNCED

SENDER_LOCK = 0x4641524E
RETRY_SECONDS = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
MOST_PER_TARGET = 200
STARTING_SECONDS = 2.0  # What a run has not begun by then is left to the next.
LONGEST_RUN_SECONDS = 8.0


@dataclass
class Message:
    deliveries: list[Delivery]  # Several only in an e-mail about lost hosts or late jobs.
    error: str | None = None  # None until it is tried; empty once it is sent.
    answer: WebhookAnswer | None = None  # A webhook's.

    @property
    def retry_after(self) -> float:
        return self.answer.retry_after if self.answer and self.error else 0


def enqueue_notifications() -> None:
    """Queue the sending task if anything is due. Call every few seconds."""
    if Event.objects.filter(UNANNOUNCED).exists() or _due().exists():
        async_task(f"{__name__}.send_notifications")


def send_notifications() -> None:
    """Send the due deliveries. If this task dies, what it had not recorded is sent again."""
    announce_events()
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [SENDER_LOCK])
        if not cursor.fetchone()[0]:
            return
        targets = _due().order_by().values_list("webhook", flat=True).distinct()
        queues = [list(_messages(webhook_id)) for webhook_id in targets]
        _send_side_by_side(queues)
        for queue in queues:
            for message in queue:
                if (error := message.error) is not None:
                    _record(message, error)


def _pending() -> QuerySet[Delivery]:
    wanted = Q(webhook=None) | Q(webhook__enabled=True)
    return Delivery.objects.filter(wanted, state=Delivery.State.PENDING).order_by("pk")


def _due() -> QuerySet[Delivery]:
    return _pending().filter(due_at__lte=Now()).exclude(webhook__wait_until__gt=Now())


def _messages(webhook_id: int | None) -> Iterator[Message]:
    """The due messages for one webhook or, with None, for the mail server."""
    told = set()
    due = _due().filter(webhook=webhook_id).select_related("webhook")
    for delivery in due[:MOST_PER_TARGET]:
        kind = delivery.payload["event"]
        if webhook_id or kind not in GATHERED:
            yield Message([delivery])
        elif (delivery.recipient, kind) not in told:
            told.add((delivery.recipient, kind))
            yield Message(list(_pending().filter(recipient=delivery.recipient, event__kind=kind)))


def _send_side_by_side(queues: list[list[Message]]) -> None:
    """A thread for each target. A socket's timeout starts anew with each byte, and does not cover
    looking up a name, so a thread that overstays is left behind."""
    began = time.monotonic()
    threads = [
        threading.Thread(target=_send_in_turn, args=[queue, began], daemon=True) for queue in queues
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(began + LONGEST_RUN_SECONDS - time.monotonic())


def _send_in_turn(queue: list[Message], began: float) -> None:
    for message in queue:
        first = message.deliveries[0]
        message.error = "The answer took too long."  # It stands if the run ends meanwhile.
        try:
            if first.webhook:
                message.answer = call_webhook(first.webhook, first)
            else:
                send_mail(message.deliveries)
            message.error = message.answer.error if message.answer else ""
        except Exception as error:  # Whatever it is, an admin reads it beside the delivery.
            message.error = f"{type(error).__name__}: {error}"[:1000].replace("\0", "")
        if message.retry_after or time.monotonic() > began + STARTING_SECONDS:
            return


def _record(message: Message, error: str) -> None:
    deliveries = message.deliveries
    if message.retry_after:  # It holds for every delivery to that address.
        webhook = Webhook.objects.filter(pk=deliveries[0].webhook_id or 0)
        webhook.update(wait_until=Now() + timedelta(seconds=message.retry_after))
    rows = Delivery.objects.filter(pk__in=[delivery.pk for delivery in deliveries])
    tried = {"attempts": F("attempts") + 1, "tried_at": Now(), "error": error}
    tried["answer"] = str(message.answer or "")
    failures = min(delivery.attempts for delivery in deliveries)
    if error and failures < len(RETRY_SECONDS):
        wait = max(RETRY_SECONDS[failures], message.retry_after)
        rows.update(due_at=Now() + timedelta(seconds=wait), **tried)
    else:
        rows.update(state=Delivery.State.FAILED if error else Delivery.State.SENT, **tried)
