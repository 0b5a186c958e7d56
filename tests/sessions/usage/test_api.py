"""`GET usage/`, beside `grants/`."""

import csv
import io
from collections import Counter
from datetime import datetime

import pytest
from django.utils import timezone

from layers.actions.settings import update_job
from sessions.actions.pools import delete_pool
from sessions.models import Pool
from sessions.usage.days import DAY, midnight, today
from tests.reservations.conftest import assigned
from tests.sessions.drivers.test_ledger import Driver
from tests.sessions.usage.test_totals import HOUR, age, count, ran
from tests.support.ledger import actor, add_host, cycle, finish, live_grants, run_to_end, submit

pytestmark = pytest.mark.usefixtures("checked")
NOTHING = {"core_hours": 0, "gpu_hours": 0, "wasted_core_hours": 0, "frames": 0}


def csv_of(caller, **query):
    response = caller.get("usage/", {"format": "csv", **query})
    assert response["Content-Type"] == "text/csv; charset=utf-8"
    return b"".join(response.streaming_content).decode()


def test_an_idle_farm_has_a_total_and_no_groups(artist):
    assert artist.read("usage/?group_by=&since=&until=") == {
        "since": None,
        "until": None,
        "results": [NOTHING],
        "next": None,
    }
    assert artist.read("usage/", group_by="day,show")["results"] == []


def test_adding_up_the_grants_gives_the_same(artist):
    add_host(cores=3)
    rush = Pool.objects.create(name="rush")
    room = assigned(cores=1)
    submit(reservation=room.pk, show="inside")
    job = submit({"frames": "1-4", "min_cores": 1}, pool="rush", show="a", by=actor("ann"))
    cycle()
    age(2)
    moved = {"pool": Pool.objects.get(name="default"), "show": "b", "shot": "x"}
    update_job(job.pk, moved, actor=actor())
    delete_pool(rush.pk, actor=actor())
    finish(live_grants(job))
    age(1)
    finish(reversed(live_grants()))
    count()
    labels, sums = ("show", "shot", "user", "pool", "host"), Counter()
    for grant in artist.read_all("grants/"):
        granted, ended = (datetime.fromisoformat(grant[at]) for at in ("granted_at", "ended_at"))
        cores = 0 if grant["parent"] else grant["cores"]
        sums[tuple(grant[name] for name in labels)] += cores * ((ended - granted) / HOUR)
    rows = artist.read_all("usage/", group_by=",".join(labels), page_size=1)
    found = {tuple(row[name] for name in labels): row["core_hours"] for row in rows}
    assert found == pytest.approx(sums, abs=1e-6)
    assert (len(found), round(found["a", "", "ann", "rush", "node"])) == (4, 4)


def test_a_driver_session_pays_for_its_grants_and_spends_its_pools_budget(artist):
    add_host(cores=4)
    pool = Pool.objects.create(name="rush", budget=100)
    driver = Driver(artist, pool="rush")
    driver.request(1, cores=2)
    driver.request(2, cores=0.5, command=["false"])
    cycle()
    age(2)
    finish([driver.grant(2)], "failed")
    count()
    age(1)
    paid = {"user": artist.user.username, "pool": "rush", "show": "", "gpu_hours": 0, "frames": 0}
    hours = {
        "core_hours": pytest.approx(7, abs=0.01),
        "wasted_core_hours": pytest.approx(1, abs=0.01),
    }
    assert artist.read("usage/", group_by="user,pool,show")["results"] == [paid | hours]
    driver.post("end")
    cycle()
    count()
    assert live_grants() == []
    assert artist.read("usage/", group_by="user,pool,show")["results"] == [paid | hours]
    [month] = artist.read("usage/", since=today().replace(day=1))["results"]
    spent = artist.read(f"pools/{pool.pk}/")["budget_used"]
    assert spent == pytest.approx(month["core_hours"], abs=1e-5)


def test_days_moments_and_filters(artist, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    add_host()
    day = today() - 3 * DAY
    start = midnight(day)
    ran(start - HOUR, start + 26 * HOUR, show="demo")
    ran(start, start + 5 * HOUR)
    count()

    def hours(headers=None, **query):
        [row] = artist.call("get", "usage/", query, expect=200, headers=headers)["results"]
        return row["core_hours"]

    assert hours(since=day, until=day) == hours(day=day) == 29
    assert hours(since=day) == 31
    assert hours(until=f"{day} 01:30") == 4
    assert hours(until=f"{day} 01:30", headers={"Time-Zone": "Asia/Bangkok"}) == 8
    assert hours(since=(start + 25 * HOUR).isoformat(), until="1h") == 1
    assert (hours(show="demo"), hours(show=""), hours(show=["", "demo"])) == (27, 5, 32)
    assert (hours(host="node", pool="default", user="wrangler"), hours(user="nobody")) == (32, 0)
    reply = artist.read("usage/", since=day, until=day)
    assert [datetime.fromisoformat(reply[key]) for key in ("since", "until")] == [
        start,
        start + DAY,
    ]
    days = artist.read_all("usage/", group_by=["show", "day"], page_size=1)
    assert [(row["day"], row["show"], row["core_hours"]) for row in days] == [
        (str(day - DAY), "demo", 1),
        (str(day), "", 5),
        (str(day), "demo", 24),
        (str(day + DAY), "demo", 2),
    ]


@pytest.mark.parametrize(
    ("query", "hours"),
    [
        ("since=0001-01-01&until=9999-12-31", 2),
        ("since=1900-01-01T00:00:00Z&until=9999-12-31T23:59:59.999999Z", 2),
        ("since=9999-12-31", 0),
        ("until=0001-01-01", 0),
        ("since={day}T09:30:00+09:00", 1.5),
        ("until={day}T02:30:00.000000+0200", 0.5),
    ],
)
def test_far_bounds_and_an_unescaped_plus(artist, settings, query, hours):
    settings.TIME_ZONE = "UTC"
    add_host()
    day = today() - DAY
    ran(midnight(day), midnight(day) + 2 * HOUR)
    count()
    rows = artist.read("usage/?group_by=day&" + query.format(day=day))["results"]
    assert sum(row["core_hours"] for row in rows) == hours


@pytest.mark.parametrize(
    ("query", "field", "said"),
    [
        ("group_by=shows", "group_by", "Did you mean show?"),
        ("groupby=show", "groupby", 'Did you mean "group_by"'),
        ("since=2030", "since", "Give a date"),
        ("since=2030-02-30", "since", "not a date"),
        ("since=2030-01-03&until=2030-01-01", "until", "before since"),
        ("since=2030-01-02&until=2030-01-01", "until", "before since"),
        ("show=%00", "show.0", "Null"),
        ("day=yesterday", "day.0", "YYYY-MM-DD"),
        ("group_by=day&cursor=3", "cursor", "as it is"),
        ("format=xml", "format", "not a valid choice"),
        ("format=csv&group_by=job", "group_by", "any of"),
    ],
)
def test_a_bad_question_is_refused(artist, query, field, said):
    error = artist.refusal("get", f"usage/?{query}")
    assert (error["attr"], said in error["detail"]) == (field, True), error


def test_csv_keeps_text_as_text(artist):
    add_host()
    now = timezone.now()
    ran(now - HOUR, now, show="plain")
    assert csv_of(artist, group_by="show").splitlines() == [
        '"show","core_hours","gpu_hours","wasted_core_hours","frames"',
        '"plain",1.0,0.0,0.0,1',
    ]
    for show in ("=1+1", 'a "b", c', "é", "@sum"):
        job = submit()
        type(job).objects.filter(pk=job.pk).update(show=show, shot="two\nlines")
    run_to_end()
    text = csv_of(artist, group_by="shot,show", shot="two\nlines")
    rows = list(csv.reader(io.StringIO(text.removeprefix("\ufeff"))))
    assert text.startswith('\ufeff"shot","show"')
    assert [row[:2] for row in rows[1:]] == [
        ["two\nlines", show] for show in ("'=1+1", "'@sum", 'a "b", c', "é")
    ]


@pytest.mark.parametrize("route", ["usage/", "jobs/", "hosts/"])
def test_too_many_parameters_are_refused_by_name(artist, route):
    response = artist.get(f"/api/v1/{route}?{'show=a&' * 20_000}")
    assert response.status_code == 400
    assert "parameters at most" in response.text
