"""Keeping room free for a unit that does not fit yet, so that smaller work cannot take it."""

from collections.abc import Mapping
from itertools import filterfalse

from sessions.planner.fit import minus, need_on, plus, shortage
from sessions.planner.rooms import Room, Rooms
from sessions.planner.views import DemandView, Shape, Snapshot

# The part of the farm that may stand idle for large units whose demands already run others.
IDLE_BUDGET = 0.03
# A held host may never empty, so a demand that runs nothing holds another every so many seconds.
WIDEN_AFTER = 3600


class HeldHosts:
    """The hosts that one plan keeps for units that do not fit yet."""

    def __init__(
        self,
        snapshot: Snapshot,
        rooms: Rooms,
        unfit_since: Mapping[int, float],
        due: Mapping[int, DemandView],
    ) -> None:
        self._snapshot = snapshot
        self._rooms = rooms
        self.unfit_since = {**unfit_since}
        for demand_id in list(filterfalse(due.__contains__, unfit_since)):
            del self.unfit_since[demand_id]
        self.held: list[tuple[int, int]] = []
        self._held_hosts: set[int] = set()
        self._idle_millicores = 0
        self._beyond_budget = 0
        self._nothing_to_hold: set[Shape] = set()

    def booked(self, demand: DemandView) -> None:
        """After a booking, the demand may hold one host at once, and more only as it waits."""
        if demand.id in self.unfit_since:
            due_since = self._snapshot.now - self._snapshot.policy.hold_after
            self.unfit_since[demand.id] = max(self.unfit_since[demand.id], due_since)

    def await_removals(self, demand: DemandView, seated: set[int] | None) -> Room | None:
        """Keep a host on which the unit will fit once the grants being removed have gone."""
        leaving = self._rooms.leaving
        for room in self._rooms.among(demand.shape, leaving):
            need, host_id = need_on(demand.shape, room.host), room.host.id
            if (seated is None or host_id in seated) and not shortage(
                need, plus(room.free, leaving[host_id])
            ):
                room.take(minus(need, leaving[host_id]))
                leaving[host_id] = minus(leaving[host_id], need)
                return room
        return None

    def hold(
        self, demand: DemandView, seated: set[int] | None, *, running: bool, wanted: bool
    ) -> Room | None:
        """Keep the host that is nearest to fitting, if the demand has waited long enough.

        `running` says whether any of its units has a grant; `wanted`, whether one is still
        without a held host.
        """
        now, shape = self._snapshot.now, demand.shape
        waited = now - self.unfit_since.setdefault(demand.id, now)
        if waited < self._snapshot.policy.hold_after or shape in self._nothing_to_hold:
            return None
        # Small frames never leave a host empty, so whole-host work may always drain one more.
        is_needy = not running or (shape.whole_host and wanted)
        starved = is_needy and self._beyond_budget <= waited // WIDEN_AFTER
        budget = IDLE_BUDGET * self._rooms.capacity - self._idle_millicores
        if not starved and (not wanted or budget < 1000):
            return None
        room = self._nearest(shape, seated)
        if room is None:
            if seated is None:
                self._nothing_to_hold.add(shape)
            return None
        need = need_on(shape, room.host)
        idle = min(room.free.millicores, need.millicores)
        if starved:
            self._beyond_budget += 1
        elif idle > budget:
            return None
        self._idle_millicores += idle
        room.take(need)
        self.held.append((demand.id, room.host.id))
        self._held_hosts.add(room.host.id)
        return room

    def _nearest(self, shape: Shape, seated: set[int] | None) -> Room | None:
        rooms = (
            room
            for group in self._rooms.suitable(shape)
            for room in group.rooms
            if room.host.id not in self._held_hosts
            and (seated is None or room.host.id in seated)
            and self._worth_holding(shape, room)
        )
        return max(rooms, key=lambda room: (_readiness(shape, room), -room.host.id), default=None)

    def _worth_holding(self, shape: Shape, room: Room) -> bool:
        if shape.need.gpus and not room.free.gpus:
            return False  # The unit waits for a GPU, so idling cores would not help.
        reserved = self._rooms.reserved.get(room.host.id)
        return not reserved or not shortage(
            need_on(shape, room.host), minus(room.host.size, reserved)
        )


def _readiness(shape: Shape, room: Room) -> float:
    """The fraction of the unit's need that is free, for the resource that it lacks most."""
    need = need_on(shape, room.host)
    return min(free / needed for free, needed in zip(room.free, need, strict=True) if needed)
