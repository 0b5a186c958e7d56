"""Pools' budgets: how much of each is used, and telling the planner and the wranglers."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import NamedTuple

from django.utils import timezone

from sessions.common.bus import notify
from sessions.common.wording import core_hours
from sessions.events import record_event
from sessions.models import Pool
from sessions.usage.days import DAY, farm_date, midnight
from sessions.usage.totals import core_hours_by_pool

# The parts of a budget at which wranglers are told.
LOW, SPENT = 0.8, 1.0
REVIEWED = ["budget_spent_until", "budget_warned_until", "budget_warned_at"]


class BudgetUse(NamedTuple):
    limit: float  # In core-hours, as `used` is.
    used: float
    period: str
    began_at: datetime
    renews_at: datetime

    @property
    def mark(self) -> float:
        """The highest of `SPENT` and `LOW` that the use has reached, or 0."""
        return next((mark for mark in (SPENT, LOW) if self.used >= mark * self.limit), 0)

    @property
    def is_spent(self) -> bool:
        return self.mark == SPENT

    @property
    def part(self) -> float:
        """How much of it is used, from 0 to 1."""
        return 1 if self.is_spent else self.used / self.limit

    def __str__(self) -> str:
        return f"{core_hours(self.used)} of {self.limit:,.10g} a {self.period}"

    def headline(self, pool_name: str) -> str:
        did = "spent" if self.is_spent else f"used {int(100 * self.part)}% of"
        return f"The pool {pool_name} has {did} its budget"


def period_bounds(period: str, moment: datetime) -> tuple[datetime, datetime]:
    """The start and the end of the period around a moment, on the farm's clock."""
    first, after = _period_days(period, farm_date(moment))
    return midnight(first), midnight(after)


def used_in_period(pools: Sequence[Pool], now: datetime) -> dict[int, float]:
    """By pool id, the core-hours of its present period, whether or not it has a budget."""
    firsts = {pool.pk: _period_days(pool.budget_period, farm_date(now))[0] for pool in pools}
    totals = {first: core_hours_by_pool(first) for first in set(firsts.values())}
    return {key: totals[first].get(key, 0.0) for key, first in firsts.items()}


def budgets(pools: Iterable[Pool] | None = None) -> dict[int, BudgetUse]:
    """By pool id, the budgets of these pools, or of all. Pools without one are left out."""
    now = timezone.now()
    found = Pool.objects.exclude(budget=None) if pools is None else pools
    limits = {pool: pool.budget for pool in found if pool.budget is not None}
    used = used_in_period(list(limits), now)
    return {
        pool.pk: BudgetUse(
            limit, used[pool.pk], pool.budget_period, *period_bounds(pool.budget_period, now)
        )
        for pool, limit in limits.items()
    }


def review_budgets(pool_ids: Sequence[int]) -> None:
    """Mark and warn of used budgets, in the sweep. A locked pool is left to `review_edited`."""
    rows = Pool.objects.filter(pk__in=pool_ids).select_for_update(skip_locked=True, no_key=True)
    pools = list(rows)
    found = budgets(pools)
    for pool in pools:
        _review(pool, found.get(pool.pk))


def review_edited(pool: Pool) -> None:
    """A budget that is raised lifts at once, and warns again when its new marks are reached."""
    budget = budgets([pool]).get(pool.pk)
    _review(pool, budget, warn_again=True)


def _review(pool: Pool, budget: BudgetUse | None, *, warn_again: bool = False) -> None:
    before = [getattr(pool, column) for column in REVIEWED]
    mark, renews_at = (budget.mark, budget.renews_at) if budget else (0, None)
    warned_at = pool.budget_warned_at if pool.budget_warned_until == renews_at else 0
    if budget and mark > warned_at:
        _warn(pool, budget)
    pool.budget_spent_until = renews_at if mark == SPENT else None
    pool.budget_warned_until = renews_at
    pool.budget_warned_at = mark if warn_again else max(mark, warned_at)
    if before != [getattr(pool, column) for column in REVIEWED]:
        pool.save(update_fields=REVIEWED)
        notify(pools=[pool.pk])


def _warn(pool: Pool, budget: BudgetUse) -> None:
    renews = f"It renews on {farm_date(budget.renews_at)}."
    message = f"{budget.headline(pool.name)}: {budget}. {renews}"
    if budget.is_spent:
        message += " Until then the pool gets only room that nobody else wants."
    record_event("budget_spent" if budget.is_spent else "budget_low", message, pool_id=pool.pk)


def _period_days(period: str, day: date) -> tuple[date, date]:
    """The first day of the period around `day`, and of the next. A week starts on Monday."""
    if period == Pool.Period.DAY:
        return day, day + DAY
    if period == Pool.Period.WEEK:
        monday = day - day.weekday() * DAY
        return monday, monday + 7 * DAY
    first = day.replace(day=1)
    return first, (first + 31 * DAY).replace(day=1)
