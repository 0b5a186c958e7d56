"""Shells, capabilities and the placement keys, from each way in to the grant."""

import pytest
from rest_framework.exceptions import ValidationError
from rest_framework.test import APIClient

from farmsite.opencue.calls import Caller
from farmsite.opencue.launching import launch
from layers.forecaster.shared import forecast_of
from layers.jobfile.document import DocumentError, load_document
from layers.jobfile.host_needs import NEEDED_WHEN
from layers.models import Layer
from sessions.access.tokens import issue_token
from sessions.agents.link import Link
from sessions.agents.orders import prepare_orders
from sessions.common.values.fields import TagsField
from sessions.models import Pool, Report
from tests.support import ledger

pytestmark = pytest.mark.django_db


@pytest.fixture
def hosts():
    Pool.objects.get_or_create(name="default")
    ledger.add_host("tux", 2, platform="linux", tags=["linux"])
    ledger.add_host("win", 4, platform="windows", tags=["windows"])
    yield
    ledger.assert_consistent()


@pytest.fixture
def on_windows():
    client = APIClient(headers={"Shell": "cmd"})
    client.force_authenticate(ledger.actor().user)
    return lambda method, path, **body: getattr(client, method)(f"/api/v1/{path}", body, "json")


def where(target=None):
    ledger.cycle()
    return sorted(grant.host.name for grant in ledger.live_grants(target))


@pytest.mark.parametrize(
    ("job", "layer", "names"),
    [
        ({}, {"command": "ls"}, ["tux"] * 2),
        ({"shell": "cmd"}, {"command": "echo %FARM_FRAME%"}, ["win"] * 4),
        ({"shell": "cmd"}, {"command": "ls", "shell": "sh"}, ["tux"] * 2),
        ({}, {"shell": "cmd", "max_per_host": 1}, ["tux", "win"]),
        ({}, {"tags": "!Windows"}, ["tux"] * 2),
        ({}, {"tags": "!tux", "max_per_host": 3}, ["win"] * 3),
        ({}, {"min_cores": "all"}, ["tux", "win"]),
    ],
)
def test_where_frames_land(hosts, job, layer, names):
    ledger.submit({"frames": "1-9", **layer}, **job)
    assert where() == names
    assert where() == names  # The second cycle counts what the first one booked.


def test_text_from_windows_is_for_cmd_and_an_edit_keeps_a_layers_shell(hosts, on_windows):
    layers = [{"name": "text", "command": "dir"}, {"name": "list", "command": ["true"]}]
    job = on_windows("post", "jobs/", name="j", paused=True, layers=layers).json()["id"]
    added = on_windows("post", f"jobs/{job}/layers/", name="added", command="dir").json()
    text, listed, _ = Layer.objects.order_by("pk")
    assert (text.shell, listed.shell, added["shell"]) == ("cmd", None, "cmd")
    assert ledger.change(text, command="dir /b").shell == "cmd"
    assert on_windows("patch", f"layers/{listed.pk}/", command="dir").json()["shell"] == "cmd"
    ledger.change(text, shell="sh")
    on_windows("post", f"jobs/{job}/resume/")
    assert (where(text), where(listed)) == (["tux"], ["win"])


def test_each_jobs_driver_gets_a_slice_on_its_own_platform(hosts):
    jobs = [ledger.submit(driver="go", layers=[], shell=shell) for shell in ("sh", "cmd")]
    for _ in range(4):
        ledger.cycle(sweep=True)
        for grant in ledger.live_grants():
            if grant.state == "adding" and grant.session.kind == "reservation":
                ledger.report(grant, kind="held")
    assert [where(job) for job in jobs] == [["tux"], ["win"]]


def test_a_jobs_driver_that_runs_on_windows_still_writes_for_its_jobs_shell(hosts):
    job = ledger.submit(driver=["go"], layers=[])
    token = issue_token(job.session.user, name="driver", job_id=job.pk)
    driver = APIClient(headers={"Shell": "cmd", "Authorization": f"Bearer {token}"})
    reply = driver.post(f"/api/v1/jobs/{job.pk}/layers/", {"name": "a", "command": "ls"}, "json")
    assert reply.json()["shell"] == "sh"


@pytest.mark.parametrize(
    ("layer", "width", "millicores"),
    [
        ({"min_cores": "all"}, 2, 3000),
        ({"max_per_host": 3}, 5, 1000),
        ({"command": "ls"}, 2, 1000),
        ({"tags": "!linux"}, 4, 1000),
    ],
)
def test_forecasts_know_how_many_frames_run_at_once(hosts, layer, width, millicores):
    job = ledger.submit({"frames": "1-9", **layer})
    job.layers.update(timed=9, run_seconds=9 * 60, run_seconds_squared=9 * 60**2)
    assert max(cores for _, cores in forecast_of(job).cores) == width * millicores / 1000


def test_an_opencue_job_for_windows_runs_in_cmd(hosts):
    [job] = launch(
        '<spec><show>demo</show><shot>sh010</shot><user>ada</user><job name="job"><os>Windows</os>'
        '<layers><layer name="render"><cmd>echo #IFRAME#</cmd><range>7</range>'
        "<tags>general | !desk</tags></layer></layers></job></spec>",
        Caller(ledger.actor().user, via="opencue"),
    )
    assert job.layers.get().demand.tags == ["!desk", "Windows"]
    assert where() == ["win"]
    host = ledger.live_grants()[0].host
    link = Link(host.pk, host.name, print, print, heard=True)
    prepare_orders([link])
    assert link.unsent["launch"][0]["command"] == "echo 7"


def test_a_driver_session_launches_text_only_in_its_own_shell(hosts, on_windows):
    session = on_windows("post", "sessions/", name="s").json()["id"]
    requests = [{"id": 1}, {"id": 2, "shell": "any", "tags": ["linux"]}]
    on_windows("post", f"sessions/{session}/requests/", requests=requests)
    assert where() == ["tux", "win"]
    replies = {
        grant.host.name: on_windows("post", f"grants/{grant.pk}/launch/", command="dir")
        for grant in ledger.live_grants()
    }
    assert (replies["tux"].status_code, replies["win"].status_code) == (409, 200)


def test_an_old_agent_is_never_given_what_it_cannot_run(monkeypatch, wrangler):
    monkeypatch.setitem(NEEDED_WHEN, "magic", lambda job, layer: job["show"] == "new")
    ledger.add_host("old")
    job = ledger.submit()
    wrangler.call("patch", f"jobs/{job.pk}/", {"show": "new"}, expect=200)
    assert where() == []
    assert "too old for magic: upgrade it" in wrangler.read(f"jobs/{job.pk}/why/")["summary"]
    new = ledger.add_host("new", capabilities=["magic"])
    assert where() == ["new"]
    downgraded = Link(new.pk, new.name, print, print, heard=True)
    prepare_orders([downgraded])
    assert downgraded.unsent == {}
    assert Report.objects.get().result["cause"] == "host_lost"


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        ({"command": "ls", "tags": "windows"}, "runs text in cmd, and this command is written for"),
        ({"tags": "!linux, !win"}, "is ruled out by the tag !linux"),
        ({"min_cores": "all"}, "needs 2 cores, and the job may use only 1 core"),
    ],
)
def test_the_submission_and_why_both_explain_a_refusal(hosts, wrangler, layer, words):
    body = {"name": "j", "max_cores": 1, "layers": [ledger.layer_document(**layer)]}
    job = wrangler.call("post", "jobs/", body, expect=201)
    why = wrangler.read(f"jobs/{job['id']}/why/")
    assert words in job["warnings"][0]
    assert words in why["summary"]
    assert not why["can_run"]


def test_all_reads_back_and_changes_both_ways(hosts, wrangler):
    layer = ledger.submit({"min_cores": 3}).layers.get()
    path = f"layers/{layer.pk}/"
    assert wrangler.call("patch", path, {"min_cores": "ALL"}, expect=200)["min_cores"] == "all"
    wrangler.refusal("patch", path, {"max_cores": 2}, expect=400)
    assert where() == ["tux"]
    assert wrangler.call("patch", path, {"min_cores": 2}, expect=200)["min_cores"] == 2


@pytest.mark.parametrize(
    "typed",
    ["[a, !b]", "[a,!b]", "[a, '!b']", "a, !b", "\n  - a\n  - !b", "[a, ! b]", r"a,\!b"],
)
def test_an_exclusion_is_read_as_people_type_it(typed):
    document = load_document(f"command: test ! -f x\ntags: {typed}".encode())
    assert TagsField().run_validation(document["tags"]) == ["a", "!b"]
    assert document["command"] == "test ! -f x"


def test_a_bang_elsewhere_is_still_refused():
    assert load_document(b"tags: !b") == {"tags": "!b"}
    with pytest.raises(DocumentError, match="quote text that starts with !go"):
        load_document(b"command: !go now")
    for typed in ("!", "!!a", "!a|b", "a|!b", "!a !b"):
        with pytest.raises(ValidationError, match="excludes one tag"):
            TagsField().run_validation(typed)
