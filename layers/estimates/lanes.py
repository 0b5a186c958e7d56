"""Something that jobs queue for, treated as a fluid: a pool's cores, a set of hosts, a limit."""

from collections.abc import Iterable, Mapping, Sequence
from heapq import heapify, heappop, heappush

from sessions.planner.shares import divide
from sessions.planner.views import PoolView

FOREVER = 1e10  # Seconds. A number, unlike infinity, so that it can be multiplied by zero.
Steps = list[tuple[float, float]]  # At a time, so much more capacity.


class Lane:
    """Serves work in turn. Whatever the earlier work cannot use goes to the later."""

    def __init__(self, steps: Iterable[tuple[float, float]]) -> None:
        self.now = 0.0
        self.free = 0.0
        self._steps = list(steps)
        heapify(self._steps)

    def occupy(self, amount: float, until: float) -> None:
        """Work that has started keeps its room, whatever its turn."""
        self.free -= amount
        heappush(self._steps, (until, amount))

    def serve(self, work: float, rate: float) -> float:
        """When work that can use at most `rate` at once is done."""
        while self.free < rate and self._steps:
            at, more = self._steps[0]
            if self.free > 0 and (end := self.now + work / self.free) <= at:
                break
            heappop(self._steps)
            work -= max(self.free, 0) * (at - self.now)
            self.now, self.free = at, self.free + more
        rate = min(rate, self.free)
        if rate <= 1e-9:
            return FOREVER
        end = self.now + work / rate
        self.occupy(rate, end)
        return end

    def share(self, loads: Sequence[tuple[float, float]]) -> list[float]:
        """When each of these (work, rate) is done, if they take equal parts."""
        if len(loads) == 1:
            return [self.serve(*loads[0])]
        first_free = min((at for at, _ in self._steps), default=0) if self.free <= 0 else 0
        start = max(self.now, first_free)
        total = sum(work for work, _ in loads)
        end = self.serve(total, sum(rate for _, rate in loads))
        ends, smaller = [0.0] * len(loads), 0.0
        for rank, (work, index) in enumerate(sorted((w, i) for i, (w, _) in enumerate(loads))):
            ends[index] = start + (end - start) * (smaller + work * (len(loads) - rank)) / total
            smaller += work
        return ends


def pool_steps(
    capacity: int, pools: Mapping[int, PoolView], loads: Mapping[int, tuple[float, float]]
) -> dict[int, Steps]:
    """The millicores that each pool can expect, which grow as the others run out of work."""
    left = {key: work for key, (work, _) in loads.items()}
    had = dict.fromkeys(loads, 0.0)
    steps: dict[int, Steps] = {key: [] for key in loads}
    now = 0.0
    while left:
        wanted = {key: round(loads[key][1]) for key in left}
        divided = divide(capacity, [pools[key] for key in left], wanted)
        shares = {key: float(share) for key, share in divided.items()}
        spare = capacity - sum(shares.values())
        for key, share in shares.items():
            most = min(share + spare, pools[key].max_millicores or capacity)
            if most > had[key]:
                steps[key].append((now, most - had[key]))
                had[key] = most
        moving = [(left[key] / share, key) for key, share in shares.items() if share]
        if not moving:
            break
        lasts, drained = min(moving)
        now += lasts
        left = {key: work - shares[key] * lasts for key, work in left.items() if key != drained}
    return steps
