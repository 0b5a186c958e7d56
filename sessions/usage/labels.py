"""What a grant's use is charged to, for showing. `charges.sql` says the same for the totals."""

from django.db.models import CharField, F, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from sessions.models import FormerLabels, FormerName, Grant, Pool


def with_labels(grants: QuerySet[Grant]) -> QuerySet[Grant]:
    """Adds the `user`, `pool`, `show` and `shot` that each was booked under."""
    former = FormerLabels.objects.filter(
        session=OuterRef("session"), after_grant__lt=OuterRef("pk"), last_grant__gte=OuterRef("pk")
    ).annotate(
        pool=_first(
            Subquery(Pool.objects.filter(pk=OuterRef("pool_id")).values("name")),
            Subquery(
                FormerName.objects.filter(kind="pool", row_id=OuterRef("pool_id")).values("name")
            ),
        )
    )
    return grants.annotate(
        user=F("session__user__username"),
        pool=_first(Subquery(former.values("pool")), F("session__pool__name")),
        show=_first(Subquery(former.values("show")), F("session__job__show"), Value("")),
        shot=_first(Subquery(former.values("shot")), F("session__job__shot"), Value("")),
    )


def _first(*choices: Subquery | F | Value) -> Coalesce:
    return Coalesce(*choices, output_field=CharField())
