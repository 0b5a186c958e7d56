"""`POST forecast/` and `forecast/apply/`, in process."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from django.utils import timezone
from rest_framework.exceptions import Throttled

from farmsite.wrangling.forecast import comparison
from layers.models import Job
from sessions.access.actors import Actor
from sessions.access.models import AuditEntry, User
from sessions.models import Limit, Pool, Session
from tests.support.farm import wait_for
from tests.support.ledger import add_host, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db


def timed_job(**layer):
    """Its first two frames took an hour each, and it is paused with eight left."""
    job = submit({"frames": "1-10", **layer})
    cycle()
    Session.objects.filter(pk=job.pk).update(paused=True)
    finish(live_grants(), run_time=3600)
    return job


@pytest.fixture
def jobs(wrangler):
    """Two jobs of four hours each on the one host. The second is due in six."""
    add_host(cores=2)
    Limit.objects.create(name="nuke", maximum=2)
    first, second = timed_job(limits=["nuke"]), timed_job()
    due = (timezone.now() + timedelta(hours=6)).isoformat()
    wrangler.call("patch", f"jobs/{first.pk}/", {"paused": False}, expect=200)
    wrangler.call("patch", f"jobs/{second.pk}/", {"paused": False, "deadline": due}, expect=200)
    return first.pk, second.pk


def ask(caller, *changes):
    return caller.call("post", "forecast/", {"changes": changes}, expect=200)


def hours(answer, field="finish"):
    at = datetime.fromisoformat(answer["at"])
    ends = [job[field] and datetime.fromisoformat(job[field]) - at for job in answer["jobs"]]
    return [end and round(end / timedelta(hours=1), 1) for end in ends]


def test_with_no_changes_it_is_the_forecast_that_a_job_gives(jobs, artist):
    answer = artist.call("post", "forecast/", {}, expect=200)
    assert [job["id"] for job in answer["jobs"]] == list(jobs)
    assert hours(answer) == hours(answer, "finish_before") == [4, 8]
    assert [job["late"] for job in answer["jobs"]] == [False, True]
    own = artist.read(f"jobs/{jobs[1]}/estimate/")
    assert hours(answer | {"jobs": [own]}) == [8]
    assert own["earliest"] <= own["finish"] <= own["latest"]


def test_anyone_may_try_a_priority_and_nothing_changes(jobs, artist):
    audited = AuditEntry.objects.count()
    answer = ask(artist, {"job": jobs[1], "priority": 90})
    assert (hours(answer, "finish_before"), hours(answer)) == ([4, 8], [8, 4])
    assert (answer["jobs"][1]["late_before"], answer["jobs"][1]["late"]) == (True, False)
    assert answer["changes"] == [f"Job {jobs[1]} (job): priority 90"]
    assert Job.objects.get(pk=jobs[1]).session.priority == 50
    assert AuditEntry.objects.count() == audited


def test_each_kind_of_change_is_played(jobs, artist):
    Pool.objects.create(name="rush")
    assert hours(ask(artist, {"add_hosts": 1, "cores": 2, "memory": "32G"})) == [4, 4]
    assert hours(ask(artist, {"add_hosts": 1, "cores": 14})) == [4, 1]  # The limit holds the first.
    more = {"add_hosts": 7}, {"limit": "NUKE", "maximum": 8}
    assert hours(ask(artist, *more)) == [1, 1]
    assert hours(ask(artist, {"pool": "default", "max_cores": 1})) == [8, 16]
    assert hours(ask(artist, {"job": jobs[0], "max_cores": "1"})) == [8, 8]
    moved = {"job": jobs[1], "pool": "rush"}
    assert hours(ask(artist, moved)) == [8, 8]
    assert hours(ask(artist, moved, {"pool": "rush", "min_cores": 2})) == [8, 4]
    assert hours(ask(artist, moved, {"pool": "default", "budget": 0})) == [8, 4]
    assert hours(ask(artist, {"limit": "nuke", "held_back": 1})) == [8, 8]


def test_late_follows_the_deadline_that_is_tried(jobs, artist):
    def second(**settings):
        job = ask(artist, {"job": jobs[1], **settings})["jobs"][1]
        return job["late"], job["why_not"]

    assert second(deadline=(timezone.now() + timedelta(hours=9)).isoformat()) == (False, "")
    assert second(deadline=None) == (False, "")
    assert second(paused=True) == (None, "It is paused.")
    assert second(paused=True, deadline="2020-01-01T00:00Z") == (True, "It is paused.")


@pytest.mark.parametrize("route", ["forecast/", "forecast/apply/"])
def test_a_bad_change_is_refused_by_name(jobs, wrangler, route):
    job, ended = jobs[0], submit()
    Job.objects.filter(pk=ended.pk).update(state="killed")
    for change, attribute, words in [
        ({"job": 10**6, "priority": 1}, ".0.job", "no job"),
        ({"job": 10**30, "priority": 1}, ".0.job", ""),
        ({"job": ended.pk, "priority": 1}, ".0.job", "has ended"),
        ({"job": job}, ".0", "Give a setting"),
        ({"job": job, "prority": 1}, ".0.prority", 'mean "priority"'),
        ({"job": job, "priority": 101}, ".0.priority", "100"),
        ({"job": job, "max_retries": 1}, ".0.max_retries", "cannot try"),
        ({"job": job, "deadline": "soonish"}, ".0.deadline", "time"),
        ({"job": job, "pool": "defalt"}, ".0.pool", "mean default"),
        ({"job": job, "limit": "nuke", "priority": 1}, ".0.limit", "Unknown key"),
        ({"pool": "none", "weight": 1}, ".0.pool", "no pool"),
        ({"pool": "default", "name": "x"}, ".0.name", "cannot try"),
        ({"pool": "default", "weight": 0}, ".0.weight", "0.001"),
        ({"pool": "default", "weight": "nan"}, ".0.weight", ""),
        ({"pool": "default", "min_cores": 2, "max_cores": 1}, "", "above max_cores"),
        ({"limit": "nuk", "maximum": 1}, ".0.limit", "mean nuke"),
        ({"limit": "nuke", "held_back": 3}, "", "only 2"),
        ({"limit": "nuke", "maximum": -1}, ".0.maximum", "0"),
        ({"add_hosts": 10**9, "cores": 1, "memory": "1G"}, ".0.add_hosts", "10000"),
        ({"add_hosts": 1, "cores": 10**5, "memory": "1G"}, ".0.cores", "4,096"),
        ({"add_hosts": 1, "cores": 1, "memory": 32}, ".0.memory", "32G"),
        ({"add_hosts": 1, "ram": "1G"}, ".0.ram", "Unknown key"),
        ({"priority": 1}, ".0", "one of the keys"),
        ("job", ".0", "one of the keys"),
    ]:
        refusal = wrangler.refusal("post", route, {"changes": [change]})
        assert (refusal["attr"], words in refusal["detail"]) == (f"changes{attribute}", True), (
            change
        )
    for body, words in [
        ({"changes": [{"add_hosts": 6000}] * 2}, "in all"),
        ({"changes": [{"add_hosts": 1}] * 201}, "At most 200"),
        ({"changes": {"job": job}}, "a list"),
        ({"change": []}, 'mean "changes"'),
    ]:
        assert words in wrangler.refusal("post", route, body)["detail"]


def test_applying_gives_what_was_forecast_and_is_audited(jobs, wrangler):
    changes = [
        {"limit": "nuke", "maximum": 1},
        {"job": jobs[1], "priority": 90},
        {"pool": "default", "weight": 3},
    ]
    tried = ask(wrangler, *changes)
    body = {"changes": changes, "reason": "dailies"}
    assert wrangler.call("post", "forecast/apply/", body, expect=200)["applied"] == tried["changes"]
    assert hours(ask(wrangler)) == hours(tried) == [12, 4]
    entries = AuditEntry.objects.filter(user="wren", reason="dailies")
    assert sorted(entries.values_list("target_type", flat=True)) == ["job", "limit", "pool"]


def test_one_refusal_undoes_the_rest(jobs, artist, wrangler):
    own = artist.submit()["id"]
    mine = {"job": own, "priority": 60}

    def refusal(other, status):
        body = {"changes": [mine, other]}
        detail = artist.refusal("post", "forecast/apply/", body, expect=status)["detail"]
        assert artist.read(f"jobs/{own}/")["priority"] == 50
        assert "Nothing was changed." in detail
        return detail

    assert "Only its owner" in refusal({"job": jobs[0], "priority": 1}, 403)
    assert "Pool default: weight 2. Only a wrangler" in refusal(
        {"pool": "default", "weight": 2}, 403
    )
    Pool.objects.update(max_priority=70)
    assert "70" in refusal({"job": own, "priority": 80}, 403)
    assert "can only be tried" in refusal({"add_hosts": 1}, 400)
    wrangler.call("post", f"jobs/{own}/pause/", expect=200)
    assert "wren" in refusal({"job": own, "paused": False}, 403)
    assert "no change" in artist.refusal("post", "forecast/apply/", {})["detail"]


def test_one_users_what_ifs_take_turns_and_are_bounded():
    ada, bo = (Actor(User(username=name), "api") for name in ("ada", "bo"))
    go, begun = threading.Event(), []

    def slow():
        begun.append(True)
        return go.wait(60)

    with ThreadPoolExecutor(comparison.MOST_WAITING) as threads:
        waiting = [
            threads.submit(comparison.run_what_if, slow, actor=ada)
            for _ in range(comparison.MOST_WAITING)
        ]
        try:
            wait_for(lambda: begun and comparison._turns["ada"][1] == len(waiting))
            with pytest.raises(Throttled):
                comparison.run_what_if(slow, actor=ada)
            assert comparison.run_what_if(len, begun, actor=bo) == 1
        finally:
            go.set()
    assert all(each.result() for each in waiting)
    assert comparison._turns == {}
