"""How long a layer's chunks will take, going by like layers."""

from collections.abc import Collection, Sequence
from math import exp, log, sqrt
from statistics import fmean
from typing import NamedTuple

from layers.history.finding import Asker, LikeLayer, like_layers
from layers.history.values import SHORTEST, SPEED_UP, USUAL_SPREAD, LikeTime
from layers.jobfile.likeness import Likeness
from layers.queries import history_sql
from sessions.common.queries import int_array

# By tier: how far one like layer's mean is usually out, as a logarithm; and the weight of each
# beside the next newer. A new version follows the last, but other shots are all much as good.
DOUBT = (0.15, 0.3, 0.45)
FADING = (0.35, 0.5, 0.85)
SCALING_DOUBT = 0.35  # For each factor of e in the chunk's size or its cores.


class _Shape(NamedTuple):
    id: int
    like_command: int | None
    like_shot: int | None
    like_similar: int | None
    measured: bool
    chunk_frames: float
    min_millicores: int
    max_millicores: int | None  # None if a frame may get a whole host.

    @property
    def asker(self) -> Asker:
        likeness = Likeness(self.like_command, self.like_shot, self.like_similar)
        return Asker(likeness, self.id if self.measured else 0)


class _Guess(NamedTuple):
    log_seconds: float
    spread: float
    variance: float  # Of `log_seconds`.


def like_times(layer_ids: Collection[int]) -> dict[int, LikeTime]:
    """By layer, for those that have like work. It takes two queries."""
    if not layer_ids:
        return {}
    shapes = history_sql.shapes.rows(_Shape, layers=int_array(layer_ids))
    found = like_layers([shape.asker for shape in shapes], "time")
    return {shape.id: _time(shape, likes) for shape in shapes if (likes := found.get(shape.asker))}


def _time(shape: _Shape, likes: Sequence[LikeLayer]) -> LikeTime:
    millicores = max(_millicores(likes[0]), shape.min_millicores)
    millicores = min(millicores, shape.max_millicores or millicores)
    guesses = [_guess(like, shape.chunk_frames, millicores) for like in likes]
    fading = FADING[likes[0].tier]
    weights = [fading**rank / guess.variance for rank, guess in enumerate(guesses)]
    middle = fmean([guess.log_seconds for guess in guesses], weights)
    scatter = fmean([(guess.log_seconds - middle) ** 2 for guess in guesses], weights)
    heaviest = weights.index(max(weights))
    seconds = exp(middle)
    return LikeTime(
        seconds,
        seconds * fmean([guess.spread for guess in guesses], weights),
        sqrt(max(guesses[heaviest].variance, scatter)),
        millicores,
        likes[heaviest].source,
    )


def _guess(like: LikeLayer, chunk_frames: float, millicores: float) -> _Guess:
    mean = max(like.seconds / like.timed, SHORTEST)
    squares = max(like.squares / mean**2 - like.timed, 0)
    spread = sqrt((squares + USUAL_SPREAD**2) / like.timed)
    more_frames = log(chunk_frames * max(like.chunks, 1) / max(like.frames, 1))
    more_cores = log(max(millicores, 1) / _millicores(like))
    # The chunks that are not yet timed are the later and the slower ones.
    untimed = max(1 - like.timed / max(like.chunks, 1), 0)
    variance = (
        DOUBT[like.tier] ** 2
        + spread**2 / like.timed
        + (untimed * USUAL_SPREAD) ** 2
        + SCALING_DOUBT**2 * (more_frames**2 + more_cores**2)
    )
    return _Guess(log(mean) + more_frames - SPEED_UP * more_cores, spread, variance)


def _millicores(like: LikeLayer) -> float:
    return max(like.millicore_seconds / like.seconds if like.seconds else 0, 1)
