"""What preemption has cost."""

from datetime import datetime

from django.db.models import F, FloatField, Sum
from django.db.models.functions import Extract

from sessions.models import Cause, Grant


def core_hours_lost(since: datetime | None = None) -> dict[int, float]:
    """By the id of the victims' pool: the work of the grants preempted since then, or ever."""
    lost = Grant.objects.filter(cause=Cause.PREEMPTED, ended_at__isnull=False)
    if since is not None:
        lost = lost.filter(ended_at__gte=since)
    seconds = Extract(F("ended_at") - F("started_at"), "epoch", output_field=FloatField())
    totals = (
        lost.filter(started_at__lt=F("ended_at"))
        .values_list("session__pool")
        .annotate(total=Sum(seconds * F("millicores"), output_field=FloatField()))
    )
    return {pool_id: total / 1000 / 3600 for pool_id, total in totals}
