"""When the stored forecast is used, and when it is played again. Both sides run in the test."""

from concurrent.futures import Future

import pytest
from django.utils import timezone

from farmsite.dashboard.live.pages import page_at
from layers.actions.settings import update_job
from layers.forecaster import shared
from layers.forecaster.process import ForecastUnavailable
from sessions.models import Host
from tests.support.ledger import actor, add_host, command, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db


class HeldForecaster:
    """Makes its calls at once, or else keeps them until `release`."""

    is_of_a_server = is_child = True

    def __init__(self):
        self.is_holding, self.calls = False, []

    def start(self, function):
        self.calls.append((future := Future(), function))
        if not self.is_holding:
            self.release()
        return future

    def release(self):
        future, function = self.calls[-1]
        future.set_result(function())


@pytest.fixture
def forecaster(monkeypatch):
    held = HeldForecaster()
    fresh = {"forecaster": held, "_baseline": None, "_loaded": shared.Shared(), "_refresh": None}
    for name, value in (fresh | {"COSTS_HELD_FOR": 10**6, "COSTS_RESTED_FOR": 0}).items():
        monkeypatch.setattr(shared, name, value)
    return held


@pytest.fixture
def job():
    add_host(cores=1)
    job = submit({"frames": "1-10"}, max_retries=0)
    cycle()
    return job


def test_pages_requests_and_other_processes_share_one_play(forecaster, job):
    at = shared.fresh_forecast().at
    shared._loaded = shared.Shared()  # As in another web process.
    assert shared.last_forecast().at == shared.fresh_forecast().at == at
    assert len(forecaster.calls) == 1


def test_whatever_makes_it_jump_is_played_again(forecaster, job):
    seen = [shared.fresh_forecast().at]
    for step in [
        lambda: finish(live_grants(), run_time=60),
        lambda: finish(live_grants(), run_time=60),
        lambda: finish(live_grants(), "failed"),
        lambda: command("eat-frames", job, range="9"),
        submit,
        lambda: update_job(job.pk, {"priority": 1}, actor=actor()),
        lambda: Host.objects.update(in_working_hours=True),
    ]:
        step()
        seen.append(shared.fresh_forecast().at)
    assert seen == sorted(set(seen))


def test_a_page_shows_the_last_one_while_the_next_is_played(forecaster, job, monkeypatch):
    monkeypatch.setattr(shared, "PAGE_WAIT", 0)
    before = shared.fresh_forecast().of(job)
    forecaster.is_holding = True
    update_job(job.pk, {"paused": True}, actor=actor())
    new = submit()
    assert shared.last_forecast().of(job) == before
    assert shared.last_forecast().of(new).why_not == "The forecast is being worked out."
    assert len(forecaster.calls) == 2
    forecaster.release()
    assert shared.last_forecast().of(job).why_not == "It is paused."


@pytest.mark.parametrize("url", ["/", "/jobs/"])
def test_a_pages_update_never_waits_for_the_forecast(forecaster, job, monkeypatch, url):
    shared.fresh_forecast()
    forecaster.is_holding = True
    update_job(job.pk, {"deadline": timezone.now()}, actor=actor())
    monkeypatch.setattr(shared, "QUICK", 10**6)
    monkeypatch.setattr(shared, "result_of", lambda *_: pytest.fail("It waited."))
    page = page_at(url, actor())
    for name in page.regions:
        page.render_region(name)
    assert len(forecaster.calls) == 2


def test_a_request_is_told_of_a_failure_and_never_given_the_old_one(forecaster, job, monkeypatch):
    shared.fresh_forecast()
    update_job(job.pk, {"paused": True}, actor=actor())
    failed = Future()
    failed.set_exception(ForecastUnavailable("It ended."))
    monkeypatch.setattr(forecaster, "start", lambda function: failed)
    assert shared.forecast_of(job) == shared.JobForecast(why_not="It ended.")
