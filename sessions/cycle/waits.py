"""Measures the wait for booking from the cycles' snapshots, which costs no statement."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from sessions.planner.backlog import Backlog
from sessions.planner.results import Booking
from sessions.planner.views import Snapshot
from sessions.usage.tallies import BOOKING_WAIT


class _Queue:
    """One demand's waiting units, which are taken to leave in the order that they came."""

    def __init__(self) -> None:
        self.length = 0
        self._arrivals: deque[tuple[float, int]] = deque()

    def resize(self, length: int, now: float) -> None:
        if length > self.length:
            self._arrivals.append((now, length - self.length))
            self.length = length
        else:
            list(self.take(self.length - length))

    def take(self, count: int) -> Iterator[tuple[float, int]]:
        """Remove the first `count` units. Yields each arrival time, and how many came then."""
        while count and self._arrivals:
            since, units = self._arrivals.popleft()
            if units > count:
                self._arrivals.appendleft((since, units - count))
                units = count
            count -= units
            self.length -= units
            yield since, units


class BookingWaits:
    """A unit waits from the first cycle that could have booked it, had there been room."""

    def __init__(self) -> None:
        self._queues: dict[int, _Queue] = {}

    def follow(
        self, snapshot: Snapshot, bookings: Sequence[Booking], changed: Iterable[int] | None = None
    ) -> None:
        """`changed` are the demands that differ from the last snapshot's, if that is known."""
        now, backlog, queues = snapshot.now, Backlog.of(snapshot), self._queues
        for key in {*queues, *backlog.waiting} if changed is None else {*changed, *backlog.delayed}:
            demand = backlog.waiting.get(key)
            if demand is None or (demand.start_after or 0) > now:
                queues.pop(key, None)
            else:
                queues.setdefault(key, _Queue()).resize(demand.waiting, now)
        for key, count in Counter(map(attrgetter("demand_id"), bookings)).items():
            for since, units in queues[key].take(count) if key in queues else ():
                BOOKING_WAIT.observe(max(now - since, 0), units)
