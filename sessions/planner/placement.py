"""Gives the free room to waiting units, each in its turn."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import filterfalse
from math import ceil

from sessions.planner.accounts import UsageTotals
from sessions.planner.avoidance import HostAvoidance
from sessions.planner.backlog import Backlog
from sessions.planner.caches import CachedHosts
from sessions.planner.containers import Containers
from sessions.planner.fit import grant_size, need_on
from sessions.planner.holds import HeldHosts
from sessions.planner.indexes import resorted
from sessions.planner.locality import LocalityTimers
from sessions.planner.order import Rank, serve_in_turn, session_rank, take_turns
from sessions.planner.results import Booking, Clocks
from sessions.planner.rooms import Room, Rooms
from sessions.planner.views import DemandView, Size, Snapshot

MAX_BOOKINGS = 2000
# The part of a held room that counts as its pool's use. Other work still runs in most of it, so
# charging all of it would leave pools of large frames below their shares.
HELD_PART = 0.25


class UnitsLeft(dict[int, int]):
    """By demand, the due units that the plan has not booked."""

    def __init__(self, due: Mapping[int, DemandView]) -> None:
        self._due = due

    def __missing__(self, demand_id: int) -> int:
        return self._due[demand_id].waiting if demand_id in self._due else 0


class Placement:
    def __init__(self, snapshot: Snapshot, clocks: Clocks, due: Mapping[int, DemandView]) -> None:
        self.snapshot = snapshot
        self.due = due
        self.backlog = Backlog.of(snapshot)
        self.special = [demand for demand in self.backlog.special.values() if demand.id in due]
        self.accounts = UsageTotals(snapshot)
        self.rooms = Rooms(snapshot)
        self.containers = Containers(snapshot, self.rooms)
        self.avoidance = HostAvoidance(snapshot, self.rooms, self.containers)
        self.locality = LocalityTimers(snapshot, self.rooms, clocks.locality, self.special)
        self.cached = CachedHosts(snapshot.hosts)
        self.holds = HeldHosts(snapshot, self.rooms, clocks.unfit_since, due)
        self.was_holding = bool(clocks.holds)
        self.over_budget = {pool.id for pool in snapshot.pools.values() if pool.over_budget}
        self.owed = {
            pool_id: each.owed_millicores
            for pool_id, each in clocks.starvation.items()
            if pool_id not in self.over_budget
        }
        self.left = UnitsLeft(due)
        self.held: Counter[int] = Counter()
        self.kept: dict[int, int] = {}  # By host, the demand for which its room is kept idle.
        self.bookings: list[Booking] = []

    def is_full(self) -> bool:
        return len(self.bookings) >= MAX_BOOKINGS

    def fill_containers(self) -> None:
        if self.snapshot.containers:
            served = {each.serves_session for each in self.snapshot.containers}
            lent_to = (demand for key in served if key for demand in self.due_of(key))
            inside = filter(self.containers.open_to, {*self.special, *lent_to})
            take_turns(self.accounts, inside, self._serve_inside, stop=self.is_full)

    def fill_held_hosts(self, holds: Iterable[tuple[int, int]]) -> None:
        """A host that emptied for a demand goes to it, even if its turn has passed meanwhile."""
        for demand_id, host_id in holds:
            demand = self.snapshot.demands.get(demand_id)
            if demand and self._may_book(demand) and self._may_hold(demand) and not self.is_full():
                for variant in self.avoidance.variants(demand):
                    if room := self._find(variant, [host_id]):
                        self._book_on(variant, room)
                        break

    def keep_whole_hosts(self) -> None:
        """Nothing new starts on a host that a reservation waits to have whole."""
        wanted = (each for each in self.special if each.shape.whole_host and each.shape.named_host)
        for demand in sorted(filter(self._may_hold, wanted), key=lambda each: each.id):
            host = self.rooms.by_name.get(demand.shape.named_host)
            if (
                host is None
                or not self.rooms.suitable(demand.shape)
                or self.accounts.headroom(demand) < host.size.millicores
            ):
                continue
            room = self.rooms.room(host.id)
            if self._may_book(demand) and room.fits(demand.shape):
                self._book_on(demand, room)
            elif host.id not in self.rooms.reserved:
                room.take(host.size)
                self.kept[host.id] = demand.id
                self.left[demand.id] = 0

    def fill_hosts(self, only_refill: bool = False) -> None:
        # A pool that is owed cores also keeps the room that stopping grants will free.
        awaits_room = not only_refill and self.snapshot.removals and any(self.owed.values())

        # A refill ends once no waiting shape fits the cores that are left, unless hosts are held.
        shapes = list(self.backlog.shapes) if only_refill and not self.was_holding else None

        def is_done() -> bool:
            if self.is_full() or not (awaits_room or self.rooms.has_free_cores()):
                return True
            while shapes and not self.rooms.has_room_for(shapes[-1]):
                shapes.pop()
            return shapes == []

        def shared_demands(session_id: int) -> Iterable[DemandView]:
            return filterfalse(self.snapshot.is_contained, self.due_of(session_id))

        if not is_done():
            serve_in_turn(
                self.accounts,
                self._turns(),
                shared_demands,
                self._serve,
                owed=self.owed,
                stop=is_done,
            )
        if is_done() and not (only_refill or self.is_full()):
            # With no core free, a plain demand needs a turn only to start its `unfit_since`.
            unclocked = map(
                self.due.__getitem__, filterfalse(self.holds.unfit_since.__contains__, self.due)
            )
            rest = filterfalse(
                self.snapshot.is_contained, filter(self._is_admitted, {*self.special, *unclocked})
            )
            take_turns(self.accounts, rest, self._serve, owed=self.owed, stop=self.is_full)

    def _turns(self) -> dict[int, list[Rank]]:
        """The backlog's order, with the sessions that this plan has charged in their new places."""
        turns = {pool_id: ranks.copy() for pool_id, ranks in self.backlog.turns.items()}
        for key in self.accounts.charged & self.backlog.ranks.keys():
            pool_id, old = self.backlog.ranks[key]
            mode, use = self.snapshot.pools[pool_id].mode, self.accounts.session_use[key]
            if old != (new := session_rank(self.snapshot.sessions[key], mode, use)):
                turns[pool_id] = resorted(turns[pool_id], [old], [new])
        return turns

    def due_of(self, session_id: int) -> Iterator[DemandView]:
        return filter(None, map(self.due.get, self.snapshot.session_demands.get(session_id, ())))

    def _is_admitted(self, demand: DemandView) -> bool:
        return bool(self.left[demand.id]) and not (
            demand.limit_ids and self.accounts.full_limits(demand)
        )

    def _may_book(self, demand: DemandView) -> bool:
        return self._is_admitted(demand) and demand.session_id not in self.snapshot.busy_sessions

    def _may_hold(self, demand: DemandView) -> bool:
        """A pool that is over budget may hold no host, except for drivers, which take no cores."""
        return not (
            self.over_budget
            and self.snapshot.pool_of(demand).over_budget
            and demand.shape.need.millicores
        )

    def _serve_inside(self, demand: DemandView) -> bool:
        if not self._may_book(demand):
            return False
        headroom, seated = (
            self.accounts.session_headroom(demand),
            self.accounts.seated_hosts(demand),
        )
        capped = self.accounts.capped_hosts(demand)
        for variant in self.avoidance.variants(demand):
            if found := self.containers.take(variant, headroom, seated, capped):
                container, size = found
                self._book(variant, container.host_id, container.grant_id, size)
                return True
        return False

    def _serve(self, demand: DemandView) -> bool:
        if not self._is_admitted(demand):
            return False
        accounts = self.accounts
        pool_id = self.snapshot.sessions[demand.session_id].pool_id
        is_owed = accounts.pool_use[pool_id] < self.owed.get(pool_id, 0)
        is_busy = demand.session_id in self.snapshot.busy_sessions
        if (is_busy and not is_owed) or accounts.headroom(demand) < demand.shape.need.millicores:
            return False
        for variant in self.avoidance.variants(demand):
            if room := self._choose(variant, is_owed):
                break
        else:
            may_hold = is_owed or self.locality.allows_any_host(demand)
            return may_hold and self._may_hold(demand) and self._hold(demand, is_owed)
        if is_busy:
            # Room won by preemption must not go back to its victims while an action runs.
            room.take(need_on(demand.shape, room.host))
            self.left[demand.id] -= 1
            self._charge_held(demand, room)
        else:
            self._book_on(variant, room)
        return True

    def _choose(self, demand: DemandView, is_owed: bool) -> Room | None:
        if not demand.preferred_hosts:
            if demand.landmarks and (room := self.cached.find(demand, partial(self._find, demand))):
                return room
            return self._find_unshunned(demand) or self._find(demand, None)
        room = self.locality.find(demand, lambda host_ids: self._find(demand, host_ids))
        if room is None and is_owed:
            # Room won by preemption would go back to its victims during a locality wait.
            room = self._find(demand, None)
        return room

    def _find(self, demand: DemandView, host_ids: Iterable[int] | None) -> Room | None:
        """The best room for a unit among these hosts, or among all of them."""
        shape, accounts = demand.shape, self.accounts
        if host_ids is None and not shape.need.millicores:
            host_ids = self.rooms.hosts  # Room for drivers fits beside cores that are all taken.
        seated = accounts.seated_hosts(demand) if demand.limit_ids else None
        kept_off: Set[int] = demand.kept_off
        if demand.max_per_host:
            capped = accounts.capped_hosts(demand)
            kept_off = kept_off | capped if kept_off else capped
        wants_gpus = bool(shape.need.gpus or demand.max_gpus)
        if host_ids is None and seated is None and not shape.whole_host:
            room = self.rooms.best(shape, wants_gpus, kept_off)
            if room is None or not demand.limit_ids:
                return room
            # A host that already holds the per-host licences costs no new seat.
            held = [accounts.limit_hosts[n] for n in demand.limit_ids if n in accounts.limit_hosts]
            return (self._find(demand, set.intersection(*held)) if held else None) or room
        headroom = accounts.headroom(demand)

        def allowed(room: Room) -> bool:
            return (
                (seated is None or room.host.id in seated)
                and room.host.id not in kept_off
                and need_on(shape, room.host).millicores <= headroom
            )

        if host_ids is None and seated is None:
            groups = self.rooms.in_order(shape, wants_gpus)
            whole = (group.first_fit(shape, kept_off) for group in groups)
            return next((room for room in whole if room and allowed(room)), None)
        return self.rooms.best_among(
            shape, (seated if host_ids is None else host_ids) or (), allowed
        )

    def _find_unshunned(self, demand: DemandView) -> Room | None:
        if not demand.shunned_hosts:
            return None
        excluded = demand.shape.excluded_hosts | demand.shunned_hosts
        return self._find(
            demand._replace(shape=demand.shape._replace(excluded_hosts=excluded)), None
        )

    def _hold(self, demand: DemandView, is_owed: bool) -> bool:
        seated = self.avoidance.allowed_hosts(demand, self.accounts)
        wanted = self.held[demand.id] < self.left[demand.id]
        room = self.holds.await_removals(demand, seated) if is_owed and wanted else None
        awaited = room is not None
        if room is None:
            running = demand.granted > 0 or self.left[demand.id] < demand.waiting
            room = self.holds.hold(demand, seated, running=running, wanted=wanted)
        if room is None:
            return False
        self.held[demand.id] += 1
        self.kept[room.host.id] = demand.id
        if wanted:
            self._charge_held(demand, room, 1 if awaited else HELD_PART)
        return True

    def _charge_held(self, demand: DemandView, room: Room, part: float = 1) -> None:
        """Held room uses up a turn, as a booking would."""
        millicores = ceil(part * need_on(demand.shape, room.host).millicores)
        self.accounts.charge(demand, room.host.id, millicores, shared=True)

    def _book_on(self, demand: DemandView, room: Room) -> None:
        size = grant_size(demand, room.host.size, room.free, self.accounts.headroom(demand))
        room.take(size)
        self.holds.booked(demand)
        self._book(demand, room.host.id, None, size)

    def _book(self, demand: DemandView, host_id: int, parent_id: int | None, size: Size) -> None:
        self.left[demand.id] -= 1
        self.accounts.charge(demand, host_id, size.millicores, shared=parent_id is None)
        unit = self.avoidance.take(demand)
        self.bookings.append(
            Booking(demand.id, demand.session_id, demand.kind, host_id, parent_id, *size, unit)
        )
