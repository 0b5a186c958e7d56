"""Forecasts made along a run of the real cycle, on a simulated clock, against how it ended."""

import random
from datetime import timedelta
from statistics import median

import pytest
from django.db.models import F
from django.utils import timezone

from layers.forecaster.shared import fresh_forecast
from layers.models import Job, Layer
from sessions.models import Grant, Limit, Pool
from tests.support.ledger import add_host, cycle, live_grants, report, submit

pytestmark = pytest.mark.django_db
MINUTES = {"render": 20, "comp": 5, "sim": 5}


def play(seed=1):
    """Returns (earliest, actual, latest), in seconds left, for each range that was given."""
    dice, clock, due, finished, ranges = random.Random(seed), 0, {}, {}, []
    names = dict(Layer.objects.values_list("pk", "name"))
    cycle()
    while grants := live_grants():
        for grant in grants:
            minutes = round(MINUTES[names[grant.demand_id]] * dice.uniform(0.8, 1.2))
            due.setdefault(grant.pk, clock + 60 * minutes)
        step = min(due[grant.pk] for grant in grants) - clock
        clock += step
        Grant.objects.filter(ended_at=None).update(
            granted_at=F("granted_at") - timedelta(seconds=step)
        )
        for grant in grants:
            if due[grant.pk] == clock:
                report(grant)
        cycle()
        jobs, now = list(Job.objects.all()), timezone.now()
        finished = {job.pk: clock for job in jobs if job.state != "active"} | finished
        ranges += [
            (key, clock, (each.earliest - now).total_seconds(), (each.latest - now).total_seconds())
            for key, each in fresh_forecast().jobs.items()
            if each.latest
        ]
    assert len(finished) == Job.objects.count()
    return [(earliest, finished[key] - at, latest) for key, at, earliest, latest in ranges]


def one_job():
    submit({"frames": "1-40"})


def a_rush_passes_a_started_job():
    submit({"frames": "1-24"})
    cycle()
    submit({"frames": "1-20"}, priority=90)


def a_chain():
    follows = {"layer": "sim", "type": "previous_frame"}
    submit(
        {"name": "sim", "frames": "1-12", "depends": [follows]},
        {"frames": "1-12", "depends": [{"layer": "sim", "type": "frame_by_frame"}]},
        {
            "name": "comp",
            "frames": "1-12",
            "depends": [{"layer": "render", "type": "frame_by_frame"}],
        },
    )


def a_capped_job_and_a_shared_licence():
    Limit.objects.create(name="nuke", maximum=2)
    submit({"frames": "1-6"}, max_cores=2)
    submit({"name": "comp", "frames": "1-10", "limits": ["nuke"]})
    submit({"name": "comp", "frames": "1-10", "limits": ["nuke"]})


def two_pools_one_fair():
    Pool.objects.create(name="fair", mode="fair")
    submit({"frames": "1-10"}, pool="fair")
    submit({"frames": "1-20"}, pool="fair")
    submit({"frames": "1-12"})


@pytest.mark.parametrize(
    "scenario",
    [
        one_job,
        a_rush_passes_a_started_job,
        a_chain,
        a_capped_job_and_a_shared_licence,
        two_pools_one_fair,
    ],
)
def test_ranges_hold_the_real_finish_and_are_narrow_enough_to_use(scenario):
    add_host(cores=8)
    scenario()
    ranges = play()
    missed = [each for each in ranges if not each[0] - 5 <= each[1] <= each[2] + 5]
    width = median((latest - earliest) / actual for earliest, actual, latest in ranges)
    assert len(ranges) >= 8
    assert len(missed) <= len(ranges) // 10, missed
    assert width < 2
