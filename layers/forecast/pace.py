"""A layer's pace, from its finished chunks, the ages of its running ones, and like past work.

Times are taken to be log-normal about a level that drifts along the layer. The first chunks to
finish are the quick ones, so each running chunk counts too, as one that takes more than its age.
"""

from collections.abc import Iterable, Sequence
from itertools import compress
from math import erfc, exp, log, log1p, pi, sqrt
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from layers.forecast.farm import Pace
from layers.history.values import SHORTEST, USUAL_SPREAD, LikeTime

MOST_SPREAD = 1.2
USUAL_DRIFT = 0.5  # From a layer's first frame to its last, as a logarithm.
LASTING_DRIFT = 0.75  # The part of the drift so far that is expected to go on.
DRIFT_DOUBT = 0.15  # Of a layer that has only begun.
FEWEST_TO_STRAGGLE, STRAGGLES_AT = 12, 2.5  # Chunks of a layer, and standard deviations.
OVERDUE_AFTER = 30

_SCORES = np.linspace(-6, 30, 721)
_HAZARDS = np.array([exp(-z * z / 2) * sqrt(2 / pi) / erfc(z / sqrt(2)) for z in _SCORES])


class Timing(NamedTuple):
    place: float  # Along its layer's dispatch order, from 0 to 1.
    seconds: float  # For one frame. Of a running chunk, so far.


class Fit(NamedTuple):
    """A straight line fitted to the logarithm of a frame's time."""

    level: float  # At the place where the rest begins.
    slope: float
    spread: float
    variance: float  # Of the level.


def measure(
    finished: Sequence[Timing],
    running: Sequence[Timing],
    *,
    place: float,
    chunks_left: int,
    chunk_frames: float,
    like: LikeTime | None = None,
) -> Pace | None:
    """`place` is where the chunks that have yet to start begin."""
    prior = None
    if like:
        spread = spread_of(like.seconds, like.deviation)
        level = log(max(like.seconds / chunk_frames, SHORTEST)) - spread**2 / 2
        prior = Fit(level, 0, max(spread, 0.02), like.doubt**2)
    if finished:
        mean = fmean(each.seconds for each in finished)
        deviation = sqrt(fmean((each.seconds - mean) ** 2 for each in finished))
        if prior and abs(_log(mean) - prior.level) > 4 * sqrt(prior.variance + prior.spread**2):
            prior = None  # It was not like work after all.
    elif like:
        mean, deviation = like.seconds * exp(like.doubt), like.deviation
        mean, deviation = mean / chunk_frames, deviation / chunk_frames
    else:
        return None
    longest = 3 * mean + 4 * deviation + OVERDUE_AFTER / chunk_frames
    usual = [each for each in running if each.seconds <= longest]
    overdue = len(running) - len(usual)
    # A few frames that hang say nothing of the rest.
    counted = usual if overdue * 5 <= len(finished) + len(running) else running
    if len(finished) >= FEWEST_TO_STRAGGLE:  # `stragglers` counts those.
        above, limit = _above_the_middle([each.seconds for each in finished])
        finished = list(compress(finished, above <= limit))
    fit = _fit(finished, counted, place, prior)
    # A trend is carried no further than it has been seen, since cold first frames look like one.
    drift = max(min(fit.slope * min(LASTING_DRIFT * (1 - place) / 2, place), 0.5), -0.5)
    doubted = doubted_spread(fit.spread, len(finished)) if finished else fit.spread
    variance = fit.variance + doubted**2 / max(chunks_left, 1) + DRIFT_DOUBT**2 * (1 - place)
    return Pace(
        exp(fit.level + drift + fit.spread**2 / 2),
        fit.spread,
        min(sqrt(variance), MOST_SPREAD),
        drift,
        borrowed_from=like.source if like and not finished else None,
        overdue=bool(overdue),
    )


def pace_from_sums(count: int, seconds: float, squares: float, chunk_frames: float) -> Pace:
    """For a layer whose attempts were not read one by one."""
    mean = max(seconds / count, SHORTEST)
    spread = spread_of(mean, sqrt(max(squares / count - mean**2, 0)))
    doubt = sqrt(doubted_spread(spread, count) ** 2 / count + DRIFT_DOUBT**2)
    return Pace(mean / chunk_frames, spread, doubt)


def stragglers(layers: Iterable[Sequence[float]]) -> tuple[float, float]:
    """The part of chunks that take far longer than their layers' others, and how many times so.

    A job ends with its slowest chunk, and one layer has too few to tell: so this is the farm's.
    """
    found: list[float] = []
    count = 0
    for seconds in layers:
        if len(seconds) >= FEWEST_TO_STRAGGLE:
            above, limit = _above_the_middle(seconds)
            found += above[above > limit].tolist()
            count += len(seconds)
    return (round(len(found) / count, 3), round(exp(median(found)), 1)) if found else (0, 1)


def _above_the_middle(seconds: Sequence[float]) -> tuple[np.ndarray, float]:
    """By how much each is, as a logarithm, and the most that is not straggling."""
    times = np.log(np.maximum(seconds, SHORTEST))
    above = times - np.median(times)
    return above, max(STRAGGLES_AT * 1.48 * float(np.median(abs(above))), log(1.7))


def spread_of(mean: float, deviation: float) -> float:
    return min(sqrt(log1p((deviation / max(mean, SHORTEST)) ** 2)), MOST_SPREAD)


def doubted_spread(spread: float, count: int) -> float:
    """A few times that agree do not prove that the rest will."""
    return sqrt(((count - 1) * spread**2 + USUAL_SPREAD**2) / count)


def _log(seconds: float) -> float:
    return log(max(seconds, SHORTEST))


def _fit(
    finished: Sequence[Timing], running: Sequence[Timing], place: float, prior: Fit | None
) -> Fit:
    times = [_log(each.seconds) for each in finished]
    oldest = max((_log(each.seconds) for each in running), default=-np.inf)
    if prior and not times and oldest < prior.level - 2 * (prior.spread + sqrt(prior.variance)):
        return prior
    is_even = bool(times) and max(*times, oldest) - min(times) < 0.01
    if is_even and (len(times) > 1 or not prior):
        return Fit(fmean(times), 0, 0, doubted_spread(0, len(times)) ** 2 / len(times))
    return _likeliest(finished, running, place, prior)


def _likeliest(
    finished: Sequence[Timing], running: Sequence[Timing], place: float, prior: Fit | None
) -> Fit:
    """Censored regression by Newton's method. Over the spread, the likelihood is concave."""
    count = len(finished)
    timings = np.array([*finished, *running]).reshape(-1, 2)
    times = np.log(np.maximum(timings[:, 1], SHORTEST))
    origin = float(times[:count].mean()) if count else prior.level if prior else 0
    rows = np.empty((len(times) + 2, 3))  # Each gives a standard score.
    rows[:-2, 0], rows[:-2, 1], rows[:-2, 2] = -1, place - timings[:, 0], times - origin
    # What is expected of the slope and of the level count as two more finished chunks.
    rows[-2:] = (0, -1, 0), (-1, 0, prior.level - origin if prior else 0)
    expected = prior.spread if prior else USUAL_SPREAD
    if count > 1 and not prior:  # Frames that differ by little are not made to differ by much.
        expected = min(expected, 1.5 * float(times.max() - times[:count].min()) + 0.01)
    trust = 20 if not count else 3 if prior else 1  # As so many chunks.
    unknowns = np.array([0, 0, 1 / max(expected, float(times[:count].std()) if count else 0)])
    weights, censored = np.ones(len(rows)), slice(count, -2)
    for _ in range(25):
        sharpness = unknowns[2]
        weights[-2] = 1 / (sharpness * USUAL_DRIFT) ** 2
        weights[-1] = 1 / (sharpness**2 * prior.variance) if prior else 0
        pulls, curves = rows @ unknowns, weights.copy()
        scores = pulls[censored]
        hazards = np.maximum(np.interp(scores, _SCORES, _HAZARDS), scores)
        curves[censored] = np.clip(hazards * (hazards - scores), 0, 1) + (scores > 20)
        pulls[censored] = hazards
        gradient, hessian = -(weights * pulls) @ rows, (rows.T * curves) @ rows
        gradient[2] += (count + trust) / sharpness - trust * expected**2 * sharpness
        gradient[2] += weights[-2:] @ pulls[-2:] ** 2 / sharpness  # They say nothing of the spread.
        hessian[2, 2] += (count + trust) / sharpness**2 + trust * expected**2
        inverse = np.linalg.inv(hessian)
        step = inverse @ gradient
        unknowns += step * min(1, sharpness / 2 / max(abs(step[2]), 1e-9))
        if abs(step[0]) < 0.02 and abs(step[2]) < 0.02 * sharpness:
            break
    level, slope, _ = (unknowns / unknowns[2]).tolist()
    spread = 1 / float(unknowns[2])
    change = np.array([spread, 0, -level * spread])
    # One empty frame among many long ones that still run would put the level beyond all reason.
    level = min(origin + level, max(float(times.max()), prior.level if prior else origin) + 1)
    return Fit(level, slope, min(spread, MOST_SPREAD), float(change @ inverse @ change))
