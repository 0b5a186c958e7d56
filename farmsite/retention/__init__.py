"""Removes what is older than the FARM_KEEP_* settings, in short transactions."""

import logging
import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django_q.models import Schedule

from farmsite.retention.ended import remove_sessions
from farmsite.retention.queries import sql
from farmsite.retention.records import remove_logs, remove_records

log = logging.getLogger(__name__)

SCHEDULE_LOCK = 0x4641524B
LONGEST_RUN = 600  # It occupies one of the workers that carry out commands.


@transaction.atomic
def schedule_retention() -> None:
    sql.take_turn(key=SCHEDULE_LOCK)  # Nothing makes a schedule's name unique.
    if not Schedule.objects.filter(name="retention").exists():
        Schedule.objects.create(
            name="retention", func=f"{__name__}.remove_expired", schedule_type=Schedule.HOURLY
        )


def remove_expired() -> None:
    """The task. What it has no time for is left to the next run."""
    stop_at = time.monotonic() + LONGEST_RUN
    for _ in batches(timezone.now()):
        if time.monotonic() > stop_at:
            log.info("Retention will go on in its next run")
            return


def batches(now: datetime) -> Iterator[None]:
    """Yields after each commit."""
    if settings.FARM_KEEP_LOGS:
        yield from remove_logs(now - timedelta(seconds=settings.FARM_KEEP_LOGS))
    yield from remove_records(now)
    if settings.FARM_KEEP_JOBS:
        yield from remove_sessions(now - timedelta(seconds=settings.FARM_KEEP_JOBS))
