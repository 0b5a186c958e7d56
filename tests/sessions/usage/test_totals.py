"""The accounts, on grants that the real ledger and cycle made."""

import random
import threading
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import combinations
from zoneinfo import ZoneInfo

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from farmsite import retention
from layers.actions.deletion import delete_job, finish_deletion, purge_session
from layers.actions.settings import update_job
from layers.models import Frame
from sessions.access.models import User
from sessions.actions.pools import delete_pool
from sessions.check import differences
from sessions.ledger import GrantEnding, end_grants
from sessions.models import Cause, Grant, Host, Pool, RemovedGrant, Session, UncountedGrant
from sessions.models.accounts import HostShowTotal, HostWorkTotal
from sessions.protocol import SLOTS
from sessions.usage import counting
from sessions.usage.days import DAY, midnight, today
from sessions.usage.totals import AMOUNTS, GROUPS, Question, Usage, core_hours_by_pool
from tests.reservations.conftest import reserve
from tests.support.ledger import (
    actor,
    add_host,
    cycle,
    finish,
    live_grants,
    run_to_end,
    submit,
)

pytestmark = pytest.mark.usefixtures("checked")
HOUR = timedelta(hours=1)


def count():
    list(counting.count_all())


def used(*group_by, amount="core_hours", since=None, until=None, **filters):
    """Rounded, by the group's name or by the tuple of them."""
    rows = Usage(Question(group_by, since, until, filters)).page(1000)
    found = {tuple(row[name] for name in group_by): round(row[amount], 2) for row in rows}
    return {key[0] if len(key) == 1 else key: value for key, value in found.items()}


def total(**options):
    return used(**options)[()]


def age(hours):
    """Make the live grants that much older."""
    Grant.objects.filter(ended_at=None).update(granted_at=F("granted_at") - hours * HOUR)


def ran(start, end, **settings):
    """A job of one frame that held one core between these times, and is not counted yet."""
    job = submit(**settings)
    run_to_end()
    Grant.objects.filter(session=job.pk).update(granted_at=start, ended_at=end)
    return job


def test_every_grouping_and_span_agrees_with_the_grants(settings):
    settings.TIME_ZONE = "Asia/Kolkata"
    dice, now = random.Random(19), timezone.now()
    for name in "ab":
        add_host(name, cores=40, gpus=40)
        Pool.objects.create(name=name)
    for number in range(8):
        labels = {key: dice.choice("ab") for key in ("show", "shot", "pool")}
        layer = {"frames": "1-9", "chunk": 2, "min_cores": 1 + number % 2, "min_gpus": number % 2}
        submit(layer, by=actor(dice.choice("ab")), max_retries=0, **labels)
    cycle()
    grants = live_grants()
    for some, cause in zip((grants[:8], grants[8:]), ("failed", "succeeded"), strict=True):
        finish(some, cause)
        for grant in some:
            end = now - dice.uniform(0, 90) * HOUR
            start = end - dice.uniform(0, 50) * HOUR
            Grant.objects.filter(pk=grant.pk).update(granted_at=start, ended_at=end)
    sizes = dict(Frame.objects.values_list("pk", "size"))

    def added_up(group_by, since, until):
        sums = {amount: Counter() for amount in AMOUNTS}
        for grant in Grant.objects.select_related("host", "session__job", "session__user"):
            session = grant.session
            labels = {"show": session.job.show, "shot": session.job.shot, "host": grant.host.name}
            labels |= {"user": session.user.username, "pool": pools[session.pool_id]}
            for day in (today() - back * DAY for back in range(8)):
                opens, closes = max(midnight(day), since), min(midnight(day + DAY), until)
                hours = max((min(grant.ended_at, closes) - max(grant.granted_at, opens)) / HOUR, 0)
                key = tuple((labels | {"day": day})[name] for name in group_by)
                sums["core_hours"][key] += hours * grant.cores
                sums["gpu_hours"][key] += hours * grant.gpus
                sums["wasted_core_hours"][key] += hours * grant.cores * (grant.cause == "failed")
                if grant.cause == "succeeded" and opens <= grant.ended_at < closes:
                    sums["frames"][key] += sizes[grant.unit]
        return {(amount, key): n for amount in AMOUNTS for key, n in sums[amount].items() if n}

    pools = dict(Pool.objects.values_list("pk", "name"))
    groupings = [(), *combinations(GROUPS, 1), *combinations(GROUPS, 2), tuple(GROUPS)]
    moments = [now - dice.uniform(0, 120) * HOUR for _ in range(4)]
    moments += [moments[0] + HOUR, midnight(today() - DAY), now - 200 * HOUR, now + DAY]
    for counted in (0, 20, 40):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(counting, "GRANTS_PER_BATCH", counted)
            next(counting.count_all(), None)
        assert UncountedGrant.objects.count() == 40 - counted
        for group_by in groupings:
            since, until = sorted(dice.sample(moments, 2))
            rows = list(Usage(Question(group_by, since, until)).rows())
            keys = [tuple(row[name] for name in group_by) for row in rows]
            found = {(a, key): row[a] for key, row in zip(keys, rows, strict=True) for a in AMOUNTS}
            found = {key: n for key, n in found.items() if n}
            assert found == pytest.approx(added_up(group_by, since, until), abs=1e-7)


def test_what_runs_is_counted_at_once_and_once():
    add_host()
    pool = submit({"frames": "1-2", "min_cores": 2}).session.pool_id
    cycle()
    age(3)
    for step in (lambda: None, lambda: finish(live_grants()[:1]), count, run_to_end, count, count):
        step()
        assert total() == 12
        assert core_hours_by_pool(today() - DAY) == {pool: pytest.approx(12, abs=0.01)}
    assert core_hours_by_pool(today() + DAY).get(pool, 0) == 0


def test_a_count_that_fails_takes_nothing_off_the_list(monkeypatch):
    add_host()
    ran(timezone.now() - HOUR, timezone.now())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(counting, "ADD", lambda **_: 1 / 0)
        counting.count_some()
    assert (total(), UncountedGrant.objects.count()) == (1, 1)
    counting.count_some()
    assert (total(), UncountedGrant.objects.count()) == (1, 0)


def test_an_ending_that_commits_late_is_counted(transactional_db):
    add_host("a", cores=1), add_host("b", cores=1)
    submit(), submit()
    cycle()
    age(1)
    early, later = (
        GrantEnding(g.pk, timezone.now(), {"cause": "succeeded"}) for g in live_grants()
    )

    def end_and_count():
        with transaction.atomic():
            end_grants([later])
        count()
        connection.close()

    with transaction.atomic():
        end_grants([early])
        other = threading.Thread(target=end_and_count)
        other.start()
        other.join()
    assert (total(), UncountedGrant.objects.count()) == (2, 1)
    count()
    assert (total(), total(amount="frames")) == (2, 2)


@pytest.mark.parametrize("cause", Cause.values)
def test_waste_is_what_was_still_wanted_and_came_to_nothing(cause):
    add_host()
    submit()
    cycle()
    age(2)
    finish(live_grants(), cause)
    count()
    wasted = 0 if cause in ("succeeded", "killed", "recalled") else 2
    assert (total(), total(amount="wasted_core_hours")) == (2, wasted)
    assert total(amount="frames") == (cause == "succeeded")


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/London", date(2026, 3, 29), 23),
        ("Europe/London", date(2026, 10, 25), 25),
        ("America/Havana", date(2026, 3, 8), 23),  # Its clocks skip midnight.
        ("America/Havana", date(2025, 11, 2), 25),
    ],
)
def test_a_grant_is_split_at_the_farms_midnights(settings, zone, day, hours):
    settings.TIME_ZONE = zone
    add_host()
    before, after = (datetime(*(day + n * DAY).timetuple()[:3], 20) for n in (-1, 1))
    ran(before.replace(tzinfo=ZoneInfo(zone)), after.replace(tzinfo=ZoneInfo(zone)))
    for _ in range(2):
        assert used("day") == {day - DAY: 4, day: hours, day + DAY: 20}
        assert total(since=day, until=day) == total(day=[day]) == hours
        assert used("day", amount="frames")[day + DAY] == total(amount="frames") == 1
        count()


def test_a_new_zone_moves_no_past_day_and_loses_no_hour(settings):
    settings.TIME_ZONE = "UTC"
    add_host()
    first = today() - 10 * DAY
    start = midnight(first)
    ran(start, start + 30 * HOUR)
    count()
    settings.TIME_ZONE = "Asia/Tokyo"
    ran(start + 30 * HOUR, start + 90 * HOUR)
    count()
    assert list(used("day").values()) == [24, 24, 15, 24, 3]
    assert total(since=first + 2 * DAY, until=start + 70 * HOUR) == 22


def test_an_old_day_cannot_be_cut_but_an_empty_one_can():
    add_host()
    start = midnight(today() - 50 * DAY)
    ran(start, start + 5 * HOUR)
    count()
    with pytest.raises(ValidationError, match=f"Give a date, such as {today() - 50 * DAY}"):
        total(since=start + HOUR)
    assert total(since=start) == total(since=datetime(2001, 1, 1, 7, tzinfo=UTC)) == 5


def test_a_grant_stays_with_the_labels_that_it_was_booked_under():
    add_host(cores=1)
    rush, _ = (Pool.objects.create(name=name) for name in ("rush", "slow"))
    job = submit({"frames": "1-3"}, pool="rush", show="a", shot="x")
    cycle()
    age(1)
    update_job(job.pk, {"pool": Pool.objects.get(name="slow"), "show": "b"}, actor=actor())
    finish(live_grants())
    age(2)
    update_job(job.pk, {"shot": "y"}, actor=actor())
    assert core_hours_by_pool(today() - DAY)[rush.pk] == pytest.approx(1, abs=0.01)
    delete_pool(rush.pk, actor=actor())
    finish(live_grants())
    age(4)
    run_to_end()
    expected = {("rush", "a", "x"): 1, ("slow", "b", "x"): 2, ("slow", "b", "y"): 4}
    assert used("pool", "show", "shot") == expected
    count()
    assert used("pool", "show", "shot") == expected


def test_totals_outlive_what_they_name():
    add_host("old")
    now = timezone.now()
    Pool.objects.create(name="old")
    deleted = ran(now - 3 * HOUR, now, pool="old", show="demo", by=actor("ann"))
    ran(now - 60 * DAY, now - 60 * DAY + HOUR, pool="old", show="demo", by=actor("ann"))
    delete_job(deleted.pk, actor=actor())
    for _ in purge_session(deleted.pk):
        assert (used("show"), differences()) == ({"demo": 4}, [])
    finish_deletion([deleted.pk])
    list(retention.batches(now + 400 * DAY))
    assert (Grant.objects.count(), Session.objects.count()) == (0, 0)
    assert RemovedGrant.objects.count() == 1
    assert used("show", since=now - HOUR) == {"demo": 1}
    for model, field in (Host, "name"), (Pool, "name"), (User, "username"):
        model.objects.filter(**{f"{field}__in": ["old", "ann"]}).update(**{field: "new"})
        assert model.objects.filter(**{field: "new"}).delete()[0]
    assert used("host", "pool", "user") == {("new", "new", "new"): 4}
    add_host("new")
    ran(now - HOUR, now)
    assert used("host") == used("host", host=["new"]) == {"new": 5}


def test_a_reservation_is_charged_and_not_what_runs_inside():
    add_host()
    room = reserve(cores=4)
    cycle(sweep=True)
    job = submit({"frames": "1-4", "chunk": 2}, reservation=room.pk, show="demo")
    cycle()
    age(2)
    first, second = live_grants(job)
    finish([first])
    finish([second], "failed")
    for _ in range(2):
        assert used("show") == {"": 8, "demo": 0}
        assert (total(amount="frames"), total(amount="wasted_core_hours")) == (2, 0)
        count()


def test_a_partition_is_charged_to_its_lender_and_its_jobs_show(artist):
    add_host("desk", locked=True, owner=artist.user)
    job = artist.submit(show="demo", shot="sh010")
    lent = {"host": "desk", "max_cores": 3}
    artist.call("post", f"jobs/{job['id']}/render-partitions/", lent, expect=201)
    for _ in range(3):
        cycle(sweep=True)
    assert len(live_grants()) == 2
    age(2)
    assert used("show", "shot", "user") == {("demo", "sh010", artist.user.username): 6}


def test_a_jobs_driver_takes_no_cores_and_is_no_frame():
    add_host()
    job = submit(driver=["go"], layers=[])
    for _ in range(3):
        cycle(sweep=True)
    age(2)
    [driver] = live_grants(job)
    finish([driver])
    count()
    assert used("user") == {}


def test_a_slots_room_is_charged_to_one_grant_at_a_time():
    add_host(cores=1, capabilities=[SLOTS])
    submit({"worker": True, "frames": "1-50"})
    cycle()
    for _ in range(3):
        finish(live_grants(), run_time=0.01)
    assert any(grant.queued for grant in live_grants())
    age(5)
    assert total() == 5
    count()
    assert total() == 5


def test_pages_follow_each_other():
    add_host()
    now = timezone.now()
    for show in ("b", "é", "", "A"):
        ran(now - 100 * DAY, now, show=show)
        count()
    for group_by in (["show", "day"], ["host", "show"]):
        usage, rows, after = Usage(Question(group_by)), [], []
        while page := usage.page(3 if "host" in group_by else 37, after):
            rows += page
            after = [page[-1][key] for key in usage.keys]
        assert rows == list(usage.rows()) and len(rows) in (4, 404)


@pytest.mark.parametrize("size", [1, 4, 100])
def test_pages_of_the_largest_table_follow_each_other(size):
    add_host()
    now = timezone.now()
    for shot in ("b", "é", "", "A", "c", "d", "e"):
        for show in ("x", "y"):
            ran(now - DAY, now, show=show, shot=shot)
        if shot != "e":
            count()
    for group_by in (["shot", "host", "show"], ["host", "shot", "show"]):
        usage, rows, after = Usage(Question(group_by)), [], []
        while page := usage.page(size, after):
            rows += page
            after = [page[-1][key] for key in usage.keys]
        assert rows == list(usage.rows()) and len(rows) == 14


def test_farm_check_finds_wrong_totals():
    add_host()
    now = timezone.now()
    ran(now - HOUR, now)
    count()
    for table, words in (
        (HostWorkTotal, "differ from its grants"),
        (HostShowTotal, "differ between"),
    ):
        for error in (1, -1):
            table.objects.update(core_seconds=F("core_seconds") + error)
            assert words in differences()[0]
            table.objects.update(core_seconds=F("core_seconds") - error)
    UncountedGrant.objects.create(grant=Grant.objects.get())
    assert "differ from its grants" in differences()[0]
    UncountedGrant.objects.all().delete()
