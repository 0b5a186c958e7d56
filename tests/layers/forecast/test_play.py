"""Small farms, whose nights can be worked out by hand."""

import pickle
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from layers.actions.urgency import boost_job
from layers.forecast.changes import PoolChange
from layers.forecast.play import play
from layers.forecast.reading import read_farm
from reservations.lifecycle import open_reservation
from sessions.models import Grant, Limit, Pool
from sessions.usage.days import midnight
from tests.layers.forecast.farms import finishes, forecast, frames, job_of, why_not
from tests.support.ledger import GB, actor, add_host, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db
MONDAY = datetime(2031, 3, 3, tzinfo=UTC)


def age_grants(minutes):
    Grant.objects.update(granted_at=F("granted_at") - timedelta(minutes=minutes))


def reserve(cores, minutes=None, **more):
    pool, _ = Pool.objects.get_or_create(name="default")
    size = {"millicores": cores * 1000, "memory": GB, "duration": minutes and minutes * 60}
    return open_reservation(
        user=actor().user, pool=pool, name="desk", purpose="user", **size, **more
    )


def test_jobs_take_turns_by_priority_after_the_running_frames():
    add_host(cores=4)
    first = job_of(frames(12))
    cycle()
    age_grants(4)
    urgent = job_of(frames(4, minutes=20), priority=90)
    assert finishes(urgent, first) == [26, 46]
    found = forecast()
    drawn = [(round((at - found.at.timestamp()) / 60), n) for at, n in found.jobs[first.pk].cores]
    assert drawn == [(0, 4), (6, 0), (26, 4), (46, 0)]
    assert found.jobs[first.pk].start == found.at
    assert found.jobs[first.pk].core_hours_left == pytest.approx((80 + 24) / 60, rel=0.01)
    each = found.jobs[urgent.pk]
    assert each.start < each.earliest < each.finish < each.latest


def test_a_reading_can_be_stored_and_always_plays_the_same():
    add_host(cores=3)
    job = job_of(frames(10))
    farm = read_farm()
    assert play(farm) == play(farm) == play(pickle.loads(pickle.dumps(farm)))
    assert play(farm, ranges=False).jobs[job.pk].finish == play(farm).jobs[job.pk].finish


def test_the_reading_takes_as_many_queries_for_many_jobs():
    add_host(cores=4)
    counts = set()
    for count in (1, 5):
        for _ in range(count):
            submit(frames(4), frames(4, "comp", depends=["render"]))
        cycle()
        read_farm()
        with CaptureQueriesContext(connection) as queries:
            read_farm()
        counts.add(len(queries))
    assert len(counts) == 1


def test_a_short_last_chunk_takes_less():
    add_host(cores=1)
    job = submit(frames(35, chunk=10))
    cycle()
    finish(live_grants(), run_time=600)
    assert finishes(job) == [25]


@pytest.mark.parametrize(("per", "minutes"), [("frame", [20, 40]), ("host", [10, 10])])
def test_limits(per, minutes):
    for name in "abc":
        add_host(name, cores=4)
    Limit.objects.create(name="nuke", maximum=2, per=per)
    jobs = [job_of(frames(4, limits=["nuke"])) for _ in range(2)]
    assert finishes(*jobs) == minutes


def test_a_later_start_a_cap_and_a_pause():
    add_host(cores=8)
    later = job_of(frames(2, start_after=(timezone.now() + timedelta(hours=1)).isoformat()))
    capped, paused = job_of(frames(6), max_cores=2), job_of(frames(1), paused=True)
    assert finishes(later, capped, paused) == [70, 30, None]
    assert why_not(paused) == "It is paused."


@pytest.mark.parametrize(
    ("mode", "minutes"), [("fifo", [20, 40]), ("fair", [40, 40]), ("deadline", [40, 20])]
)
def test_a_pools_mode(mode, minutes):
    add_host(cores=4)
    Pool.objects.create(name="default", mode=mode)
    assert finishes(job_of(frames(8)), job_of(frames(8), deadline="2040-01-01 09:00")) == minutes


@pytest.mark.parametrize(("preemptable", "minutes"), [(True, [75, 15]), (False, [60, 70])])
def test_a_starved_pool_takes_its_share_after_five_minutes(preemptable, minutes):
    add_host(cores=4)
    Pool.objects.create(name="default", preemptable=preemptable)
    Pool.objects.create(name="other")
    long = job_of(frames(4, minutes=60))
    cycle()
    assert finishes(long, job_of(frames(2), pool="other")) == minutes


def test_working_hours_stop_frames_until_the_evening():
    add_host(cores=2, working_hours="mon-fri 09:00-18:00 Europe/London")
    job = job_of(frames(6, minutes=40))
    assert finishes(job, now=(MONDAY + timedelta(hours=8)).timestamp()) == [10 * 60 + 80]


def test_a_drain_stops_what_outlasts_its_deadline():
    add_host("kept", cores=1)
    drained = add_host("drained", cores=1)
    job = job_of(frames(2, minutes=60))
    cycle()
    drained.draining, drained.drain_by = True, timezone.now() + timedelta(minutes=61)
    drained.save(update_fields=["draining", "drain_by"])
    assert finishes(job) == [60]
    drained.drain_by -= timedelta(minutes=30)
    drained.save(update_fields=["drain_by"])
    assert finishes(job) == [120]


def test_a_boost_ends():
    add_host(cores=1)
    first, boosted = job_of(frames(3)), job_of(frames(3))
    boost_job(boosted.pk, 15 * 60, actor=actor())
    assert finishes(first, boosted) == [50, 60]


@pytest.mark.parametrize("is_assigned", [False, True])
def test_a_reservation_holds_its_room_and_its_work_until_it_expires(is_assigned):
    add_host(cores=4)
    desk = reserve(4, minutes=35)
    if is_assigned:
        cycle()
    inside, too_long = (job_of(frames(n), reservation=desk.pk) for n in (4, 20))
    outside = job_of(frames(4))
    assert finishes(inside, too_long, outside) == [10, None, 45]
    assert why_not(too_long) == "Its reservation ends before it does."


def test_room_held_with_no_end_gives_no_finish():
    add_host(cores=4, working_hours="mon 09:00-09:01 UTC")
    reserve(3)
    wide, narrow = job_of(frames(1, min_cores=2)), job_of(frames(1), priority=90)
    assert finishes(wide, narrow, now=MONDAY.timestamp()) == [None, 10]
    assert why_not(wide) == "The room that render needs is held, with no end in sight."


def test_untimed_work_takes_the_finish_only_from_jobs_that_it_could_hold_up():
    add_host(cores=2)
    add_host("gpu", cores=2, tags=["gpu"])
    untimed = submit(frames(2, "new", command=["new"], tags=["gpu"]), priority=90)
    behind, beside = job_of(frames(2, tags=["gpu"])), job_of(frames(2, tags=["!gpu"]))
    after = job_of(frames(1, depends=[{"job": untimed.pk}]))
    assert finishes(untimed, behind, beside, after) == [None, None, 10, None]
    assert [why_not(job) for job in (untimed, behind, after)] == [
        "No frame of new has finished yet.",
        "Work ahead of it has no finished frame yet.",
        f"It waits for job {untimed.pk}, which has no estimate.",
    ]
    assert play(read_farm(), ranges=False).jobs[behind.pk].finish is None


def test_a_new_layer_borrows_from_like_work():
    add_host(cores=2)
    old, new = job_of(frames(2, minutes=30)), submit(frames(2))
    found = forecast().jobs
    assert (found[old.pk].borrowed, found[new.pk].borrowed) == (False, True)
    assert finishes(new) == [pytest.approx(60, abs=2)]


def test_the_estimate_and_the_pages_name_the_like_work(artist, admin_client):
    add_host(cores=2)
    old, new = job_of(frames(2), name="<take 1>"), submit(frames(2))
    assert artist.read(f"jobs/{old.pk}/estimate/")["borrowed_from"] == []
    source = {"job": old.pk, "job_name": "<take 1>", "match": "command"}
    assert artist.read(f"jobs/{new.pk}/estimate/")["borrowed_from"] == [
        source | {"layer": old.layers.get().pk, "layer_name": "render"}
    ]
    for page in f"/jobs/{new.pk}/", "/forecast/":
        assert f"render of job {old.pk} (&lt;take 1&gt;)" in admin_client.get(page).text


def test_a_year_is_the_horizon():
    add_host(cores=1)
    job = job_of(frames(60, minutes=7 * 24 * 60))
    assert why_not(job) == "At this rate it takes more than a year."


def test_a_budget_is_spent_and_renewed():
    add_host(cores=2)
    show = Pool.objects.create(name="show", priority=1, budget=1.9, budget_period="day")
    first, other = job_of(frames(24), pool="show"), job_of(frames(24))
    evening = midnight(MONDAY.date()).timestamp() - 90 * 60
    # It has the farm for an hour, and for another from midnight.
    assert finishes(first, other, now=evening) == [150, 240]
    monthly = PoolChange(show.pk, {"budget_period": "month"})
    assert finishes(first, other, now=evening, changes=[monthly]) == [240, 180]
    lifted = PoolChange(show.pk, {"budget": None})
    assert finishes(first, other, now=evening, changes=[lifted]) == [120, 240]
