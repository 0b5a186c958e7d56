"""What a wrangler may try on a reading of the farm. Nothing here is checked, or stored."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from layers.forecast.farm import Boost, Budget, Farm
from sessions.paths.roots import PLATFORMS
from sessions.planner.fit import mismatch
from sessions.planner.views import HostView, Shape, Size
from sessions.protocol import CAPABILITIES

MOST_SET_UPS = 50  # The commonest, from which added hosts take their tags.


@dataclass(frozen=True)
class JobChange:
    job_id: int
    # Fields of its `SessionView`, such as `priority`, `pool_id`, `deadline` or `max_millicores`.
    settings: Mapping[str, Any]

    def made_to(self, farm: Farm) -> Farm:
        sessions = farm.snapshot.sessions
        if self.job_id not in sessions:
            return farm
        session = sessions[self.job_id]._replace(**self.settings)
        if "priority" in self.settings:  # Setting a priority ends a boost.
            farm = replace(farm, boosts={k: v for k, v in farm.boosts.items() if k != self.job_id})
        return _with_views(farm, sessions={**sessions, session.id: session})


@dataclass(frozen=True)
class PoolChange:
    pool_id: int
    settings: Mapping[str, Any]  # Fields of its `PoolView`, `budget` and `budget_period`.

    def made_to(self, farm: Farm) -> Farm:
        pools = farm.snapshot.pools
        if self.pool_id not in pools:
            return farm
        settings, (hours, period) = dict(self.settings), farm.budgets.get(self.pool_id, Budget())
        budget = Budget(settings.pop("budget", hours), settings.pop("budget_period", period))
        pool = pools[self.pool_id]._replace(**settings)
        farm = replace(farm, budgets={**farm.budgets, pool.id: budget})
        return _with_views(farm, pools={**pools, pool.id: pool})


@dataclass(frozen=True)
class LimitChange:
    limit_id: int
    maximum: int | None = None  # As people set it: with the seats that are held back.
    held_back: int | None = None

    def made_to(self, farm: Farm) -> Farm:
        limits = farm.snapshot.limits
        if self.limit_id not in limits:
            return farm
        limit = limits[self.limit_id]
        maximum, held_back = farm.held_back.get(limit.id, (limit.maximum, 0))
        maximum = maximum if self.maximum is None else self.maximum
        held_back = held_back if self.held_back is None else self.held_back
        farm = replace(farm, held_back={**farm.held_back, limit.id: (maximum, held_back)})
        limit = limit._replace(maximum=max(maximum - held_back, 0))
        return _with_views(farm, limits={**limits, limit.id: limit})


@dataclass(frozen=True)
class AddedHosts:
    """Imagined hosts. Without `tags`, they get those of the farm's tags that its work needs."""

    count: int
    millicores: int
    memory: int
    gpus: int = 0
    tags: Sequence[str] | None = None
    gpu_memory: int | None = None

    def made_to(self, farm: Farm) -> Farm:
        hosts, model = farm.snapshot.hosts, self.model(farm)
        first = max((host.id for host in hosts), default=0) + 1
        added = (
            model._replace(id=key, name=f"added host {key}")
            for key in range(first, first + self.count)
        )
        return _with_views(farm, hosts=[*hosts, *added])

    def model(self, farm: Farm) -> HostView:
        """The set-up that suits most of the work left, with the tags of others that suit more."""
        hosts, demands = farm.snapshot.hosts, farm.snapshot.demands
        per_gpu = max((h.size.gpu_memory // h.size.gpus for h in hosts if h.size.gpus), default=0)
        gpu_memory = self.gpus * per_gpu if self.gpu_memory is None else self.gpu_memory
        size = Size(self.millicores, self.memory, self.gpus, gpu_memory)
        plain = HostView(0, "", size, capabilities=frozenset(CAPABILITIES))
        work: Counter[Shape] = Counter()
        for layer in farm.layers.values():
            shape = demands[layer.id].shape
            work[shape] += layer.frames * shape.need.millicores
        asked = None if self.tags is None else frozenset(tag.casefold() for tag in self.tags)
        set_ups = Counter(
            plain._replace(tags=tags if asked is None else asked, shell=shell)
            for tags, shell in self._set_ups(hosts, work)
        )

        @cache
        def worth(host: HostView) -> int:
            return sum(amount for shape, amount in work.items() if not mismatch(shape, host))

        commonest = [host for host, _ in set_ups.most_common(MOST_SET_UPS)]
        best, *others = sorted(commonest, key=worth, reverse=True) or [plain]
        for other in others:
            both = best._replace(tags=best.tags | other.tags)
            platforms = both.tags.intersection(PLATFORMS)
            if other.shell == best.shell and len(platforms) <= 1 and worth(both) > worth(best):
                best = both
        return best

    def _set_ups(
        self, hosts: Sequence[HostView], work: Iterable[Shape]
    ) -> Iterator[tuple[frozenset[str], str]]:
        """The tags and shell of each host. On a farm with none, those that each layer asks for."""
        if not hosts:
            yield from ((frozenset(map(min, one.tags)), one.shell or "sh") for one in work)
        named = set(PLATFORMS).union(*(tags for one in work for tags in one.tags))
        named.update(*(one.excluded_tags for one in work))
        # A tag such as `gpu` must not come with a host that has none.
        alike = [host for host in hosts if bool(host.size.gpus) == bool(self.gpus)]
        yield from ((host.tags & named, host.shell) for host in alike or hosts)


@dataclass(frozen=True)
class Rush:
    """A boost, and the grants that are stopped for it."""

    job_id: int
    priority: int
    seconds: float
    preempt: Sequence[int] = ()

    def made_to(self, farm: Farm) -> Farm:
        session = farm.snapshot.sessions.get(self.job_id)
        if session is None:
            return farm
        before = farm.boosts.get(self.job_id, Boost(0, session.priority))
        boosts = {
            **farm.boosts,
            self.job_id: before._replace(until=farm.snapshot.now + self.seconds),
        }
        stopped, layers = set(self.preempt), dict(farm.layers)
        for grant in farm.grants:
            if grant.id in stopped and (layer := layers.get(grant.demand_id)):
                layers[layer.id] = layer._replace(
                    chunks=layer.chunks + 1, frames=layer.frames + grant.frames
                )
        grants = [grant for grant in farm.grants if grant.id not in stopped]
        farm = JobChange(self.job_id, {"priority": self.priority}).made_to(farm)
        return replace(farm, boosts=boosts, layers=layers, grants=grants)


Change = JobChange | PoolChange | LimitChange | AddedHosts | Rush


def changed(farm: Farm, changes: Iterable[Change]) -> Farm:
    """A change to something that the reading lacks, such as a job that has ended, does nothing."""
    for change in changes:
        farm = change.made_to(farm)
    return farm


def _with_views(farm: Farm, **views: Any) -> Farm:
    return replace(farm, snapshot=replace(farm.snapshot, **views))
