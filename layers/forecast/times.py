"""The time that each chunk takes in a play. None is random, so plays differ only for a reason."""

from functools import cache
from itertools import accumulate
from math import exp, log, sqrt
from statistics import NormalDist

from layers.forecast.farm import LayerLeft, Pace
from layers.forecast.pace import SHORTEST
from layers.history.values import SPEED_UP

NORMAL = NormalDist()
# Two Fibonacci numbers: any few quantiles in a row then cover the distribution evenly.
PERIOD, STRIDE = 377, 233
QUANTILES = [((turn * STRIDE + PERIOD // 2) % PERIOD + 0.5) / PERIOD for turn in range(PERIOD)]
OVERRUN = 0.25  # A chunk that should have ended by now has this part of its age left.
HEAVY = 0.3  # The slowest chunks are slower than a normal distribution of logarithms has them.


def _score(quantile: float) -> float:
    normal = NORMAL.inv_cdf(quantile)
    return normal + HEAVY * max(normal - 1, 0) ** 2


def _quantile(score: float) -> float:
    """The inverse of `_score`."""
    if score > 1:
        score = 1 + (sqrt(1 + 4 * HEAVY * (score - 1)) - 1) / (2 * HEAVY)
    return NORMAL.cdf(score)


@cache
def _factors(spread: float) -> tuple[list[float], list[float]]:
    """Two periods of times whose mean is 1, and their running sum."""
    times = [exp(spread * _score(quantile)) for quantile in QUANTILES]
    mean = sum(times) / PERIOD
    factors = [time / mean for time in times] * 2
    return factors, [0, *accumulate(factors)]


class ChunkTimes:
    """Chunks are counted from the layer's end, so that each keeps its time as others finish."""

    def __init__(self, layer: LayerLeft, pace: Pace) -> None:
        self.pace = pace
        self._seconds = pace.seconds * (1 + pace.waste)
        self._chunks = chunks = max(layer.chunks, 1)
        self._factors, self._sums = _factors(round(pace.spread, 2))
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
        seconds = self._frames * self._seconds / speed * (1 + self.pace.drift * along)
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
        spread = self.pace.spread
        usual = frames * self._seconds / speed * (1 - self.pace.drift) * exp(-(spread**2) / 2)
        if spread:
            passed = _quantile(log(age / usual) / spread) if age > 0 else 0
            if passed > 0.9999:
                return OVERRUN * age
            quantile = passed + (1 - passed) * QUANTILES[turn % PERIOD]
            usual *= exp(spread * _score(quantile))
        return usual - age + self.pace.gap if usual >= age else OVERRUN * age

    def _sum(self, first: int, count: int) -> float:
        periods, count = divmod(count, PERIOD)
        first %= PERIOD
        return periods * PERIOD + self._sums[first + count] - self._sums[first]
