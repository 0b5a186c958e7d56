"""A pool's members and priority ceiling, on every way in."""

import json
import re
from pathlib import Path

import pytest
from django.test import Client
from django.urls import reverse
from rest_framework.exceptions import PermissionDenied

from farmsite.opencue.calls import Caller as Gateway
from farmsite.opencue.launching import launch
from layers.actions.settings import update_job
from layers.models import Job
from sessions.access.models import AuditEntry, User
from sessions.access.tokens import issue_token
from sessions.models import Pool, Session
from tests.layers.jobfile.openjd.test_submitting import template as openjd
from tests.support import ledger
from tests.support.api import Caller, caller

LAYER = {"name": "render", "command": "true"}
JOB = {"name": "sh010", "layers": [LAYER]}
TEMPLATE = JOB | {"name": "{param.n}", "params": {"n": {"default": "a"}}}


@pytest.fixture
def rush(wrangler):
    ledger.add_host()
    made = wrangler.call("post", "pools/", {"name": "rush"}, expect=201)
    return lambda **rules: wrangler.call("patch", f"pools/{made['id']}/", rules, expect=200)


def browser_of(user):
    client = Client()
    client.force_login(user.user)
    return client


def driver_of(user, job):
    return Caller(issue_token(user.user, job_id=job["id"]))


def ended(user, **settings):
    job = user.submit(**settings)
    ledger.run_to_end()
    return job


def path(job):
    return f"jobs/{job['id']}/"


def opened(user, **settings):
    return user.call("post", "sessions/", {"name": "driver", **settings}, expect=201)["id"]


def reserved(user):
    return user.call("post", "reservations/", {"cores": 1, "pool": "rush"}, expect=201)["id"]


# Each way prepares while the pool is open, and returns the request to make once it is not.
def posting(route, document):
    return lambda user, asked: lambda: user.post(route, document | {"pool": "rush"} | asked)


def kept_template(user, asked):
    document = TEMPLATE | {"pool": "rush"} | asked
    keeper = caller("keeper", "admin")
    keeper.call(
        "post", "job-templates/", {"name": "kept", "text": json.dumps(document)}, expect=201
    )
    return lambda: user.post("jobs/", {"template": "kept"})


def submit_page(user, asked):
    posted = {"source": "file", "file": json.dumps(JOB | {"pool": "rush"} | asked)}
    return lambda: browser_of(user).post(reverse("dashboard:submit-job"), posted)


def resubmission_with_values(user, asked):
    job = user.call("post", "jobs/", TEMPLATE | {"pool": "rush"} | asked, expect=201)
    return lambda: user.post(f"{path(job)}resubmit/", {"values": {"n": "b"}})


def move(user, asked):
    job = user.submit(**asked)
    return lambda: user.patch(path(job), {"pool": "rush"})


def move_with_a_priority(user, asked):
    job = user.submit(priority=0)
    return lambda: user.patch(path(job), {"pool": "rush"} | asked)


def move_by_its_driver(user, asked):
    job = user.submit(**asked)
    return lambda: driver_of(user, job).patch(path(job), {"pool": "rush"})


def move_on_its_page(user, asked):
    url = reverse("dashboard:change-setting", args=[user.submit(**asked)["id"]])
    return lambda: browser_of(user).post(url, {"setting": "pool", "value": "rush"})


def move_in_bulk(user, asked):
    posted = {"ids": user.submit(**asked)["id"], "pool": "rush"}
    return lambda: browser_of(user).post(reverse("dashboard:bulk-jobs", args=["pool"]), posted)


def edit(user, asked):
    job = user.submit(pool="rush", priority=0)
    return lambda: user.patch(path(job), asked)


def edit_by_its_driver(user, asked):
    job = user.submit(pool="rush", priority=0)
    return lambda: driver_of(user, job).patch(path(job), asked)


def edit_in_bulk(user, asked):
    posted = {"ids": user.submit(pool="rush", priority=0)["id"], **asked}
    return lambda: browser_of(user).post(reverse("dashboard:bulk-jobs", args=["priority"]), posted)


def edit_of_a_session(user, asked):
    session = opened(user, pool="rush", priority=0)
    return lambda: user.patch(f"sessions/{session}/", asked)


def resubmission(user, asked):
    job = user.submit(pool="rush")
    return lambda: user.post(f"{path(job)}resubmit/")


def new_layer(user, asked):
    job = user.submit(pool="rush")
    return lambda: user.post(f"{path(job)}layers/", LAYER | {"name": "more"})


def new_layer_from_its_driver(user, asked):
    job = user.submit(pool="rush")
    return lambda: driver_of(user, job).post(f"{path(job)}layers/", LAYER | {"name": "more"})


def wider_range(user, asked):
    [layer] = user.submit(pool="rush")["layers"]
    return lambda: user.patch(f"layers/{layer['id']}/", {"frames": "1-9"})


def retry_that_reopens(user, asked):
    job = ended(user, pool="rush")
    return lambda: user.post(f"{path(job)}retry-frames/", {"state": ["succeeded"]})


def render_partition(user, asked):
    job = user.submit(pool="rush")
    ledger.add_host("desk", owner=user.user)
    return lambda: user.post(f"{path(job)}render-partitions/", {"host": "desk"})


def request_of_a_session(user, asked):
    session = opened(user, pool="rush")
    return lambda: user.post(f"sessions/{session}/requests/", {"requests": [{"id": 1}]})


def job_inside_a_reservation(user, asked):
    document = JOB | {"reservation": reserved(user)}
    return lambda: user.post("jobs/", document)


def move_inside_a_reservation(user, asked):
    job, inside = user.submit(), {"reservation": reserved(user)}
    return lambda: user.patch(path(job), inside)


def session_inside_a_reservation(user, asked):
    settings = {"name": "driver", "reservation": reserved(user)}
    return lambda: user.post("sessions/", settings)


def named(*ways):
    return {way.__name__: way for way in ways}


NEW_WORK = {
    "job_file": posting("jobs/", JOB),
    "template": posting("jobs/", TEMPLATE),
    "wedge": posting("batches/", TEMPLATE | {"each": {"n": ["a", "b"]}}),
    "openjd": posting("jobs/", openjd()),
    "job_with_a_driver": posting("jobs/", {"name": "sh010", "driver": "true"}),
    "session": posting("sessions/", {"name": "driver"}),
    **named(kept_template, submit_page, resubmission_with_values),
}
RESERVATION = {"reservation": posting("reservations/", {"cores": 1})}
DRY_RUN = {"dry_run": posting("jobs/?dry_run=true", JOB)}
MOVES = named(move, move_with_a_priority, move_by_its_driver, move_on_its_page, move_in_bulk)
EDITS = named(edit, edit_by_its_driver, edit_in_bulk, edit_of_a_session)
MORE_WORK = named(
    *(resubmission, new_layer, new_layer_from_its_driver, wider_range, retry_that_reopens),
    *(render_partition, request_of_a_session),
    *(job_inside_a_reservation, move_inside_a_reservation, session_inside_a_reservation),
)


def each(ways):
    return pytest.mark.parametrize("way", ways.values(), ids=ways)


def assert_refused(request, sentence):
    before = list(Session.objects.order_by("pk").values())
    answer = request()
    assert (answer.status_code, sentence in answer.content.decode()) == (403, True), answer.content
    assert list(Session.objects.order_by("pk").values()) == before


@each(NEW_WORK | RESERVATION | DRY_RUN | MOVES | MORE_WORK)
def test_only_members_get_in(rush, artist, colleague, way):
    request = way(artist, {})
    rush(members=[colleague.user.username])
    assert_refused(request, "is not one: use default, or ask a wrangler to be added.")
    rush(members=[artist.user.username])
    assert request().status_code < 300


@each(NEW_WORK | DRY_RUN | MOVES | EDITS)
def test_nobody_asks_past_the_ceiling(rush, artist, way):
    request = way(artist, {"priority": 61})
    rush(max_priority=60)
    assert_refused(request, "allows a priority of at most 60, not 61.")
    rush(max_priority=61)
    assert request().status_code < 300


@each(NEW_WORK | RESERVATION | named(resubmission))
def test_work_that_names_no_priority_gets_the_ceiling(rush, artist, way):
    request = way(artist, {})
    rush(max_priority=30)
    assert request().status_code == 201
    assert Session.objects.latest("pk").priority == 30


@pytest.mark.parametrize("nothing", [None, ""])
def test_null_or_nothing_clears_a_pools_policy(wrangler, nothing):
    policy = {"members": ["ann"], "max_priority": 30, "budget": 5, "budget_period": "day"}
    made = wrangler.call("post", "pools/", {"name": "club", **policy}, expect=201)
    changes = dict.fromkeys(policy, nothing) | {"budget_period": None}
    pool = wrangler.call("patch", f"pools/{made['id']}/", changes, expect=200)
    assert [pool[key] for key in policy] == [[], None, None, "month"]


def test_no_other_code_opens_a_session():
    """Whatever joins this list must call `admit`, and have a way above."""
    root = Path(__file__).parents[3]
    opening = re.compile(
        r"(?<!class )(?<!def )\b(Session|Session.objects.create|open_reservation)\("
    )
    assert {
        str(file.relative_to(root))
        for package in ("farmsite", "layers", "reservations", "sessions")
        for file in (root / package).rglob("*.py")
        if opening.search(file.read_text()) and "farmsite/agent" not in str(file)
    } == {
        "layers/actions/submission.py",
        "reservations/actions.py",
        "reservations/drivers.py",  # The farm's own.
        "reservations/lifecycle.py",
        "reservations/partitions/lending.py",
        "sessions/drivers/actions.py",
    }


def test_wranglers_and_admins_are_exempt(rush, wrangler, admin):
    rush(members=["ann"], max_priority=10)
    assert wrangler.submit(pool="rush", priority=100)["priority"] == 100
    job = admin.submit(pool="rush")
    assert job["priority"] == 50
    more = LAYER | {"name": "more"}
    driver_of(admin, job).call("post", f"{path(job)}layers/", more, expect=201)


def test_a_job_that_a_wrangler_placed_stays_its_owners_to_edit(rush, artist, wrangler):
    rush(members=["ann"], max_priority=60)
    job = artist.submit()
    wrangler.call("patch", path(job), {"pool": "rush", "priority": 90}, expect=200)
    for changes in {"shot": "a"}, {"pool": "rush", "priority": 90}, {"priority": 80}:
        artist.call("patch", path(job), changes, expect=200)
    assert artist.refusal("patch", path(job), {"priority": 81}, expect=403)
    driver_of(artist, job).call("post", f"{path(job)}layers/", LAYER | {"name": "b"}, expect=201)
    assert artist.refusal("post", f"{path(job)}resubmit/", expect=403)["code"] == "not_a_member"
    rush(members=[])
    assert artist.call("post", f"{path(job)}resubmit/", expect=201)["priority"] == 60


def test_a_boost_cannot_be_made_to_last(rush, artist, wrangler):
    rush(max_priority=60)
    job = artist.submit(pool="rush")
    wrangler.submit(pool="rush", priority=90)
    assert artist.refusal("post", f"{path(job)}boost/", {"duration": "1h"}, expect=403)
    assert wrangler.call("post", f"{path(job)}boost/", {"duration": "1h"}, expect=200)
    refusal = artist.refusal("patch", path(job), {"priority": 90}, expect=403)
    assert refusal["code"] == "priority_too_high"
    assert artist.call("patch", path(job), {"shot": "a"}, expect=200)["priority"] == 91


def retry(job, by):
    ledger.command("retry-frames", job, by=by, state=["succeeded"])


@pytest.mark.parametrize("how", ["retry", "layer", "range", "gateway", "wrangler"])
def test_a_job_that_an_artist_reopens_comes_down_to_the_ceiling(rush, artist, wrangler, how):
    made = ended(artist, pool="rush", priority=90)
    job = Job.objects.get()
    rush(max_priority=60, members=[artist.user.username])
    if how == "layer":
        artist.call("post", f"{path(made)}layers/", LAYER | {"name": "more"}, expect=201)
    elif how == "range":
        artist.call("patch", f"layers/{job.layers.get().pk}/", {"frames": "1-2"}, expect=200)
    elif how == "gateway":
        retry(job, Gateway(wrangler.user, via="opencue"))
    else:
        retry(job, ledger.actor((wrangler if how == "wrangler" else artist).user.username))
    after = artist.read(path(made))
    assert (after["state"], after["priority"]) == ("active", 90 if how == "wrangler" else 60)
    assert AuditEntry.objects.filter(reason__contains="at most 60").exists() == (how != "wrangler")


def cue_job(gateway, user, priority=""):
    layer = '<layer name="one" type="Render"><cmd>true</cmd><range>1</range></layer>'
    job = f'<job name="job{Job.objects.count()}">{priority}<layers>{layer}</layers></job>'
    spec = f"<spec><show>rush</show><shot>sh010</shot><user>{user}</user>{job}</spec>"
    return launch(spec, gateway)[0]


def test_the_gateway_is_held_to_the_user_in_the_spec(rush, wrangler, artist):
    gateway = Gateway(wrangler.user, via="opencue")
    rush(members=["Ana"], max_priority=60)
    for stranger in "bob", wrangler.user.username:
        with pytest.raises(PermissionDenied, match=f"{stranger} is not one"):
            cue_job(gateway, stranger)
    with pytest.raises(PermissionDenied, match=f"{artist.user.username} is not one"):
        cue_job(Gateway(artist.user, via="opencue"), "ana")
    with pytest.raises(PermissionDenied, match="at most 60"):
        cue_job(gateway, "ana", "<priority>61</priority>")
    job = cue_job(gateway, "ana", "<priority>60</priority>")
    with pytest.raises(PermissionDenied, match="at most 60"):
        update_job(job.pk, {"priority": 61}, actor=gateway)
    ledger.run_to_end()
    rush(members=["cy"])
    with pytest.raises(PermissionDenied, match="ana is not one"):
        retry(job, gateway)
    rush(members=[wrangler.user.username], max_priority=0)
    assert cue_job(gateway, "bob").session.priority == 0


def test_lists_and_previews_offer_only_what_is_allowed(rush, artist):
    rush(members=["ann"], max_priority=30)
    listed = {pool["name"]: pool["may_submit"] for pool in artist.read_all("pools/")}
    assert listed == {"default": True, "rush": False}
    client = browser_of(artist)
    assert client.get(reverse("dashboard:submit")).context["pools"] == ["default"]
    posted = {"source": "file", "file": json.dumps(JOB | {"pool": "rush"})}
    url = reverse("dashboard:preview-job")
    assert "only from its members (ann)" in client.post(url, posted).json()["errors"]["file"]
    rush(members=[])
    assert "in pool rush at priority 30" in client.post(url, posted).json()["preview"]


def test_members_follow_their_users_and_a_pool_never_falls_open(rush, artist, colleague, admin):
    name, user = colleague.user.username, f"users/{colleague.user.pk}/"
    pool = rush(members=f"{name.upper()}, {name}, newcomer")
    assert pool["members"] == [name, "newcomer"]
    assert pool["warnings"] == ["The member newcomer is no user of this farm yet."]
    rush(members=[name])
    admin.call("patch", user, {"name": "renamed"}, expect=200)
    colleague.submit(pool="rush")
    admin.call("patch", user, {"active": False}, expect=200)
    assert rush()["warnings"] == ["The member renamed is deactivated."]
    rush(members=["gone"])
    User.objects.create(username="gone").delete()
    assert artist.refusal("post", "jobs/", JOB | {"pool": "rush"}, expect=403)


@pytest.mark.parametrize(
    "rules",
    [
        {"members": ["a b"]},
        {"members": [""]},
        {"members": ","},
        {"members": {"a": 1}},
        {"members": [f"u{n}" for n in range(1001)]},
        {"max_priority": 101},
        {"max_priority": -1},
    ],
    ids=lambda rules: str(rules)[:24],
)
def test_bad_rules_are_refused(wrangler, artist, rules):
    pool = f"pools/{Pool.objects.get().pk}/"
    assert wrangler.refusal("patch", pool, rules)["attr"].startswith(*rules)
    assert artist.refusal("patch", pool, {"members": []}, expect=403)
