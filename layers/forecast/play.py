"""Plays the farm at its likeliest pace, and at a quick and a slow one for the range."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate
from math import exp
from statistics import median

import numpy as np

from layers.forecast.bulk import MergedFarm
from layers.forecast.farm import Farm, LayerLeft, Pace
from layers.forecast.playback import CYCLE_COST, SHARES_COST, Playback, Span
from layers.forecast.reasons import Reasons
from layers.forecast.results import Forecast, JobForecast, moment_of
from layers.forecast.steps import Steps

EXACT_EFFORT = 300_000  # A farm that needs no more is played event by event.
MOST_BOOKED_SINGLY = 5000  # A farm with more chunks left is booked in bulk.
# How fast steps lengthen, in the central play and in the other two: booked singly, and in bulk.
GROWTH = {False: (0.02, 0.05), True: (0.06, 0.2)}
DOUBTS = 1.3  # How many standard deviations every layer is out, at each end of the range.
SPREAD_DOUBT, STRAGGLER_DOUBT = 1.3, 3  # As factors.
GUESS = 600  # Seconds a chunk, on a farm where nothing has been timed.
MOST_DRAWN = 32


def play(farm: Farm, *, ranges: bool = True) -> Forecast:
    """Without `ranges` it is quicker, and gives each `finish` alone: the same one."""
    layers = farm.layers.values()
    chunks = sum(layer.chunks for layer in layers) + len(farm.grants)
    cycle = CYCLE_COST + SHARES_COST * len(farm.snapshot.demands) + len(farm.snapshot.hosts)
    exact = chunks * cycle <= EXACT_EFFORT
    merged = MergedFarm(farm) if chunks > MOST_BOOKED_SINGLY else None
    played = merged.farm if merged else farm
    known = {layer.id: layer.pace for layer in layers if layer.pace}
    ages: dict[int, float] = defaultdict(float)
    for grant in farm.grants:
        age = (farm.snapshot.now - grant.granted_at) / grant.frames
        ages[grant.demand_id] = max(ages[grant.demand_id], age)
    untimed = [layer for layer in layers if not layer.pace]
    usual = median([pace.seconds for pace in known.values()] or [GUESS])
    # The first steps are to a usual frame as later ones are to the time so far.
    now, first = farm.snapshot.now, min(max(usual, 10), GUESS)
    fine, coarse = (
        Steps(now) if exact else Steps(now, growth, growth * first)
        for growth in GROWTH[bool(merged)]
    )

    # Each play gives untimed work a guess, no time or for ever. A job it blocks gets no finish.
    guessed = {layer.id: Pace(max(usual, 2 * ages[layer.id])) for layer in untimed}
    central = Playback(played, known | guessed, fine, merged).run()
    quick = slow = None
    if ranges or untimed:
        paces = {key: _leaning(pace, 1) for key, pace in known.items()}
        slow = Playback(played, paces, coarse, merged).run()
    if ranges:
        paces = {key: _leaning(pace, -1) for key, pace in known.items()}
        paces |= {layer.id: Pace(max(ages[layer.id], 0.01)) for layer in untimed}
        quick = Playback(_approved(played), paces, coarse, merged).run()
    verdicts = Verdicts(farm, central, quick, slow)
    jobs = (key for key, each in farm.snapshot.sessions.items() if each.kind == "job")
    return Forecast(
        datetime.fromtimestamp(farm.snapshot.now, UTC),
        {key: verdicts.of(key) for key in jobs},
        exact,
    )


def _leaning(pace: Pace, way: int) -> Pace:
    seconds = pace.seconds * exp(way * DOUBTS * pace.doubt)
    return pace._replace(
        seconds=seconds,
        spread=pace.spread * SPREAD_DOUBT**way,
        stragglers=min(pace.stragglers * STRAGGLER_DOUBT**way, 0.25),
        lean=way,
    )


def _approved(farm: Farm) -> Farm:
    """At best, a layer is approved as soon as it asks."""
    asking = (layer for layer in farm.layers.values() if layer.unapproved and layer.waits)
    approved = {layer.id: layer._replace(unapproved=False) for layer in asking}
    return replace(farm, layers={**farm.layers, **approved})


class Verdicts:
    def __init__(
        self, farm: Farm, central: Playback, quick: Playback | None, slow: Playback | None
    ) -> None:
        self._farm, self._central, self._quick, self._slow = farm, central, quick, slow
        self._reasons = Reasons(farm, central, slow)
        self._running: dict[int, float] = defaultdict(float)  # By layer: millicore-seconds left.
        for grant in farm.grants:
            if (layer := farm.layers.get(grant.demand_id)) and layer.pace:
                left = grant.frames * layer.pace.seconds - (farm.snapshot.now - grant.granted_at)
                self._running[layer.id] += max(left, 0) * grant.size.millicores

    def of(self, job_id: int) -> JobForecast:
        reasons, now = self._reasons, self._farm.snapshot.now
        works = [w for w in self._central.dependencies.of_job.get(job_id, ()) if w.is_needed]
        layers = [w.layer for w in works if w.layer and (w.layer.chunks or w.start is not None)]
        if not layers:
            return JobForecast(why_not="It has no frames left to run.")
        paces = [layer.pace for layer in layers if layer.pace]
        finish, earliest, latest = (
            each.finish_of(job_id) if each else None
            for each in (self._central, self._quick, self._slow)
        )
        why_not = reasons.stalled(job_id) if finish is None else ""
        stalled = finish is None and reasons.needs_help(job_id)
        if why_not and not reasons.awaits_a_later_approval(job_id):
            earliest = None
        why_not = why_not or reasons.untimed(job_id, layers)
        if why_not:
            latest = None
        if finish and earliest:
            earliest = min(earliest, finish)
        finish = None if why_not else finish
        if finish and self._quick:
            earliest = earliest or finish
            why_not = reasons.unbounded(layers, latest)
            latest = None if why_not or not latest else max(latest, finish)
        start = self._central.start_of(job_id)
        if not finish and self._slow and self._slow.start_of(job_id) is None:
            start = None
        core_hours = sum(map(self._core_hours, layers)) if len(paces) == len(layers) else None
        return JobForecast(
            moment_of(start),
            moment_of(finish),
            moment_of(earliest if paces else None),
            moment_of(latest if self._quick else None),
            core_hours,
            why_not,
            reasons.blocker(job_id),
            tuple(dict.fromkeys(pace.borrowed_from for pace in paces if pace.borrowed_from)),
            _drawn(self._central.spans[job_id], now, finish) if finish else (),
            stalled,
        )

    def _core_hours(self, layer: LayerLeft) -> float:
        pace = layer.pace or Pace(0)
        millicores = pace.millicores or self._farm.snapshot.demands[layer.id].shape.need.millicores
        return (layer.frames * pace.seconds * millicores + self._running[layer.id]) / 3.6e6


def _drawn(spans: Sequence[Span], now: float, finish: float) -> list[tuple[float, float]]:
    """The cores held over time. Too many changes are averaged over equal periods."""
    changes: dict[float, int] = defaultdict(int)
    for start, end, millicores in spans:
        changes[round(max(start, now), 3)] += millicores
        changes[round(max(end, now), 3)] -= millicores
    moments = sorted(moment for moment, change in changes.items() if change)
    held = list(accumulate(changes[moment] / 1000 for moment in moments))
    if len(moments) > MOST_DRAWN:
        areas = np.concatenate([[0], np.cumsum(np.diff(moments) * held[:-1])])
        edges = np.linspace(moments[0], moments[-1], MOST_DRAWN)
        held = [*(np.diff(np.interp(edges, moments, areas)) / np.diff(edges)).tolist(), 0]
        moments = edges.tolist()
    steps = [(moment, round(cores, 3)) for moment, cores in zip(moments, held, strict=True)]
    return [*steps[:-1], (max(finish, steps[-1][0]), 0)] if steps else []
