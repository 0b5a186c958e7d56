"""The hosts, grouped so that alike ones are judged once."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sessions.planner.indexes import Change, Index, add_to, resorted, updated
from sessions.planner.views import DemandView, HostView

Likeness = tuple[object, ...]
# A host's free millicores, negated, and its id: the emptiest sorts first.
HostRank = tuple[int, int]


class AlikeHosts(NamedTuple):
    """Hosts that no demand can tell apart, except by what is free on them."""

    ids: list[int]  # Sorted.
    ranks: list[HostRank]  # Sorted, of those with cores free.
    used_millicores: int
    idle_millicores: int


NONE_ALIKE = AlikeHosts([], [], 0, 0)


@dataclass(frozen=True)
class HostGroups(Index):
    groups: Mapping[Likeness, AlikeHosts] = field(default_factory=dict)
    # How many demands mention each tag or host name. A host that is named gets its own group.
    named: dict[str, int] = field(default_factory=dict)

    def moved(self, change: Change) -> "HostGroups":
        named = self._named_after(change)
        old_hosts, new_hosts = change.before.hosts_by_id, change.after.hosts_by_id
        host_ids = change.hosts
        if named is not self.named and (words := named.keys() ^ self.named.keys()):
            host_ids = {*host_ids, *(host.id for host in change.after.hosts if host.name in words)}
        moves: dict[Likeness, tuple[list[HostView], list[HostView]]] = defaultdict(lambda: ([], []))
        for host_id in host_ids:
            if old := old_hosts.get(host_id):
                moves[likeness(old, self.named)][0].append(old)
            if new := new_hosts.get(host_id):
                moves[likeness(new, named)][1].append(new)
        news = {key: _moved(self.groups.get(key, NONE_ALIKE), *moves[key]) for key in moves}
        return HostGroups(updated(self.groups, news), named)

    def _named_after(self, change: Change) -> dict[str, int]:
        named = self.named
        for old, new in change.demand_pairs():
            if old and new and (old.shape, old.shunned_hosts) == (new.shape, new.shunned_hosts):
                continue
            if named is self.named:
                named = named.copy()
            for demand, sign in ((old, -1), (new, 1)):
                for word in _words(demand) if demand else ():
                    add_to(named, word, sign)
        return named


def likeness(host: HostView, named: Container[str]) -> Likeness:
    name = host.name in named and host.name
    return host.size, host.tags, host.closed, host.admins_only, host.shell, host.capabilities, name


def _words(demand: DemandView) -> frozenset[str]:
    shape = demand.shape
    hosts = shape.excluded_hosts, shape.short_lived_hosts, [shape.named_host]
    return demand.shunned_hosts.union(*hosts, shape.excluded_tags, *shape.tags)


def _moved(group: AlikeHosts, old: list[HostView], new: list[HostView]) -> AlikeHosts | None:
    old_ids, new_ids = {host.id for host in old}, {host.id for host in new}
    ids = group.ids
    if old_ids != new_ids and not (ids := resorted(ids, old_ids - new_ids, new_ids - old_ids)):
        return None
    old_ranks, new_ranks = _ranks(old), _ranks(new)
    return AlikeHosts(
        ids,
        resorted(group.ranks, old_ranks, new_ranks),
        group.used_millicores + sum(h.used[0] for h in new) - sum(h.used[0] for h in old),
        group.idle_millicores - sum(r[0] for r in new_ranks) + sum(r[0] for r in old_ranks),
    )


def _ranks(hosts: Iterable[HostView]) -> list[HostRank]:
    return [(host.used[0] - host.size[0], host.id) for host in hosts if host.used[0] < host.size[0]]
