from concurrent.futures import Future
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from farmsite.dashboard import trials
from farmsite.wrangling.forecast.comparison import Comparison
from layers.forecaster.process import ForecastUnavailable


@pytest.fixture
def plays(monkeypatch):
    """The plays that pages have asked for. Each ends only when the test says."""
    started = []

    def start(function, changes):
        started.append(Future())
        return started[-1]

    monkeypatch.setattr(trials, "forecaster", SimpleNamespace(is_of_a_server=True, start=start))
    for name, value in {"_trials": {}, "QUICK": 0, "RESTS": 0}.items():
        monkeypatch.setattr(trials, name, value)
    return started


def played_at(seconds):
    return Comparison(datetime.fromtimestamp(seconds, UTC), [])


def test_a_page_shows_the_last_comparison_while_the_next_is_played(plays, monkeypatch):
    news = []
    monkeypatch.setattr(trials.hub, "notice_from_any_thread", news.append)
    assert [trials.trial_of("a", [], 100).comparison for _ in range(2)] == [None, None]
    [first] = plays
    first.set_result(played_at(100))
    assert news == ["forecast"]
    assert trials.trial_of("a", [], 100).comparison == played_at(100) and len(plays) == 1
    assert trials.trial_of("a", [], 110).comparison == played_at(100) and len(plays) == 2
    plays[1].set_exception(ForecastUnavailable("It hung."))
    failed = trials.trial_of("a", [], 110)
    assert (failed.comparison, failed.failure, len(plays)) == (None, "It hung.", 2)


def test_many_pages_queue_only_a_few_plays(plays):
    for key in range(10):
        trials.trial_of(key, [], 100)
    assert len(plays) == trials.MOST_QUEUED
    plays[0].set_result(played_at(100))
    trials.trial_of(9, [], 100)
    assert len(plays) == trials.MOST_QUEUED + 1
