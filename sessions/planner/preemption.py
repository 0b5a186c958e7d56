"""Choosing the grants that a starved pool takes back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import reduce
from math import floor

from sessions.planner.avoidance import HostAvoidance
from sessions.planner.containers import Containers
from sessions.planner.fit import minus, need_on, plus, shortage
from sessions.planner.order import take_turns
from sessions.planner.results import Plan, Revocation
from sessions.planner.rooms import NOTHING, Rooms
from sessions.planner.shares import FairShares
from sessions.planner.starvation import surpluses
from sessions.planner.views import Candidate, DemandView, Shape, Size, Snapshot

# A victim is younger than the window, which starts at five minutes and doubles nine times.
WINDOWS = [300 * 2**doublings for doublings in range(10)]


def choose_victims(
    snapshot: Snapshot, plan: Plan, candidates: Iterable[Candidate]
) -> list[Revocation]:
    """Revoke only what lets a waiting unit of a claiming pool start."""
    eviction = Eviction(snapshot, plan, candidates)
    claimed = (
        demand
        for demand in eviction.fair_shares.unmet
        if snapshot.sessions[demand.session_id].pool_id in eviction.claimed
    )
    take_turns(eviction.accounts, claimed, eviction.serve)
    return eviction.revocations


class Eviction:
    """Books the starved work on the farm as it will be once its victims have gone."""

    def __init__(self, snapshot: Snapshot, plan: Plan, candidates: Iterable[Candidate]) -> None:
        self.snapshot = snapshot
        self.rooms = Rooms(snapshot)
        self.fair_shares = FairShares(snapshot, self.rooms, plan.bookings)
        self.accounts = self.fair_shares.accounts
        self.avoidance = HostAvoidance(snapshot, self.rooms, Containers(snapshot, self.rooms))
        self.claimed = {claim.pool_id: claim.millicores for claim in plan.claims}
        self.served = Counter(self.fair_shares.booked)
        self.revocations: list[Revocation] = []
        self._hopeless: set[tuple[Shape, tuple[int, ...]]] = set()
        self._needs_rounding: set[tuple[Shape, tuple[int, ...]]] = set()
        self._session_surplus = surpluses(self.fair_shares)
        self._pool_surplus = {
            pool_id: floor(use - share)
            for pool_id, (share, use, _) in self.fair_shares.pools.items()
        }
        self._candidates = {each.grant_id: each for each in self._in_order(candidates)}
        self._used: dict[int, Size] = {}
        for booking in plan.bookings:
            if booking.parent_id is None:
                self._change_use(booking.host_id, add=booking.size)
        for removal in snapshot.removals:
            self._release(removal.session_id, removal.host_id, removal.size)

    def _in_order(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Every session is tried within a window before it widens."""
        turn = {session_id: index for index, session_id in enumerate(self._session_surplus)}
        ranked = []
        for each in candidates:
            age = self.snapshot.now - each.granted_at
            demand = self.snapshot.demands.get(each.demand_id)
            if each.session_id in turn and age < WINDOWS[-1] and demand and not demand.driver:
                window = next(window for window in WINDOWS if age < window)
                ranked.append((window, turn[each.session_id], age, -each.unit, each))
        return [entry[-1] for entry in sorted(ranked)]

    def serve(self, demand: DemandView) -> bool:
        pool = self.snapshot.pools[self.snapshot.sessions[demand.session_id].pool_id]
        allowance = min(self.claimed[pool.id], self.accounts.headroom(demand))
        if (
            self.served[demand.id] >= demand.waiting
            or demand.shape.need.millicores > allowance
            or self.accounts.full_limits(demand)
            or (demand.shape, demand.limit_ids) in self._hopeless
        ):
            return False
        found = self._make_room(demand, allowance)
        if found is None:
            # Give up on the shape, unless a larger claim or an unrestricted demand might fit.
            if not (
                demand.shape.whole_host or demand.max_per_host or self.avoidance.barred(demand)
            ):
                self._hopeless.add((demand.shape, demand.limit_ids))
            return False
        host_id, victims = found
        for victim in victims:
            del self._candidates[victim.grant_id]
            self._release(victim.session_id, host_id, victim.size)
            self.revocations.append(
                Revocation(victim.grant_id, victim.session_id, victim.size.millicores, pool.name)
            )
        need = need_on(demand.shape, self.rooms.hosts[host_id])
        self._change_use(host_id, add=need)
        self.accounts.charge(demand, host_id, need.millicores, shared=True)
        self.claimed[pool.id] -= need.millicores
        self.served[demand.id] += 1
        return True

    def _make_room(
        self, demand: DemandView, allowance: float
    ) -> tuple[int, list[Candidate]] | None:
        """The host that needs no victims, or else the first that victims in order would free."""
        shape = demand.shape
        seated = self.avoidance.allowed_hosts(demand, self.accounts)
        groups = {
            group
            for group in self.rooms.suitable(shape)
            if need_on(shape, group.sample).millicores <= allowance
        }

        def is_usable(host_id: int) -> bool:
            return (seated is None or host_id in seated) and (
                host_id in self.rooms.hosts and self.rooms.group_of(host_id) in groups
            )

        for group in self.rooms.suitable(shape):
            room = group.first_fit(shape) if seated is None else None
            if room and group in groups:
                return room.host.id, []
        for host_id in sorted(seated or ()):
            if is_usable(host_id) and self._fits(shape, host_id, []):
                return host_id, []
        # Sessions whose shares are smaller than their grants would otherwise never lose one.
        key = shape, demand.limit_ids
        if key not in self._needs_rounding:
            if found := self._gather(shape, is_usable, round_up=False):
                return found
            self._needs_rounding.add(key)
        return self._gather(shape, is_usable, round_up=True)

    def _gather(
        self, shape: Shape, is_usable: Callable[[int], bool], *, round_up: bool
    ) -> tuple[int, list[Candidate]] | None:
        gathered: dict[int, list[Candidate]] = defaultdict(list)
        for candidate in self._candidates.values():
            if self._session_surplus[candidate.session_id] <= 0:
                continue
            host_id = candidate.host_id
            victims = [*gathered[host_id], candidate]
            if not (self._affordable(victims, round_up=round_up) and is_usable(host_id)):
                continue
            gathered[host_id] = victims
            if self._fits(shape, host_id, victims):
                for spared in reversed(victims[:-1]):
                    rest = [victim for victim in victims if victim is not spared]
                    if self._fits(shape, host_id, rest):
                        victims = rest
                return host_id, victims
        return None

    def _affordable(self, victims: list[Candidate], *, round_up: bool) -> bool:
        """Whether taking the last victim too leaves its pool and its session their shares.

        With `round_up`, a session that is above its share may fall below it by part of a grant.
        """
        sessions, last = self.snapshot.sessions, victims[-1]
        pool_id = sessions[last.session_id].pool_id
        of_pool, of_session = self._pool_surplus[pool_id], self._session_surplus[last.session_id]
        for each in victims:
            if sessions[each.session_id].pool_id == pool_id:
                of_pool -= each.size.millicores
            if each.session_id == last.session_id:
                of_session -= each.size.millicores
        return of_pool >= 0 and (
            of_session > -last.size.millicores if round_up else of_session >= 0
        )

    def _fits(self, shape: Shape, host_id: int, victims: list[Candidate]) -> bool:
        host = self.rooms.hosts[host_id]
        used = minus(self._used.get(host_id, host.used), _total(victims))
        return not shortage(need_on(shape, host), minus(host.size, used))

    def _release(self, session_id: int, host_id: int, size: Size) -> None:
        if host_id in self.rooms.hosts:
            self._change_use(host_id, remove=size)
        if session_id in self._session_surplus:
            self._session_surplus[session_id] -= size.millicores
        if session := self.snapshot.sessions.get(session_id):
            self._pool_surplus[session.pool_id] -= size.millicores

    def _change_use(self, host_id: int, *, add: Size = NOTHING, remove: Size = NOTHING) -> None:
        room = self.rooms.room(host_id)
        used = minus(plus(self._used.get(host_id, room.host.used), add), remove)
        self._used[host_id] = used
        room.set_free(minus(room.host.size, used))


def _total(victims: Iterable[Candidate]) -> Size:
    return reduce(plus, (victim.size for victim in victims), NOTHING)
