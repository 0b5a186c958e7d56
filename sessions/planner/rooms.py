"""The free room on hosts while a plan is made."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cached_property
from operator import attrgetter

from sessions.planner.fit import closure, minus, mismatch, need_on, plus, shortage
from sessions.planner.groups import AlikeHosts, HostGroups, HostRank, likeness
from sessions.planner.views import HostView, Shape, Size, Snapshot

NOTHING = Size()
# Work spreads over hosts up to this many times the smallest with room; larger ones are kept whole.
SPREAD_CORES, SPREAD_MEMORY = 2, 4
by_rank = attrgetter("rank")


class Room:
    """One host's free room. A reference to its group would keep old snapshots in memory."""

    __slots__ = ("free", "host", "rank", "ranks")

    def __init__(self, host: HostView, ranks: list[HostRank]) -> None:
        self.host = host
        self.ranks = ranks
        self.free = minus(host.size, host.used)
        self.rank = (-self.free.millicores, host.id)

    def fits(self, shape: Shape) -> bool:
        return not shortage(need_on(shape, self.host), self.free)

    def take(self, size: Size) -> None:
        self.set_free(minus(self.free, size))

    def set_free(self, free: Size) -> None:
        ranks = self.ranks
        if self.free.millicores:
            del ranks[bisect_left(ranks, self.rank)]
        self.free = free
        self.rank = (-free.millicores, self.host.id)
        if free.millicores:
            insort(ranks, self.rank)


class Group:
    """Alike hosts. Only those that the plan looks at get a `Room`."""

    def __init__(self, alike: AlikeHosts, hosts: Mapping[int, HostView]) -> None:
        self.alike = alike  # As in the snapshot, whatever the plan has taken since.
        self.sample = hosts[alike.ids[0]]
        self.count = len(alike.ids)
        self._hosts = hosts
        self._rooms: dict[int, Room] = {}

    @cached_property
    def hosts(self) -> list[HostView]:
        return [self._hosts[host_id] for host_id in self.alike.ids]

    @cached_property
    def ranks(self) -> list[HostRank]:
        return self.alike.ranks.copy()

    @property
    def rooms(self) -> list[Room]:
        """The rooms that have cores free, the emptiest first."""
        return [self.room(host_id) for _, host_id in self.ranks]

    def room(self, host_id: int) -> Room:
        if (room := self._rooms.get(host_id)) is None:
            room = self._rooms[host_id] = Room(self._hosts[host_id], self.ranks)
        return room

    def first_fit(self, shape: Shape, kept_off: Container[int] = ()) -> Room | None:
        cores, memory, gpus, gpu_memory = need_on(shape, self.sample)
        for minus_free, host_id in self.ranks:
            if -minus_free < cores:
                break
            room = self._rooms.get(host_id) or self.room(host_id)
            free = room.free
            fits = free[1] >= memory and free[2] >= gpus and free[3] >= gpu_memory
            if fits and host_id not in kept_off:
                return room
        return None


class Rooms:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.hosts = snapshot.hosts_by_id
        index = HostGroups.of(snapshot)
        self._named = index.named
        self._groups = {key: Group(alike, self.hosts) for key, alike in index.groups.items()}
        self.groups = sorted(self._groups.values(), key=attrgetter("sample.size", "sample.id"))
        self._suitable: dict[Shape, list[Group]] = {}
        self._unfilled: dict[tuple[Shape, bool], list[Group]] = {}

    @cached_property
    def by_name(self) -> dict[str, HostView]:
        return {host.name: host for host in self._snapshot.hosts}

    @cached_property
    def racks(self) -> dict[str, list[int]]:
        racks = defaultdict(list)
        for host in self._snapshot.hosts:
            if host.rack:
                racks[host.rack].append(host.id)
        return dict(racks)

    @cached_property
    def capacity(self) -> int:
        """The millicores that pools share: open hosts, and what still runs on closed ones."""
        return sum(
            group.alike.used_millicores
            if group.sample.closed
            else group.sample.size.millicores * group.count
            for group in self.groups
        )

    @cached_property
    def leaving(self) -> dict[int, Size]:
        """By host, the room that grants being removed will free."""
        leaving: dict[int, Size] = {}
        for removal in self._snapshot.removals:
            if removal.host_id in self.hosts:
                leaving[removal.host_id] = plus(leaving.get(removal.host_id, NOTHING), removal.size)
        return leaving

    @cached_property
    def reserved(self) -> dict[int, Size]:
        """By host, the room that containers hold."""
        reserved: dict[int, Size] = {}
        for each in self._snapshot.containers:
            reserved[each.host_id] = plus(reserved.get(each.host_id, NOTHING), each.size)
        return reserved

    def group_of(self, host_id: int) -> Group:
        return self._groups[likeness(self.hosts[host_id], self._named)]

    def room(self, host_id: int) -> Room:
        return self.group_of(host_id).room(host_id)

    def has_free_cores(self) -> bool:
        return any(group.ranks for group in self.groups if not group.sample.closed)

    def has_room_for(self, shape: Shape) -> bool:
        return any(group.first_fit(shape) for group in self.suitable(shape))

    def suitable(self, shape: Shape) -> list[Group]:
        """The open groups that could run the shape, smallest hosts first."""
        groups = self._suitable.get(shape)
        if groups is None:
            groups = self._suitable[shape] = [
                group
                for group in self.groups
                if not closure(group.sample, lent=shape.lent) and not mismatch(shape, group.sample)
            ]
        return groups

    def among(self, shape: Shape, host_ids: Iterable[int]) -> Iterator[Room]:
        """The rooms of the given hosts that could run the shape."""
        groups = set(self.suitable(shape))
        known = ((self.group_of(key), key) for key in host_ids if key in self.hosts)
        return (group.room(key) for group, key in known if group in groups)

    def best_among(
        self, shape: Shape, host_ids: Iterable[int], allowed: Callable[[Room], bool]
    ) -> Room | None:
        rooms = (room for room in self.among(shape, host_ids) if room.fits(shape) and allowed(room))
        return min(rooms, key=by_rank, default=None)

    def in_order(self, shape: Shape, wants_gpus: bool) -> list[Group]:
        """The suitable groups that may still have room, leaving GPU hosts to GPU work."""
        groups = self._unfilled.get((shape, wants_gpus))
        if groups is None:
            groups = self._unfilled[shape, wants_gpus] = sorted(
                self.suitable(shape), key=lambda group: bool(group.sample.size.gpus) != wants_gpus
            )
        return groups

    def best(self, shape: Shape, wants_gpus: bool, kept_off: Container[int] = ()) -> Room | None:
        """The least loaded of the small hosts that fit."""
        groups = self.in_order(shape, wants_gpus)
        best, best_idleness, smallest = None, 0.0, None
        for group in tuple(groups):
            size = group.sample.size
            if smallest and not _comparable(size, smallest):
                continue
            room = group.first_fit(shape, kept_off)
            if room is None:
                if not kept_off:
                    groups.remove(group)  # Room only shrinks while a plan is made.
                continue
            smallest = smallest or size
            idleness = room.free.millicores / size.millicores
            if idleness > best_idleness:
                best, best_idleness = room, idleness
        return best


def _comparable(size: Size, smallest: Size) -> bool:
    return (
        bool(size.gpus) == bool(smallest.gpus)
        and size.millicores <= SPREAD_CORES * smallest.millicores
        and size.memory <= SPREAD_MEMORY * smallest.memory
    )
