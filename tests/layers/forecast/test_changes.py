import pytest

from layers.forecast.changes import AddedHosts, JobChange, LimitChange, PoolChange, Rush, changed
from layers.forecast.play import play
from layers.forecast.reading import read_farm
from sessions.models import Limit, Pool
from tests.layers.forecast.farms import finishes, frames, job_of
from tests.support.ledger import GB, add_host, cycle, live_grants

pytestmark = pytest.mark.django_db


@pytest.fixture
def jobs():
    add_host(cores=4)
    return job_of(frames(8)), job_of(frames(8))


@pytest.mark.parametrize(
    ("settings", "minutes"),
    [
        ({"priority": 90}, [40, 20]),
        ({"paused": True}, [20, None]),
        ({"max_millicores": 1000}, [20, 100]),
    ],
)
def test_a_jobs_settings(jobs, settings, minutes):
    assert finishes(*jobs, changes=[JobChange(jobs[1].pk, settings)]) == minutes


def test_a_move_to_a_heavier_pool(jobs):
    pool = Pool.objects.create(name="other")
    moved = JobChange(jobs[1].pk, {"pool_id": pool.pk})
    assert finishes(*jobs, changes=[moved]) == [40, 40]
    assert finishes(*jobs, changes=[moved, PoolChange(pool.pk, {"weight": 3})]) == [40, 30]


def test_the_reading_is_left_alone_and_what_it_lacks_is_skipped(jobs):
    farm = read_farm()
    before = play(farm)
    changed(farm, [JobChange(jobs[1].pk, {"priority": 90}), AddedHosts(1, 4000, GB)])
    missing = [JobChange(0, {"priority": 1}), PoolChange(0, {}), LimitChange(0, 1), Rush(0, 1, 1)]
    assert play(changed(farm, missing)) == before


def test_more_licences_leave_the_seats_that_are_held_back():
    add_host(cores=8)
    limit = Limit.objects.create(name="nuke", maximum=3, held_back=2)
    job = job_of(frames(8, limits=["nuke"]))
    assert finishes(job) == [80]
    assert finishes(job, changes=[LimitChange(limit.pk, 6)]) == [20]
    assert finishes(job, changes=[LimitChange(limit.pk, held_back=1)]) == [40]


def test_added_hosts_are_set_up_for_the_work_that_waits():
    add_host("desk1", cores=1, tags=["desk"])
    add_host("desk2", cores=1, tags=["desk"])
    add_host("node", cores=1, tags=["houdini"], platform="windows")
    add_host("gpu", cores=1, tags=["gpu"], gpus=1)
    job = job_of(frames(8, tags=["houdini"], command="hython", shell="cmd"))
    gpu = job_of(frames(4, tags=["gpu"]))
    assert finishes(job, gpu) == [80, 40]
    assert finishes(job, gpu, changes=[AddedHosts(3, 1000, GB)]) == [20, 40]
    assert finishes(job, gpu, changes=[AddedHosts(3, 1000, GB, gpus=1)]) == [80, 10]
    assert finishes(job, gpu, changes=[AddedHosts(3, 1000, GB, tags=["GPU"])]) == [80, 10]


def test_hosts_can_be_added_to_a_farm_that_has_none():
    job = job_of(frames(8))
    assert finishes(job) == [None]
    assert finishes(job, changes=[AddedHosts(2, 2000, GB)]) == [20]


def test_hosts_added_to_a_farm_that_has_none_get_the_tags_that_its_work_needs():
    jobs = job_of(frames(8, tags=["linux", "maya|max"])), job_of(frames(4, tags=["nuke"]))
    assert finishes(*jobs, changes=[AddedHosts(2, 2000, GB)]) == [20, 30]
    assert finishes(*jobs, changes=[AddedHosts(2, 2000, GB, tags=["nuke"])]) == [None, 10]


def test_added_hosts_serve_each_kind_of_work_that_one_host_could():
    add_host("a", cores=1, tags=["linux", "maya"])
    add_host("b", cores=1, tags=["linux", "nuke"])
    add_host("c", cores=1, tags=["macos", "xcode"])
    add_host("d", cores=1, tags=["linux", "desk"])
    job_of(frames(100, tags=["maya", "!desk"]), paused=True)
    jobs = [job_of(frames(4, tags=[tag])) for tag in ("nuke", "xcode", "desk")]
    assert finishes(*jobs, changes=[AddedHosts(3, 1000, GB)]) == [10, 40, 40]


def test_a_rush_with_and_without_preemption(jobs):
    cycle()
    rush = Rush(jobs[1].pk, 51, 3600)
    assert finishes(*jobs, changes=[rush]) == [40, 30]
    stopping = Rush(jobs[1].pk, 51, 3600, [grant.pk for grant in live_grants()])
    assert finishes(*jobs, changes=[stopping]) == [40, 20]
    assert finishes(*jobs, changes=[Rush(jobs[1].pk, 51, 900)]) == [30, 40]
