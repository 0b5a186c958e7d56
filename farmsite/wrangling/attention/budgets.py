"""Pools whose budgets are running out."""

from collections.abc import Iterator

from farmsite.wrangling.attention.concerns import Concern, FarmReadings, Severity
from sessions.models import Pool
from sessions.usage.budgets import budgets


def low_budgets(readings: FarmReadings) -> Iterator[Concern]:
    pools = list(Pool.objects.filter(budget_warned_until__gt=readings.now, budget_warned_at__gt=0))
    found = budgets(pools)
    for pool in pools:
        if (budget := found.get(pool.pk)) and budget.mark:
            yield Concern(
                "budget",
                pool.pk,
                Severity.WARNING if budget.is_spent else Severity.NOTICE,
                budget.headline(pool.name),
                level=budget.mark,
                detail=str(budget),
                facts={"budget": budget},
            )
