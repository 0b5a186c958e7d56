"""The settings that could be raised to bring a job's finish forward, least drastic first."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, floor
from typing import Any, NamedTuple

from layers.actions.urgency import TOP_PRIORITY
from layers.forecast.changes import AddedHosts, Change, JobChange, LimitChange, PoolChange
from layers.forecast.farm import Budget, Farm
from sessions.common.values.units import format_size
from sessions.common.wording import cores, count_of
from sessions.planner.fit import mismatch
from sessions.planner.views import DemandView, LimitView, PoolView, SessionView

MOST_UPSTREAM = 3  # Of the jobs that it waits for.
MOST_LIMITS = 3
MOST_SEATS = 10_000
MOST_WEIGHT = 1_000_000
WEIGHT_FACTORS = (1.5, 2, 3, 5, 10, 20, 100)
LEAST_HOSTS = 10  # A larger farm is tried with up to twice its hosts.


class Step(NamedTuple):
    change: Change
    asked: dict[str, Any]  # The same, as REST takes it.
    words: str


class Lever(NamedTuple):
    # For a setting: `budgets` or a `Snapshot` table, an id, a field, and its value now.
    name: tuple[Any, ...]
    values: Sequence[Any]  # Rising.
    step: Callable[[Any], Step]

    @property
    def can_apply(self) -> bool:
        return self.name[0] != "hosts"


def levers_for(farm: Farm, job_id: int) -> list[Lever]:
    snapshot = farm.snapshot
    jobs = [snapshot.sessions[key] for key in _with_upstream(farm, job_id)]
    ids = {job.id for job in jobs}
    demands = [snapshot.demands[one.id] for one in farm.layers.values() if one.job_id in ids]
    if not demands:
        return []
    pools = [snapshot.pools[key] for key in dict.fromkeys(job.pool_id for job in jobs)]
    limits = sorted({key for demand in demands for key in demand.limit_ids})[:MOST_LIMITS]
    unit = max(min(demand.shape.need.millicores for demand in demands), 1)
    whole = sum(host.size.millicores for host in snapshot.hosts)

    def caps(millicores: int | None) -> Sequence[int]:
        """Each has room for one more of its frames."""
        if millicores is None:
            return ()
        return range((millicores // unit + 1) * unit, whole + 1, unit)

    levers = [
        *(_priority(farm, job, job.id == job_id) for job in jobs),
        *(_job_cap(job, job.id == job_id, caps(job.max_millicores)) for job in jobs),
        *(_weight(farm, pool) for pool in pools),
        *(_pool_cap(pool, caps(pool.max_millicores)) for pool in pools),
        *(_budget(farm, pool, snapshot.sessions[job_id], whole) for pool in pools),
        *(_seats(farm, snapshot.limits[key]) for key in limits),
        _hosts(farm, max(demands, key=lambda demand: farm.layers[demand.id].frames)),
    ]
    return [lever for lever in levers if lever and lever.values]


def _with_upstream(farm: Farm, job_id: int) -> list[int]:
    found = [job_id]
    for key in found:
        waits = (wait for one in farm.layers.values() if one.job_id == key for wait in one.waits)
        others = {wait.job_id for wait in waits if wait.job_id in farm.snapshot.sessions}
        found += sorted(others.difference(found))[: MOST_UPSTREAM + 1 - len(found)]
    return found


def _setting_of(job: SessionView, is_own: bool, setting: str) -> str:
    return f"its {setting}" if is_own else f"the {setting} of job {job.id} ({job.name})"


def _priority(farm: Farm, job: SessionView, is_own: bool) -> Lever:
    """Only a priority that meets or passes a rival's changes the order."""
    sessions = farm.snapshot.sessions.values()
    rivals = {one.priority for one in sessions if one.pool_id == job.pool_id and one.id != job.id}
    values = sorted({*rivals, *(priority + 1 for priority in rivals)})
    return Lever(
        ("sessions", job.id, "priority", job.priority),
        [value for value in values if job.priority < value <= TOP_PRIORITY],
        lambda value: Step(
            JobChange(job.id, {"priority": value}),
            {"job": job.id, "priority": value},
            f"raise {_setting_of(job, is_own, 'priority')} to {value}",
        ),
    )


def _job_cap(job: SessionView, is_own: bool, values: Sequence[int]) -> Lever:
    return Lever(
        ("sessions", job.id, "max_millicores", job.max_millicores),
        values,
        lambda value: Step(
            JobChange(job.id, {"max_millicores": value}),
            {"job": job.id, "max_cores": value / 1000},
            f"raise {_setting_of(job, is_own, 'cap')} to {cores(value)}",
        ),
    )


def _weight(farm: Farm, pool: PoolView) -> Lever:
    has_rivals = any(one.pool_id != pool.id for one in farm.snapshot.sessions.values())
    values = (round(pool.weight * factor, 4) for factor in WEIGHT_FACTORS)
    return Lever(
        ("pools", pool.id, "weight", pool.weight),
        [value for value in values if has_rivals and value <= MOST_WEIGHT],
        lambda value: Step(
            PoolChange(pool.id, {"weight": value}),
            {"pool": pool.name, "weight": value},
            f"raise the weight of the pool {pool.name} to {value:.10g}",
        ),
    )


def _pool_cap(pool: PoolView, values: Sequence[int]) -> Lever:
    return Lever(
        ("pools", pool.id, "max_millicores", pool.max_millicores),
        values,
        lambda value: Step(
            PoolChange(pool.id, {"max_millicores": value}),
            {"pool": pool.name, "max_cores": value / 1000},
            f"raise the cap of the pool {pool.name} to {cores(value)}",
        ),
    )


def _budget(farm: Farm, pool: PoolView, job: SessionView, whole: int) -> Lever | None:
    """Up to what the farm, with the most hosts that are added, could spend by the deadline."""
    budget, period = farm.budgets.get(pool.id, Budget())
    if budget is None or job.deadline is None:
        return None
    growth = 2 + LEAST_HOSTS / max(len(farm.snapshot.hosts), 1)
    hours = (job.deadline - farm.snapshot.now) / 3600
    most = farm.periods[period].used.get(pool.id, 0) + whole / 1000 * growth * hours
    return Lever(
        ("budgets", pool.id, "core_hours", budget),
        range(floor(budget) + 1, ceil(most) + 1),
        lambda value: Step(
            PoolChange(pool.id, {"budget": value}),
            {"pool": pool.name, "budget": value},
            f"raise the budget of the pool {pool.name} to {count_of(value, 'core-hour')}",
        ),
    )


def _seats(farm: Farm, limit: LimitView) -> Lever:
    demands = farm.snapshot.demands
    wanted = sum(
        one.chunks for one in farm.layers.values() if limit.id in demands[one.id].limit_ids
    )
    now, _ = farm.held_back.get(limit.id, (limit.maximum, 0))
    noun = "host" if limit.per_host else "seat"
    return Lever(
        ("limits", limit.id, "maximum", limit.maximum),
        range(now + 1, now + min(wanted, MOST_SEATS) + 1),
        lambda value: Step(
            LimitChange(limit.id, value),
            {"limit": limit.name, "maximum": value},
            f"raise the limit {limit.name} to {count_of(value, noun)}",
        ),
    )


def _hosts(farm: Farm, largest: DemandView) -> Lever | None:
    """Of the commonest size that can run the job's largest layer."""
    suited = [host for host in farm.snapshot.hosts if not mismatch(largest.shape, host)]
    if not suited:
        return None
    [(size, _)] = Counter(host.size for host in suited).most_common(1)
    one = AddedHosts(1, size.millicores, size.memory, size.gpus)
    each: dict[str, Any] = {
        "cores": size.millicores / 1000,
        "memory": f"{size.memory // 2**20}M",
        "gpus": size.gpus,
    }
    words = f"of {cores(size.millicores)} and {format_size(size.memory)}"
    if mismatch(largest.shape, one.model(farm)):  # They would be set up for other work.
        example = next(host for host in suited if host.size == size)
        each["tags"] = tags = sorted(example.tags)
        one, words = replace(one, tags=tags), f"{words}, set up like {example.name}"
    return Lever(
        ("hosts", size, *(one.tags or ())),
        range(1, max(len(farm.snapshot.hosts), LEAST_HOSTS) + 1),
        lambda count: Step(
            replace(one, count=count),
            {"add_hosts": count, **each},
            f"add {count_of(count, 'host')} {words}",
        ),
    )
