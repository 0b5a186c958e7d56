import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from farmsite.metrics.families import FarmCollector
from layers.models import Delivery, Webhook
from layers.notifications.announcing import announce_events
from sessions.access.models import User
from sessions.models import Event, Grant, Pool
from sessions.usage.budgets import period_bounds
from sessions.usage.days import today
from tests.support import ledger


class Show:
    """The pool `show` outranks `default`, and its job holds the farm's four cores."""

    def __init__(self, wrangler):
        self.wrangler = wrangler
        ledger.add_host(cores=4)
        settings = {"name": "show", "priority": 5, "min_cores": 4, "budget": 10}
        self.id = wrangler.call("post", "pools/", settings, expect=201)["id"]
        self.path = f"pools/{self.id}/"
        self.job = ledger.submit({"frames": "1-99"}, pool="show")
        ledger.cycle()

    def run_for(self, core_hours):
        earlier = F("granted_at") - timedelta(hours=core_hours / 4)
        Grant.objects.filter(session=self.job.pk, ended_at=None).update(granted_at=earlier)
        ledger.cycle(sweep=True)

    def set(self, **changes):
        return self.wrangler.call("patch", self.path, changes, expect=200)

    def next_frames_go_to(self):
        ledger.finish(ledger.live_grants())
        return {grant.session.pool.name for grant in ledger.live_grants()}


@pytest.fixture
def show(wrangler, settings):
    """It is about noon on the farm's clock, so the last hours are in today's period."""
    settings.TIME_ZONE = f"Etc/GMT{timezone.now().hour - 12:+}"
    return Show(wrangler)


def warnings():
    return list(Event.objects.filter(kind__startswith="budget").order_by("pk"))


def concerns(user):
    found = user.read("attention/")["results"]
    return [each["summary"] for each in found if each["kind"] == "budget"]


@pytest.mark.parametrize(
    ("period", "moment", "start", "end"),
    [
        ("day", "2030-03-10T12:00", "2030-03-10T08:00", "2030-03-11T07:00"),  # Of 23 hours.
        ("day", "2030-01-02T07:59", "2030-01-01T08:00", "2030-01-02T08:00"),
        ("week", "2030-01-07T07:59", "2029-12-31T08:00", "2030-01-07T08:00"),
        ("week", "2030-01-07T08:00", "2030-01-07T08:00", "2030-01-14T08:00"),
        ("month", "2030-01-01T07:59", "2029-12-01T08:00", "2030-01-01T08:00"),
        ("month", "2030-02-28T12:00", "2030-02-01T08:00", "2030-03-01T08:00"),
    ],
)
def test_periods_follow_the_farms_clock(settings, period, moment, start, end):
    settings.TIME_ZONE = "America/Los_Angeles"
    moment, *bounds = (datetime.fromisoformat(t).replace(tzinfo=UTC) for t in (moment, start, end))
    with timezone.override(UTC):
        assert list(period_bounds(period, moment)) == bounds


def test_running_and_ended_frames_count(show, artist):
    show.run_for(3)
    assert artist.read(show.path)["budget_used"] == pytest.approx(3, abs=0.2)
    ledger.finish(ledger.live_grants())
    show.run_for(2)
    used = {pool["name"]: pool["budget_used"] for pool in artist.read_all("pools/")}
    assert used == {"default": 0, "show": pytest.approx(5, abs=0.2)}
    metrics = {each.name: each.samples for each in FarmCollector().collect()}
    assert [each.value for each in metrics["farmsite_pool_budget_core_hours"]] == [10]
    [sample] = metrics["farmsite_pool_budget_used_core_hours"]
    assert (sample.labels, sample.value) == ({"pool": "show"}, pytest.approx(5, abs=0.2))


def test_budget_used_is_the_accounts_figure_for_the_period(show):
    show.set(budget_period="day")
    show.run_for(4 * 30)  # Since yesterday morning.
    ledger.command("kill", show.job)
    ledger.finish(ledger.live_grants(), "killed")
    [row] = show.wrangler.read("usage/", group_by="pool", since=today())["results"]
    assert show.wrangler.read(show.path)["budget_used"] == row["core_hours"]
    assert 4 * 12 <= row["core_hours"] <= 4 * 13.1


def test_a_spent_pool_yields_until_its_budget_is_raised(show):
    show.run_for(11)
    assert show.next_frames_go_to() == {"show"}  # Nobody else wants the room.
    ledger.submit({"frames": "1-99"}, priority=0)
    assert show.next_frames_go_to() == {"default"}
    pools = show.wrangler.read("rm-state/")["pools"]
    assert [(each["share"], each["over_budget"]) for each in pools] == [(4, False), (0, True)]
    show.set(budget=50)
    assert show.next_frames_go_to() == {"show"}
    show.set(budget=0)
    assert show.next_frames_go_to() == {"default"}
    show.set(budget=None)
    assert show.next_frames_go_to() == {"show"}


def test_it_lifts_as_the_period_turns_and_warns_anew(show):
    ledger.submit({"frames": "1-99"})
    show.set(budget_period="day")
    show.run_for(11)
    assert show.next_frames_go_to() == {"default"}
    turned = timezone.now()
    Pool.objects.filter(pk=show.id).update(budget_spent_until=turned, budget_warned_until=turned)
    assert show.next_frames_go_to() == {"show"}
    assert concerns(show.wrangler) == []
    ledger.cycle(sweep=True)
    assert [each.kind for each in warnings()] == ["budget_spent"] * 2


def test_each_warning_comes_once(show, settings):
    settings.FARM_SENDS_EMAIL, settings.FARM_PUBLIC_URL = True, "https://farm.example"
    User.objects.update(email="w@farm.example")
    Webhook.objects.create(name="chat", events=["budget_low", "budget_spent"])
    show.run_for(7)
    assert warnings() == concerns(show.wrangler) == []
    for _ in range(3):
        show.run_for(0.5)
    [low] = concerns(show.wrangler)
    assert low.startswith("The pool show has used 8") and low.endswith("% of its budget")
    show.wrangler.call("post", f"attention/budget-{show.id}/acknowledge/", expect=200)
    for _ in range(3):
        show.run_for(1)
    show.set(budget=10, weight=2)
    entry = next(e for e in show.wrangler.read("attention/")["results"] if e["kind"] == "budget")
    assert entry["summary"] == "The pool show has spent its budget" and not entry["acknowledged"]
    assert [each.kind for each in warnings()] == ["budget_low", "budget_spent"]
    announce_events()
    assert Delivery.objects.filter(webhook=None).count() == 2
    payload = Delivery.objects.exclude(webhook=None).latest("pk").payload
    assert payload["pool"] == {"id": show.id, "name": "show"}
    assert payload["url"] == "https://farm.example" + reverse("dashboard:pool", args=[show.id])
    show.set(budget=20)
    assert concerns(show.wrangler) == []
    show.run_for(5)
    assert [each.kind for each in warnings()[2:]] == ["budget_low"]


def test_why_and_the_pages_name_it(show):
    why = f"jobs/{show.job.pk}/why/"
    assert "budget" not in show.wrangler.read(why)["summary"]
    show.run_for(12)
    answer = show.wrangler.read(why)
    renews = datetime.fromisoformat(show.wrangler.read(show.path)["budget_renews_at"])
    assert answer["summary"].startswith("The pool show has spent its budget (12")
    assert f"of 10 a month), so until {renews:%Y-%m-%d %H:%M:%S} UTC" in answer["summary"]
    assert answer["reasons"][0]["code"] == "budget"
    client, page = Client(), reverse("dashboard:pool", args=[show.id])
    client.force_login(show.wrangler.user)
    assert f'href="{page}"' in client.get(reverse("dashboard:job", args=[show.job.pk])).text
    assert "has spent its budget" in client.get("/").text
    assert "Budget spent" in client.get(page).text
    posted = {"budget": "", "max_priority": "", "members": "ann, bo", "budget_period": "week"}
    assert client.post(reverse("dashboard:edit-pool", args=[show.id]), posted).status_code == 200
    assert "Budget spent" not in (text := client.get(page).text) and "ann, bo" in text


def test_a_farm_with_no_budget_pays_nothing(show):
    def statements():
        with CaptureQueriesContext(connection) as seen:
            ledger.cycle(sweep=True)
        return [each for each in seen if re.search("budget_warned|usage", each["sql"] or "")]

    assert statements()
    show.set(budget=None)
    assert statements() == []


@pytest.mark.parametrize(
    "changes",
    [{"budget": value} for value in (-1, "nan", "inf", "lots", True, 1e13, [1])]
    + [{"budget_period": "year"}, {"budget_used": 0}],
    ids=str,
)
def test_a_bad_budget_is_refused(wrangler, changes):
    path = f"pools/{Pool.objects.get().pk}/"
    assert wrangler.refusal("patch", path, changes)["attr"] in changes
