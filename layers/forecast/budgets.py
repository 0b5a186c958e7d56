"""Spends and renews the pools' budgets during a play."""

from bisect import bisect_right
from math import inf

from layers.forecast.farm import Farm
from layers.forecast.holdings import Holdings

CORE_HOUR = 3_600_000  # In millicore-seconds.


class Budgets:
    def __init__(self, farm: Farm, holdings: Holdings) -> None:
        self._periods, self._holdings, self._now = farm.periods, holdings, farm.snapshot.now
        self._budgets = {
            key: (budget.core_hours * CORE_HOUR, budget.period)
            for key, budget in farm.budgets.items()
            if budget.core_hours is not None
        }
        self._left = {
            key: limit - farm.periods[period].used.get(key, 0) * CORE_HOUR
            for key, (limit, period) in self._budgets.items()
        }
        self._tell_the_planner()

    def next_change(self) -> float:
        """When a budget is next spent or renewed, if the pools keep the cores that they have."""
        use = self._holdings.pool_use
        spent = (left / use[key] for key, left in self._left.items() if left > 0 and use[key])
        renewals = (self._renewal(period) for _, period in self._budgets.values())
        return min([self._now + min(spent, default=inf) + 0.001, *renewals])

    def pass_to(self, moment: float) -> None:
        """Charge the budgets up to `moment`, which must be no later than `next_change`."""
        for key, (limit, period) in self._budgets.items():
            self._left[key] -= self._holdings.pool_use[key] * (moment - self._now)
            if moment >= self._renewal(period):
                self._left[key] = limit
        self._now = moment
        self._tell_the_planner()

    def _renewal(self, period: str) -> float:
        ends = self._periods[period].ends
        turn = bisect_right(ends, self._now)
        return ends[turn] if turn < len(ends) else inf

    def _tell_the_planner(self) -> None:
        holdings = self._holdings
        for pool in holdings.pools.values():
            if pool.over_budget != (self._left.get(pool.id, inf) <= 0):
                turned = pool._replace(over_budget=not pool.over_budget)
                holdings.pools = {**holdings.pools, pool.id: turned}
