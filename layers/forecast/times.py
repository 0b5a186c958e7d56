"""The time that each chunk takes in a play. None is random, so plays differ only for a reason."""

from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from layers.forecast.farm import LayerLeft, Pace
from layers.history.values import SHORTEST, SPEED_UP

# Two Fibonacci numbers: any few ranks in a row then cover a distribution evenly.
PERIOD, STRIDE = 377, 233
RANKS = [(turn * STRIDE + PERIOD // 2) % PERIOD for turn in range(PERIOD)]
QUANTILES = [(rank + 0.5) / PERIOD for rank in RANKS]
OVERRUN = 0.25  # A chunk that should have ended by now has this part of its age left.
LEAN = 3
_EVEN = np.sort(QUANTILES)
_SCORES = np.array([NormalDist().inv_cdf(quantile) for quantile in _EVEN])


class Factors(NamedTuple):
    """Chunks' times, over the mean of those that neither straggle nor fail."""

    ranked: list[float]
    in_turn: list[float]  # Two periods.
    sums: list[float]  # Of those before each.


@lru_cache(maxsize=2048)
def _factors(spread: float, stragglers: float, straggle: float, retries: float) -> Factors:
    usual = np.exp(spread * _SCORES)
    # A failure comes early or late in a chunk, which then runs again.
    failures = min(retries, 0.9)
    lost = retries / failures if failures else 0
    sizes = [1, 1 + lost / 4, 1 + lost * 3 / 4, straggle]
    parts = [max(1 - failures - stragglers, 0), failures / 2, failures / 2, stragglers]
    times = np.outer(sizes, usual / usual.mean()).ravel()
    order = np.argsort(times)
    passed = np.cumsum(np.repeat(parts, PERIOD)[order])
    ranked = times[order][np.searchsorted(passed, _EVEN * passed[-1])].tolist()
    in_turn = [ranked[rank] for rank in RANKS] * 2
    return Factors(ranked, in_turn, [0, *accumulate(in_turn)])


class ChunkTimes:
    """Chunks are counted from the layer's end, so that each keeps its time as others finish."""

    def __init__(self, layer: LayerLeft, pace: Pace) -> None:
        self.pace = pace
        self._chunks = chunks = max(layer.chunks, 1)
        self._ranked, self._factors, self._sums = _factors(
            round(pace.spread, 2), pace.stragglers, pace.straggle, round(pace.retries, 2)
        )
        last = layer.frames - (chunks - 1) * layer.chunk
        is_regular = 0 < last <= layer.chunk
        self._frames = layer.chunk if is_regular else layer.frames / chunks or layer.chunk
        self._last = last / layer.chunk if is_regular else 1  # As a part of a full chunk.

    def speed(self, millicores: int, host_speed: float) -> float:
        """A layer that uses all its cores cannot tell their number from their speed."""
        if self.pace.millicores and millicores:
            return float((millicores / self.pace.millicores) ** SPEED_UP)
        return host_speed

    def typical(self, speed: float, left: int) -> float:
        """The mean time of the next full chunk, when so many are `left`."""
        along = 1 - (2 * min(left, self._chunks) - 1) / self._chunks
        seconds = self._frames * self.pace.seconds / speed * (1 + self.pace.drift * along)
        return max(seconds, SHORTEST)

    def next(self, speed: float, left: int, count: int, lanes: int) -> tuple[float, float]:
        """For `count` chunks that run `lanes` at a time: a lane's mean time, and the longest."""
        typical, after = self.typical(speed, left - count // 2), left - count
        total, first = self._sum(after, count), after % PERIOD
        longest = max(self._factors[first : first + min(lanes, PERIOD)])
        tail = longest - self._sum(after, lanes) / lanes
        if not after:
            total -= (1 - self._last) * self._factors[0]
        mean = total / lanes
        slowest = mean + tail if lanes == 1 or count > lanes else longest
        gaps = self.pace.gap * count / lanes
        return mean * typical + gaps, slowest * typical + gaps

    def rest(self, speed: float, frames: int, age: float, turn: int) -> float:
        """How much longer a running chunk takes. `turn` is its place among its layer's."""
        usual = max(frames * self.pace.seconds / speed * (1 - self.pace.drift), SHORTEST)
        passed = bisect_left(self._ranked, age / usual)
        if passed == PERIOD:
            return OVERRUN * age * LEAN**self.pace.lean
        quantile = QUANTILES[turn % PERIOD] ** LEAN**-self.pace.lean
        factor = self._ranked[passed + int((PERIOD - passed) * quantile)]
        return factor * usual - age + self.pace.gap

    def _sum(self, first: int, count: int) -> float:
        periods, count = divmod(count, PERIOD)
        first %= PERIOD
        return periods * self._sums[PERIOD] + self._sums[first + count] - self._sums[first]
