from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from farmsite.wrangling.deadlines.watch import check_deadlines
from layers.models import Delivery, Lateness
from layers.notifications.announcing import announce_events
from sessions.access.models import AuditEntry, User
from sessions.models import Event, Limit, Pool, Session
from tests.support.ledger import actor, add_host, cycle, submit
from tests.support.night import add_job, add_night, set_due

pytestmark = pytest.mark.django_db


def entry(api, job):
    [found] = [one for one in api.read_all("attention/?kind=late") if one["jobs"] == [job.pk]]
    return found


def remedies(job):
    check_deadlines()
    return [one["changes"] for one in Lateness.objects.get(pk=job.pk).remedies]


def is_late(api, job, changes=()):
    jobs = api.call("post", "forecast/", {"changes": changes}, expect=200)["jobs"]
    return next(one["late"] for one in jobs if one["id"] == job.pk)


def announced():
    return list(Event.objects.filter(kind="job_late").values_list("message", flat=True))


def test_the_least_priority_is_found_announced_and_applied(wrangler):
    _, dailies = add_night()
    add_job("favourite", frames=2, priority=90)
    assert "Looking for" in entry(wrangler, dailies)["detail"]
    assert remedies(dailies) == [[{"job": dailies.pk, "priority": 61}]]
    assert is_late(wrangler, dailies, [{"job": dailies.pk, "priority": 60}])
    advice = "To save it, raise its priority to 61. That delays hog, but makes no other job late."
    found = entry(wrangler, dailies)
    assert found["detail"] == advice
    [message] = announced()
    assert message.startswith("Job dailies is due in ") and message.endswith(advice)
    [save] = [fix for fix in found["fixes"] if fix["name"] == "save"]
    path = f"attention/{found['key']}/fix/"
    wrangler.refusal("post", path, {"name": "save", "counted": {"amount": 1}}, expect=409)
    wrangler.call("post", path, {"name": "save", "counted": save["counted"]}, expect=200)
    assert Session.objects.get(pk=dailies.pk).priority == 61
    assert AuditEntry.objects.filter(reason__contains="deadline").count() == 1
    assert wrangler.read_all("attention/?kind=late") == []


def test_a_remedy_is_withdrawn_once_its_setting_has_been_changed(wrangler):
    _, dailies = add_night()
    check_deadlines()
    Session.objects.filter(pk=dailies.pk).update(priority=55)
    found = entry(wrangler, dailies)
    assert [fix["name"] for fix in found["fixes"]] == ["pin"]
    wrangler.refusal("post", f"attention/{found['key']}/fix/", {"name": "save"}, expect=409)
    check_deadlines()
    assert [fix["name"] for fix in entry(wrangler, dailies)["fixes"]] == ["save", "pin"]


def test_hosts_come_before_making_another_job_late_and_both_are_told(wrangler, admin_client):
    hog, dailies = add_night()
    set_due(hog, hours=10.75)
    [hosts], priority = remedies(dailies)
    assert priority == [{"job": dailies.pk, "priority": 61}]
    assert not is_late(wrangler, dailies, [hosts])
    assert is_late(wrangler, dailies, [hosts | {"add_hosts": hosts["add_hosts"] - 1}])
    detail = entry(wrangler, dailies)["detail"]
    assert detail.startswith(f"To save it, add {hosts['add_hosts']} hosts of 4 cores and 64 GB.")
    assert detail.endswith("Or raise its priority to 61. That makes hog late.")
    assert admin_client.get("/").text.count("/forecast/?changes=") == 2


@pytest.mark.parametrize(("platform", "is_named"), [("linux", False), ("macos", True)])
def test_the_hosts_that_save_a_job_have_its_tags(wrangler, platform, is_named):
    add_host("a", cores=4, tags=["linux", "maya"])
    add_host("b", cores=4, tags=[platform, "nuke"])
    add_job("hog", frames=80, layer={"tags": ["maya"]})
    job = add_job("comp", frames=32, hours=3.5, layer={"tags": ["nuke"]})
    [changes] = remedies(job)
    assert "add_hosts" in changes[-1]
    assert not is_late(wrangler, job, changes)
    assert ("set up like b" in entry(wrangler, job)["detail"]) == is_named


def test_the_fewest_seats_count_those_that_are_held_back(db):
    add_host(cores=4)
    Limit.objects.create(name="nuke", maximum=2, held_back=1)
    job = add_job("comp", frames=12, hours=2.4, layer={"limits": ["nuke"]})
    assert remedies(job) == [[{"limit": "nuke", "maximum": 4}]]


def test_a_jobs_cap_and_a_pools_are_raised_together_if_neither_is_enough(wrangler):
    add_host(cores=4)
    Pool.objects.create(name="fx", max_millicores=1000)
    job = add_job("sim", frames=12, hours=2.4, pool="fx", max_cores=1)
    assert remedies(job) == [[{"job": job.pk, "max_cores": 3}, {"pool": "fx", "max_cores": 3}]]
    wrangler.call(
        "post", f"attention/{entry(wrangler, job)['key']}/fix/", {"name": "save"}, expect=200
    )
    assert not is_late(wrangler, job)


def test_a_pools_weight(wrangler):
    add_host(cores=4)
    Pool.objects.create(name="fx")
    add_job("hog", frames=80)
    job = add_job("sim", frames=24, hours=5, pool="fx")
    [[change]] = remedies(job)
    assert change.keys() == {"pool", "weight"} and change["weight"] <= 5
    assert not is_late(wrangler, job, [change])


def test_a_spent_budget_is_raised_and_never_lowered(wrangler):
    add_host(cores=4)
    Pool.objects.create(name="fx", priority=1, budget=0)
    add_job("hog", frames=80)
    job = add_job("sim", frames=24, hours=3.5, pool="fx")
    [[change]] = remedies(job)
    assert change.keys() == {"pool", "budget"} and 1 <= change["budget"] <= 12
    assert is_late(wrangler, job, [change | {"budget": change["budget"] - 1}])
    found = entry(wrangler, job)
    assert found["detail"].startswith("To save it, raise the budget of the pool fx to ")
    path = f"attention/{found['key']}/fix/"
    Pool.objects.filter(name="fx").update(budget=0.1)
    wrangler.refusal("post", path, {"name": "save"}, expect=409)
    check_deadlines()
    wrangler.call("post", path, {"name": "save"}, expect=200)
    assert not is_late(wrangler, job)


def test_a_job_is_saved_through_the_one_that_it_waits_for(db):
    _, dailies = add_night()
    Session.objects.update(deadline=None)
    job = add_job(
        "review", frames=1, hours=4, priority=99, layer={"depends": [{"job": dailies.pk}]}
    )
    assert remedies(job) == [[{"job": dailies.pk, "priority": 61}]]


def test_it_says_when_nothing_saves_a_job(wrangler):
    add_host(cores=4)
    job = add_job("slow", frames=1, hours=0.25)
    assert remedies(job) == []
    assert entry(wrangler, job)["detail"].startswith("No change of")
    assert announced()[0].endswith("was found that saves it.")


def test_each_time_that_a_job_becomes_late_is_announced_once(db):
    _, dailies = add_night()

    def check_at(priority):
        Session.objects.filter(pk=dailies.pk).update(priority=priority)
        check_deadlines()
        return len(announced())

    assert [check_at(priority) for priority in (50, 50, 70, 50, 70)] == [1] * 5
    Lateness.objects.update(on_time_since=F("on_time_since") - timedelta(minutes=6))
    assert [check_at(priority) for priority in (70, 50, 50)] == [1, 2, 2]
    set_due(dailies, hours=4)
    assert check_at(50) == 3
    Session.objects.update(deadline=None)
    assert check_at(50) == 3 and not Lateness.objects.exists()


def test_an_overdue_job_is_mailed_to_its_owner_and_the_wranglers(settings):
    settings.FARM_SENDS_EMAIL = True
    people = actor("ada", "artist"), actor(), actor("bystander", "artist")
    for each in people:
        User.objects.filter(username=each.name).update(email=f"{each.name}@studio.test")
    submit(name="sh010", by=people[0], paused=True)
    cycle()
    Session.objects.update(deadline=timezone.now() - timedelta(minutes=1))
    check_deadlines()
    announce_events()
    assert announced() == ["Job sh010 is overdue."]
    recipients = Delivery.objects.values_list("recipient", flat=True)
    assert sorted(recipients) == ["ada@studio.test", "wrangler@studio.test"]


def test_a_paused_job_is_listed_as_its_deadline_nears(wrangler):
    add_host(cores=4)
    job = add_job("forgotten", frames=4, hours=30, paused=True)
    assert wrangler.read_all("attention/?kind=late") == []
    set_due(job, hours=3)
    found = entry(wrangler, job)
    assert found["summary"] == "forgotten is paused, and due soon"
    wrangler.call("post", f"attention/{found['key']}/fix/", {"name": "resume"}, expect=200)
    assert wrangler.read_all("attention/?kind=late") == []


def test_a_job_that_cannot_move_is_announced_if_that_lasts(wrangler):
    add_host(cores=4)
    job = add_job("stranded", frames=4, hours=3, layer={"tags": ["gpu"]})
    add_job("not due", frames=4, hours=30, layer={"tags": ["gpu"]})
    add_job("paused", frames=4, hours=3, paused=True)
    set_due(submit(name="untimed"), hours=3)
    assert entry(wrangler, job)["summary"] == "stranded is stalled, and due soon"
    check_deadlines()
    assert announced() == []
    Lateness.objects.update(since=F("since") - timedelta(minutes=3))
    check_deadlines()
    assert announced() == [
        "Job stranded is due in 3h, and cannot finish as things stand. "
        "Nothing open to it can run render."
    ]


def test_a_job_that_was_long_overdue_already_is_listed_but_not_announced(wrangler):
    old, recent = add_job("old", frames=1, hours=-25), add_job("recent", frames=1, hours=-23)
    check_deadlines()
    check_deadlines()
    assert announced() == ["Job recent is overdue."]
    assert entry(wrangler, old) and entry(wrangler, recent)
