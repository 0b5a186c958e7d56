import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.test import Client

from farmsite.dashboard.timeline import TimelineRow, Window
from layers.forecast.results import JobForecast
from sessions.models import Pool, Session
from tests.support.ledger import actor, add_host, cycle, finish, live_grants, submit
from tests.support.night import add_job, add_night, set_due

NOON = datetime(2030, 1, 31, 12, tzinfo=UTC)


def after(hours):
    return NOON + timedelta(hours=hours)


def words(html):
    return " ".join(unescape(re.sub("<[^>]+>", " ", html)).split())


def rows(html):
    found = re.findall(r'<li id="job-(\d+)" class="is-(\w+)"', html)
    return [(int(key), outlook) for key, outlook in found]


def trying(client, *changes):
    return client.get("/forecast/", {"changes": json.dumps(changes)}).text


def button_values(html):
    found = re.search(r'id="apply".*? hx-vals="([^"]*)"', html)
    return found and json.loads(unescape(found[1]))


def test_a_bar_shows_its_wait_its_gaps_and_what_is_past_the_deadline():
    cores = [
        (after(hours).timestamp(), held) for hours, held in [(1, 4), (2, 0), (4, 2), (5, 8), (7, 0)]
    ]
    job = JobForecast(after(1), after(7), after(6.5), after(12), cores=cores)
    row = TimelineRow(1, "sh010", "", after(6), NOON, job, JobForecast(after(8), after(11)))
    bar = Window(NOON, after(10)).bar(row)
    assert (bar.wait, bar.due, bar.goes_on) == (("0.0%", "10.0%"), "60.0%", False)
    assert (bar.range, bar.before) == (("65.0%", "35.0%"), ("80.0%", "20.0%"))
    assert [(name, *part) for name, part in bar.parts if "holds" in name] == [
        ("holds", "10.0%", "10.0%"),
        ("holds", "40.0%", "20.0%"),
        ("holds over", "60.0%", "10.0%"),
    ]
    assert (row.outlook, row.margin, row.moved) == ("late", "by 1h", "\N{MINUS SIGN}4h")
    assert Window(NOON, after(4)).bar(row).goes_on
    assert Window.fitting(NOON, [row]).end == after(12)


def test_late_jobs_come_first_and_filters_narrow_the_verdict(admin_client):
    hog, dailies = add_night()
    Pool.objects.create(name="fx")
    paused = submit(name="<b>held</b>", paused=True, show="zoo", pool="fx")
    html = admin_client.get("/forecast/").text
    assert rows(html) == [(dailies.pk, "late"), (paused.pk, "unknown"), (hog.pk, "no_deadline")]
    assert "1 job will be late." in html and "It is paused." in html and "<b>held" not in html
    for query in {"show": "zoo"}, {"pool": "fx"}, {"q": "HELD"}, {"outlook": "unknown"}:
        assert rows(admin_client.get("/forecast/", query).text) == [(paused.pk, "unknown")]
    assert "No active job matches" in admin_client.get("/forecast/?user=nobody").text
    by = (datetime.now(UTC) + timedelta(hours=11)).isoformat()
    assert "1 of 3 will be done" in words(admin_client.get("/forecast/", {"by": by}).text)


def test_a_trial_says_who_gains_and_applies_all_but_the_hosts(admin_client):
    hog, dailies = add_night()
    set_due(hog, hours=11)
    change = {"job": dailies.pk, "priority": 70}
    doomed = add_job("doomed", frames=1, hours=0.1, priority=0)
    html = trying(admin_client, change)
    assert rows(html) == [(hog.pk, "late"), (dailies.pk, "on_time"), (doomed.pk, "late")]
    Session.objects.filter(pk=doomed.pk).update(deadline=None)
    text = words(html)
    assert re.search(r"Becomes late hog finishes 2h( 1m)? later", text)
    assert re.search(r"No longer late dailies finishes 10h( 1m)? sooner", text)
    assert Session.objects.get(pk=dailies.pk).priority == 50
    html = trying(admin_client, change, {"add_hosts": 3, "cores": 4, "memory": "8G"})
    assert "Every deadline is met." in html and "Added hosts can only be tried" in html
    assert admin_client.post("/forecast/apply/", button_values(html)).status_code == 200
    assert Session.objects.get(pk=dailies.pk).priority == 70


def test_an_artist_tries_anything_and_applies_only_their_own(db):
    ada, client = actor("ada", "artist"), Client()
    client.force_login(ada.user)
    hog, _ = add_night()
    mine = {"job": add_job("mine", frames=4, by=ada).pk, "priority": 70}
    theirs = {"job": hog.pk, "paused": True}
    html = trying(client, mine, theirs)
    assert "Stops hog has no finish" in words(html) and not button_values(html)
    both = {"changes": json.dumps([mine, theirs])}
    assert client.post("/forecast/apply/", both).status_code == 403
    assert not Session.objects.filter(priority=70).exists()
    assert client.post("/forecast/apply/", button_values(trying(client, mine))).status_code == 200
    assert Session.objects.get(priority=70).pk == mine["job"]


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ('[{"job": 1', "not a JSON list"),
        ("7", "not a JSON list"),
        ("[null]", "may not be null"),
        ('[{"job": 999999, "priority": 1}]', "There is no job 999999."),
        ('[{"pool": "default", "weight": -1}]', "greater than or equal"),
        (json.dumps([{"add_hosts": 1}] * 21), "20 changes at most"),
    ],
)
def test_bad_changes_are_named_above_the_plain_forecast(admin_client, changes, problem):
    add_night()
    html = admin_client.get("/forecast/", {"changes": changes, "by": "x", "span": "y"}).text
    assert problem in html and len(rows(html)) == 2 and not button_values(html)
    assert admin_client.post("/forecast/apply/", {"changes": changes}).status_code == 400


def test_a_rush_is_forecast_with_and_without_preempting(admin_client, wrangler):
    hog, dailies = add_night()
    cycle()
    cost = wrangler.read(f"jobs/{dailies.pk}/boost/", duration="4h")
    waiting, preempting = cost["forecast"], cost["forecast_preempting"]
    assert [(job["id"], job["late"]) for job in waiting] == [(dailies.pk, False), (hog.pk, False)]
    ends = [datetime.fromisoformat(jobs[0]["finish"]) for jobs in (waiting, preempting)]
    assert (ends[0] - ends[1]).total_seconds() == pytest.approx(1800, abs=120)
    assert wrangler.read(f"jobs/{dailies.pk}/boost/", duration="1h")["forecast"][0]["late"]
    assert wrangler.read(f"jobs/{dailies.pk}/boost/", forecast="false")["forecast"] is None
    page = f"/jobs/{dailies.pk}/rush/"
    assert words(admin_client.get(page, {"duration": "4h"}).text).count("No longer late") == 2
    assert "No longer late" not in admin_client.get(page, {"duration": "1h"}).text


def test_a_row_counts_its_dead_frames(admin_client):
    add_host(cores=4)
    add_job("broken", frames=8, max_retries=0)
    cycle()
    assert "is-dead" not in admin_client.get("/forecast/").text
    finish(live_grants()[:2], "failed")
    assert '<span class="state is-dead">2 dead</span>' in admin_client.get("/forecast/").text
