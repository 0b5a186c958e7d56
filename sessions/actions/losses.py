"""Giving a silent host up before its timeout."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from sessions.access.actors import Actor
from sessions.access.errors import Conflict
from sessions.actions.rows import lock_row
from sessions.bus import notify
from sessions.events import record_event
from sessions.models import Host


def silent(now: datetime) -> Q:
    """The hosts that the scheduler neither books nor would revive."""
    heard_since = now - timedelta(seconds=settings.FARM_HOST_TIMEOUT / 2)
    return Q(presence__connection=None) | Q(presence__seen_at__lte=heard_since)


@transaction.atomic
def give_up_host(host_id: int, *, actor: Actor, reason: str = "") -> Host:
    """Treat it as lost now: the next sweep requeues what it ran."""
    actor.require_wrangler()
    host = lock_row(Host, host_id)
    if not Host.objects.filter(silent(timezone.now()), pk=host_id).exists():
        raise Conflict(f"{host} is answering, so its frames are not lost.")
    if host.state == Host.State.UP:
        host.state = Host.State.DOWN
        host.save(update_fields=["state"])
        record_event("host_lost", f"{host} is lost: {actor.name} gave it up.", host_id=host_id)
        actor.record("give-up", host, reason=reason)
        notify(hosts=[host_id])
    return host
