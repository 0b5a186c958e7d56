"""Logs, and the rows that expire by their own date."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session as BrowserSession
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django_q.models import Task

from farmsite.retention.queries import sql
from layers.actions.deletion import delete_some
from sessions.access.models import AuditEntry, Token
from sessions.burst.models import BurstAgent
from sessions.models import Event, Grant, Host, RemovedGrant
from sessions.usage.counting import CHARGES_STAY

CHUNKS_PER_BATCH = 500
DEAD_TOKENS_STAY = timedelta(days=30)  # So that their owners can see why they stopped working.


def remove_logs(cutoff: datetime) -> Iterator[None]:
    # A grant's UUID starts with its time, so no newer log need be looked at.
    below = UUID(int=int(cutoff.timestamp() * 1000) << 80)
    after = UUID(int=0)
    while looked_at := sql.remove_logs.column(
        UUID, after=after, below=below, cutoff=cutoff, most=CHUNKS_PER_BATCH
    ):
        [after] = looked_at
        yield


def remove_records(now: datetime) -> Iterator[None]:
    dead_since = now - DEAD_TOKENS_STAY
    expired: list[QuerySet[Any]] = [
        BrowserSession.objects.filter(expire_date__lt=now),
        Token.objects.filter(Q(expires_at__lt=dead_since) | Q(revoked_at__lt=dead_since)),
        RemovedGrant.objects.filter(ended_at__lt=timezone.now() - CHARGES_STAY),
    ]
    if jobs := settings.FARM_KEEP_JOBS:
        cutoff = now - timedelta(seconds=jobs)
        expired += [Event.objects.filter(at__lt=cutoff), Task.objects.filter(stopped__lt=cutoff)]
        left = Host.objects.filter(state=Host.State.LEFT, created_at__lt=cutoff, events=None)
        expired += [
            BurstAgent.objects.filter(ended_at__lt=cutoff),
            left.filter(~Exists(Grant.objects.filter(host=OuterRef("pk")))),
        ]
    if jobs and settings.FARM_KEEP_AUDIT:
        cutoff = now - timedelta(seconds=max(jobs, settings.FARM_KEEP_AUDIT))
        expired += [
            AuditEntry.objects.filter(at__lt=cutoff),
            LogEntry.objects.filter(action_time__lt=cutoff),
        ]
    for rows in expired:
        while delete_some(rows):
            yield
