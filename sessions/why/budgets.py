"""Adds a spent budget to an explanation. Its figures are read only for a pool that has one."""

from functools import lru_cache

from sessions.planner.views import PoolView, Snapshot
from sessions.usage.budgets import BudgetUse, budgets
from sessions.why.reasons import Explanation, Reason

# After one of these, a summary goes on to say how many hosts are busy.
IN_THE_QUEUE = ("queued", "queued.next", "summary.waiting")


def add_spent_budget(answer: Explanation, pool: PoolView, snapshot: Snapshot) -> Explanation:
    budget = pool.over_budget and _budgets(snapshot).get(pool.id)
    if not budget:
        return answer
    figures = {"name": pool.name, "use": budget, "renews": budget.renews_at.timestamp()}
    reason = Reason.of("budget", pool_id=pool.id, **figures)
    if answer.headlines[0].key in IN_THE_QUEUE:
        return Explanation([reason, *answer.headlines], [reason, *answer.reasons])
    return answer._replace(reasons=[*answer.reasons, reason])


@lru_cache(maxsize=1)
def _budgets(snapshot: Snapshot) -> dict[int, BudgetUse]:
    """Read once for each snapshot, however many demands it explains."""
    return budgets()
