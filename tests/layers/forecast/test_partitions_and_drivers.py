"""Room that is set aside for one job: its render partition, and its driver's slice."""

import pytest

from sessions.models import Host
from tests.layers.forecast.farms import finishes, forecast, frames, job_of
from tests.reservations.partitions.test_partitions import frames_of, lend, settle
from tests.support.ledger import add_host

pytestmark = pytest.mark.django_db


def test_a_partition_runs_only_its_job_and_within_its_caps(wrangler):
    add_host("desk", cores=8, owner=wrangler.user)
    Host.objects.update(locked=True)
    other, job = job_of(frames(2), priority=90), job_of(frames(6))
    assert finishes(job, other) == [None, None]
    lend(wrangler, {"id": job.pk}, threads=2, max_cores=5, max_memory="4G")
    settle()
    assert len(frames_of({"id": job.pk})) == 2
    assert finishes(job, other) == [30, None]


def test_a_partitions_room_returns_to_the_farm_when_its_job_ends(wrangler):
    add_host("desk", cores=4, owner=wrangler.user)
    job = job_of(frames(4))
    lend(wrangler, {"id": job.pk}, threads=1, max_cores=4, max_memory="8G")
    settle()
    assert finishes(job, job_of(frames(8), priority=90)) == [10, 30]


def test_a_job_with_a_driver_has_an_earliest_finish_and_others_pass_it():
    add_host(cores=4)
    driven = job_of(frames(3), driver=["true"], priority=90)
    settle()
    behind = job_of(frames(6))
    found = forecast()
    job = found.jobs[driven.pk]
    assert (job.finish, job.why_not, job.stalled) == (None, "Its driver may add more work.", False)
    assert 400 < (job.earliest - found.at).total_seconds() <= 600  # Its frames, if they run quick.
    assert finishes(behind) == [30]  # On the three cores that the driver's slice leaves.
