"""What preemption has cost."""

from datetime import datetime, timedelta

from django.db.models import F, FloatField, Sum
from django.db.models.functions import Extract

from sessions.models import Cause, Grant, Session

COUNTED_FOR = timedelta(hours=24)


def core_hours_lost(now: datetime) -> dict[int, float]:
    """By the id of the victims' pool: the work of the grants preempted in the day before `now`."""
    lost = Grant.objects.filter(cause=Cause.PREEMPTED, ended_at__gte=now - COUNTED_FOR)
    lost = lost.exclude(session__kind=Session.Kind.RESERVATION)  # Its slices end with that cause.
    seconds = Extract(F("ended_at") - F("started_at"), "epoch", output_field=FloatField())
    totals = (
        lost.filter(started_at__lt=F("ended_at"))
        .values_list("session__pool")
        .annotate(total=Sum(seconds * F("millicores"), output_field=FloatField()))
    )
    return {pool_id: total / 1000 / 3600 for pool_id, total in totals}
