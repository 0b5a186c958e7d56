from datetime import timedelta

import pytest
from django.db.models import F

from layers.actions.settings import update_job
from layers.forecaster.shared import forecast_of
from layers.models import Job
from layers.why.jobs import why_job
from sessions.ledger import stop_grants
from sessions.models import Cause, Grant, Pool
from tests.support.ledger import actor, add_host, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db
UNLIKE = {"name": "sim", "command": "solve {frame}"}  # So that it borrows no times.


def estimate(job):
    return forecast_of(Job.objects.get(pk=job.pk))


@pytest.fixture
def timed():
    """On a host of two cores: two frames took an hour each, two run and six wait."""
    add_host(cores=2)
    job = submit({"frames": "1-10"}, max_retries=0)
    cycle()
    finish(live_grants(), run_time=3600)
    return job


def test_core_hours_come_from_successful_attempts_alone(timed):
    assert estimate(timed).core_hours_left == pytest.approx(8, rel=0.01)
    finish(live_grants(), "failed", run_time=1)
    assert estimate(timed).core_hours_left == pytest.approx(6, rel=0.01)


def test_what_cannot_be_told_says_why(timed):
    untimed, unfit = submit(UNLIKE, priority=90), submit({"tags": ["gpu"]})
    assert estimate(untimed).why_not == "No frame of sim has finished yet."
    assert estimate(untimed).finish is estimate(untimed).core_hours_left is None
    assert estimate(unfit).why_not == "Nothing open to it can run render."
    assert estimate(timed).earliest
    update_job(untimed.pk, {"paused": True}, actor=actor())
    assert estimate(untimed).why_not == "It is paused."
    assert estimate(timed).latest
    Grant.objects.filter(ended_at=None).update(granted_at=F("granted_at") - timedelta(hours=4))
    assert "far longer" in estimate(timed).why_not


def test_untimed_work_ahead_leaves_only_a_lower_bound(timed):
    submit({"frames": "1-10", **UNLIKE}, priority=90)
    found = estimate(timed)
    assert found.latest is None
    assert found.why_not == "Work ahead of it has no finished frame yet."
    assert found.outlook(found.earliest - timedelta(hours=1)) == "late"
    assert found.outlook(found.earliest + timedelta(days=9)) == ""


def test_the_upstream_layer_is_named_and_its_dead_frames_end_the_estimate(timed):
    comp = submit({"name": "comp", "depends": [{"job": timed.pk, "layer": "render"}]})
    assert estimate(comp).blocked_by == f"render of job {timed.pk} (job)"
    finish(live_grants()[:1], "failed")
    assert estimate(comp).why_not == "comp waits for render, which has dead frames."


def test_a_starved_job_is_told_that_room_is_being_freed(timed):
    Pool.objects.create(name="other")
    starved = submit(pool="other")
    assert "too busy" in why_job(starved).summary
    stop_grants([live_grants()[0].pk], Cause.PREEMPTED, "")
    assert "1 is being freed by preemption" in why_job(starved).summary
    assert "too busy" in why_job(timed).summary
