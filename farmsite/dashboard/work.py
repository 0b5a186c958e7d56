"""Grants as the pages about hosts, limits and reservations show them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from layers.models import Frame
from sessions.models import Grant
from sessions.models.grants import FAULTY

DAY = timedelta(days=1)
FAILURES_SEARCHED = 5_000


@dataclass(frozen=True)
class ListedGrant:
    """A grant, with its frame if it runs one."""

    grant: Grant
    frame: Frame | None

    @property
    def seconds_left(self) -> float | None:
        """The time left by its layer's mean; negative once it has run for longer than that."""
        if self.frame is None or not self.frame.layer.timed:
            return None
        mean = self.frame.layer.run_seconds / self.frame.layer.timed
        started = self.grant.started_at or self.grant.granted_at
        return round(mean - (timezone.now() - started).total_seconds())


def with_frames(grants: Iterable[Grant]) -> list[ListedGrant]:
    grants = list(grants)
    frames = Frame.with_dropped.select_related("layer").in_bulk({grant.unit for grant in grants})
    # Other kinds of demand number their units too.
    by_unit = {(frame.layer_id, frame.pk): frame for frame in frames.values()}
    return [ListedGrant(grant, by_unit.get((grant.demand_id, grant.unit))) for grant in grants]


def lately_ended(which: Q, most: int) -> QuerySet[Grant]:
    """The last day's ended grants, cut to about `most`: they are indexed by time alone."""
    grants = Grant.objects.filter(which, ended_at__gte=timezone.now() - DAY)
    oldest = grants.order_by("-ended_at").values_list("ended_at", flat=True)[most : most + 1]
    return grants.filter(ended_at__gte=oldest[0]) if oldest else grants


def recent_failures() -> QuerySet[Grant]:
    return lately_ended(FAULTY, FAILURES_SEARCHED)
