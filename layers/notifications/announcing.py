"""Turns events into deliveries. An event is marked as its deliveries are made, so none is missed
or doubled, in whatever order events commit."""

from collections.abc import Iterator
from datetime import UTC, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now

from layers.models import Delivery, Job, Lateness, Webhook
from sessions.access.models import Role, User
from sessions.models import Event
from sessions.models.events import UNANNOUNCED

EVENTS_PER_BATCH = 500
# Hosts that fail together are lost as much as a heartbeat apart, which is at most 15 s.
LONGEST_GATHERING = 20.0
# Jobs that become late together are announced in turn, as the search for each one's remedy ends.
LATE_GATHERING = timedelta(minutes=3)


@transaction.atomic
def announce_events() -> None:
    unannounced = Event.objects.filter(UNANNOUNCED).select_related("host", "pool").order_by("pk")
    events = list(unannounced.select_for_update(skip_locked=True, of=["self"])[:EVENTS_PER_BATCH])
    if not events:
        return
    webhooks = list(Webhook.objects.filter(enabled=True).select_for_update(no_key=True))
    if webhooks or settings.FARM_SENDS_EMAIL:
        Delivery.objects.bulk_create(_deliveries(events, webhooks))
    Event.objects.filter(pk__in=[event.pk for event in events]).update(announced=True)
    if any(event.kind == "job_late" for event in events):
        _release_mail_of_late_jobs()


def _release_mail_of_late_jobs() -> None:
    if not Lateness.objects.filter(announced=False).exists():
        untried = Delivery.objects.filter(webhook=None, state=Delivery.State.PENDING, attempts=0)
        untried.filter(event__kind="job_late", due_at__gt=Now()).update(due_at=Now())


def _deliveries(events: list[Event], webhooks: list[Webhook]) -> Iterator[Delivery]:
    jobs = Job.objects.select_related("session__user", "session__pool").in_bulk(
        [event.session_id for event in events if event.session_id]
    )
    wranglers = User.objects.filter(role__in=[Role.WRANGLER, Role.ADMIN])
    gathering = timedelta(seconds=min(settings.FARM_HOST_TIMEOUT / 3, LONGEST_GATHERING))
    for event in events:
        job = jobs.get(event.session_id or 0)
        payload = _payload(event, job)
        for webhook in webhooks:
            if event.kind in webhook.events:
                yield Delivery(event=event, payload=payload, webhook=webhook)
        if not settings.FARM_SENDS_EMAIL:
            continue
        if event.kind == "host_lost":
            people, due_at = list(wranglers), Now() + gathering
        else:
            people, due_at = [job.session.user] if job else [], Now() + timedelta()
        if event.kind == "job_late":  # Saving it may take a change that only a wrangler can make.
            people, due_at = [*people, *wranglers], Now() + LATE_GATHERING
        if event.pool:
            people = list(wranglers)
        if event.kind == "hook_failed":
            people = [one for one in wranglers if one.is_admin]
        for address in sorted({one.email for one in people if one.is_active and one.email}):
            yield Delivery(event=event, payload=payload, recipient=address, due_at=due_at)


def _payload(event: Event, job: Job | None) -> dict[str, Any]:
    page = f"/jobs/{job.pk}/" if job else "/hosts/" if event.kind != "hook_failed" else "/"
    if event.pool:
        page = f"/rm/pools/{event.pool.pk}/"
    return {
        "event": event.kind,
        "at": event.at.astimezone(UTC).isoformat(),
        "message": event.message,
        "url": settings.FARM_PUBLIC_URL + page if settings.FARM_PUBLIC_URL else None,
        "host": event.host and {"id": event.host.pk, "name": event.host.name},
        "pool": event.pool and {"id": event.pool.pk, "name": event.pool.name},
        "job": job
        and {
            "id": job.pk,
            "name": job.session.name,
            "user": job.session.user.username,
            "pool": job.session.pool.name,
            "show": job.show,
            "shot": job.shot,
            "metadata": job.metadata,
            "counts": job.counts,
        },
    }
