"""What-ifs for live pages, which must not wait for the forecaster.

A page gets the last comparison for its trial, and hears on the topic `forecast` of the next.
"""

import threading
import time
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

from farmsite.dashboard.live.hub import hub
from farmsite.wrangling.forecast.comparison import Comparison, play_both
from layers.forecast.changes import Change
from layers.forecaster.process import ForecastUnavailable, forecaster, result_of

MOST_KEPT = 16
MOST_QUEUED = 4  # More wait their turn here, so that other forecasts are not kept waiting.
QUICK = 1.0  # Seconds. A page does wait this long, for a trial that has not taken longer.
RESTS = 3  # A trial is not played again for so many times what it took.
SHOWN_FOR = 120.0  # Seconds after its page last asked.


@dataclass
class Trial:
    comparison: Comparison | None = None
    failure: str = ""
    future: Future[Comparison] | None = None  # While it is being played.
    took: float = 0
    rests_until: float = 0
    asked_at: float = 0


_trials: dict[Hashable, Trial] = {}  # The least recently asked for comes first.
_lock = threading.RLock()


def trial_of(key: Hashable, changes: Sequence[Change], forecast_at: float | None) -> Trial:
    """`key` names the trial. It is played again once the shared forecast is newer than it."""
    if not forecaster.is_of_a_server:
        return Trial(play_both(changes))
    now, started = time.monotonic(), None
    with _lock:
        trial = _trials.pop(key, None)
        if trial is None or now - trial.asked_at > SHOWN_FOR:
            trial = Trial()
        _trials[key], trial.asked_at = trial, now
        for idle in [name for name, one in _trials.items() if not one.future][:-MOST_KEPT]:
            del _trials[idle]
        is_current = trial.comparison and trial.comparison.at.timestamp() >= (forecast_at or 0)
        has_room = sum(bool(one.future) for one in _trials.values()) < MOST_QUEUED
        if not (is_current or trial.future) and now >= trial.rests_until and has_room:
            trial.future = started = forecaster.start(play_both, changes)
            started.add_done_callback(lambda done: _finish(trial, done, now))
    if started and trial.took < QUICK:
        with suppress(ForecastUnavailable):
            return Trial(result_of(started, QUICK))
    return trial


def _finish(trial: Trial, done: Future[Comparison], began: float) -> None:
    now = time.monotonic()
    with _lock:
        trial.future, trial.took = None, now - began
        if error := done.exception():
            trial.comparison, trial.failure, trial.rests_until = None, str(error), now + 5
        else:
            trial.comparison, trial.failure = done.result(), ""
            trial.rests_until = now + RESTS * trial.took
    hub.notice_from_any_thread("forecast")
