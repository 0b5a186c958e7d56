"""Lets the planner book a large farm many frames at a time.

Alike hosts are merged into one. The planner still decides whose turn it is and where it runs, but
each decision stands for as many frames as the room, the limits and the maximums allow.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from math import inf
from statistics import fmean

from layers.forecast.farm import Farm, HostHours, HostKind
from layers.forecast.holdings import Holdings, times
from sessions.planner.fit import grant_size, mismatch
from sessions.planner.placement import Placement
from sessions.planner.reach import units_on
from sessions.planner.results import Booking, Clocks
from sessions.planner.rooms import NOTHING, Room
from sessions.planner.views import DemandView, HostView, LimitView, Shape, Size, Snapshot

# Room that small frames have just left lies in pieces. Larger frames get this part of it at once,
# as held hosts would give it to them, and the rest only if no smaller frame wants it.
GATHERED = 0.5
FAIR_GRAINS = 30  # In a fair pool a booking may take so many grains of a job's usual share.


class MergedFarm:
    def __init__(self, farm: Farm) -> None:
        snapshot = farm.snapshot
        self.asked = snapshot.demands  # The demands before `_plain` simplified them.
        self.one: dict[int, HostView] = {}  # By merged host: one of its members.
        self.members: dict[int, int] = {}
        merged_into: dict[int, int] = {}
        for hosts in _alike_hosts(farm):
            size = Size._make(map(min, zip(*(host.size for host in hosts), strict=True)))
            self.one[hosts[0].id] = hosts[0]._replace(size=size, cached=frozenset())
            self.members[hosts[0].id] = len(hosts)
            merged_into |= dict.fromkeys((host.id for host in hosts), hosts[0].id)
        merged = [h._replace(size=times(h.size, self.members[h.id])) for h in self.one.values()]
        self.millicores = sum(host.size.millicores for host in merged)
        self._suitable = cache(
            lambda shape: [h for h in self.one.values() if not mismatch(shape, h)]
        )
        self._plain_shape = cache(self._rounded)
        self.farm = replace(
            farm,
            snapshot=replace(
                snapshot,
                hosts=merged,
                demands={key: self._plain(each, snapshot) for key, each in self.asked.items()},
                limits={key: self._by_frame(each) for key, each in snapshot.limits.items()},
                containers=[
                    c._replace(host_id=merged_into[c.host_id]) for c in snapshot.containers
                ],
            ),
            grants=[grant._replace(host_id=merged_into[grant.host_id]) for grant in farm.grants],
            hours={key: hours for key, hours in farm.hours.items() if key in self.one},
        )

    def _plain(self, demand: DemandView, snapshot: Snapshot) -> DemandView:
        """The demand without preferences, or the per-host rules that `BulkPlacement` applies."""
        if snapshot.is_contained(demand) or demand.shape.named_host:
            return demand
        shape = self._plain_shape(demand.shape)
        return demand._replace(
            shape=shape, max_per_host=None, preferred_hosts=(), shunned_hosts=frozenset()
        )

    def _rounded(self, shape: Shape) -> Shape:
        """Round memory down to a power of two, since each distinct shape slows the planner."""
        cores, memory, *gpus = shape.need
        if shape.whole_host:
            cores = min((host.size.millicores for host in self._suitable(shape)), default=cores)
        memory = 1 << memory.bit_length() >> 1
        return shape._replace(need=Size(cores, memory, *gpus), whole_host=False)

    def _by_frame(self, limit: LimitView) -> LimitView:
        """A seat for a host becomes as many seats as a host holds of the frames that want it."""
        if not limit.per_host:
            return limit
        counts, weights = [], []
        for demand in self.asked.values():
            for host in self._suitable(demand.shape) if limit.id in demand.limit_ids else ():
                counts.append(units_on(demand.shape, host, demand.max_per_host))
                weights.append(self.members[host.id])
        frames = fmean(counts, weights) if counts else 1
        return limit._replace(maximum=round(limit.maximum * frames), per_host=False)


def _alike_hosts(farm: Farm) -> Iterable[list[HostView]]:
    """Only the tags and names that some demand uses tell hosts apart."""
    words: set[str] = set()
    for shape in {demand.shape for demand in farm.snapshot.demands.values()}:
        words.update(shape.excluded_hosts, shape.short_lived_hosts, [shape.named_host])
        words.update(shape.excluded_tags, *shape.tags)
    groups = defaultdict(list)
    for host in farm.snapshot.hosts:
        size = HostKind.of(host.size), round(host.size.gpu_memory / 2**30)
        agent = bool(host.admins_only), host.shell, host.capabilities
        hours = farm.hours.get(host.id, HostHours())
        named = words.intersection([host.name, *host.tags])
        groups[size, agent, host.closed, hours, frozenset(named)].append(host)
    return groups.values()


@lru_cache(maxsize=65536)
def _packing(each: Size, host: Size) -> tuple[int, int]:
    """How many such frames a host holds, and the resource that it then runs out of."""
    counts = [have // need if need else 2**62 for have, need in zip(host, each, strict=True)]
    return min(counts), counts.index(min(counts))


@dataclass
class Bulk:
    """What one plan needs and gives, beside the planner's own values."""

    grain: float  # The most that one booking takes, as a part of the farm.
    freed: dict[int, Counter[int]]  # See `Holdings.freed`.
    lanes: dict[int, int] = field(default_factory=dict)  # By a booking's index: its frames.
    kept_back: int = 0  # Millicores that no smaller frame took. The next plan offers them to all.


class BulkPlacement(Placement):
    def __init__(
        self,
        merged: MergedFarm,
        holdings: Holdings,
        bulk: Bulk,
        snapshot: Snapshot,
        clocks: Clocks,
        due: Mapping[int, DemandView],
    ) -> None:
        super().__init__(snapshot, clocks, due)
        self._merged, self._holdings, self._bulk = merged, holdings, bulk
        self._packed: dict[int, Counter[tuple[int, int]]] = {}  # By host, and `_packing`.
        self._booked: Counter[tuple[int, int]] = Counter()  # By demand and host.
        self._refused: dict[Shape | int, frozenset[int]] = {}
        self._in_pieces: set[Room] = set()
        self._no_room: set[Shape | int] = set()
        self._offer = NOTHING, 0  # What `_room_for` answered for the room last found.

    def due_of(self, session_id: int) -> Iterator[DemandView]:
        """Leaves out the shapes that found no room, which on a full farm is most of them."""
        demands = super().due_of(session_id)
        return iter([demand for demand in demands if demand.shape not in self._no_room])

    def fill_hosts(self, only_refill: bool = False) -> None:
        super().fill_hosts(only_refill)
        self._bulk.kept_back = sum(room.free.millicores for room in self._in_pieces)

    def _find(self, demand: DemandView, host_ids: Iterable[int] | None) -> Room | None:
        """A merged host may have room that none of its members would have."""
        asked = self._merged.asked[demand.id]
        key = demand.id if asked.max_per_host or asked.shape.whole_host else demand.shape
        while True:
            if refused := self._refused.get(key):
                demand = demand._replace(kept_off=refused)
            room = super()._find(demand, host_ids)
            if room is None:
                if host_ids is None:
                    self._no_room.add(key)
                return None
            self._offer = self._room_for(demand, room)
            if demand.shape.named_host or self._offer[1] > 0:
                return room
            self._refused[key] = demand.kept_off | {room.host.id}

    def _room_for(self, demand: DemandView, room: Room) -> tuple[Size, int]:
        """What one frame would get, and how many the host and the maximums allow."""
        host_id, asked = room.host.id, self._merged.asked[demand.id]
        one, members = self._merged.one[host_id].size, self._merged.members[host_id]
        headroom, need = self.accounts.headroom(demand), asked.shape.need
        if _packing(need, one)[0] < 1:
            return need, 0
        each = grant_size(asked, one, one, headroom)
        if asked.shape.whole_host:
            each = each._replace(memory=max(min(each.memory, room.free.memory), need.memory))
        if not _packing(each, room.free)[0] and not asked.shape.whole_host:
            each = need
        packing = _packing(each, one)
        if host_id not in self._packed:
            self._packed[host_id] = Counter()
            for size, count in self._holdings.by_size[host_id].items():
                self._packed[host_id][_packing(size, one)] += count
        most = min(
            _packing(each, room.free)[0], members * packing[0] - self._packed[host_id][packing]
        )
        if headroom < inf and each.millicores:
            most = min(most, int(headroom // each.millicores))
        if asked.max_per_host:
            held = self._holdings.by_host[demand.id][host_id] + self._booked[demand.id, host_id]
            most = min(most, members * asked.max_per_host - held)
        pieces = sum(n for size, n in self._bulk.freed[host_id].items() if size < each.millicores)
        if pieces and most > 0:
            most = min(most, int((room.free[0] - (1 - GATHERED) * pieces) // each.millicores))
            if most < 1:
                self._in_pieces.add(room)
        return each, most

    def _book_on(self, demand: DemandView, room: Room) -> None:
        if demand.shape.named_host:
            super()._book_on(demand, room)
            return
        host, accounts = room.host, self.accounts
        each, most = self._offer
        widest = min(self._bulk.grain * self._merged.millicores, self._turn(demand))
        seats = (
            self.snapshot.limits[key].maximum - accounts.limit_grants[key]
            for key in demand.limit_ids
        )
        count = max(min(most, self.left[demand.id], int(widest // (each[0] or inf)), *seats), 1)
        size = times(each, count)
        room.take(size)
        self.holds.booked(demand)
        self.left[demand.id] -= count
        accounts.charge(demand, host.id, size.millicores, shared=True)
        for key in demand.limit_ids:
            accounts.limit_grants[key] += count - 1
        self._packed[host.id][_packing(each, self._merged.one[host.id].size)] += count
        self._booked[demand.id, host.id] += count
        self._bulk.lanes[len(self.bookings)] = count
        self.bookings.append(
            Booking(demand.id, demand.session_id, demand.kind, host.id, None, *size)
        )

    def _turn(self, demand: DemandView) -> float:
        """In a fair pool a turn brings a job level with its peers, or else only a little past."""
        session = self.snapshot.sessions[demand.session_id]
        if self.snapshot.pools[session.pool_id].mode != "fair":
            return inf
        turns = self.backlog.turns[session.pool_id]
        first, last = (bisect_left(turns, (rank - session.priority,)) for rank in (0, 1))
        if last - first < 2:
            return inf
        use, level = self.accounts.session_use[session.id], turns[(first + last) // 2][1]
        mean = self.accounts.pool_use[session.pool_id] // len(turns)
        return max(level - use, use // 4, mean * FAIR_GRAINS * self._bulk.grain)
