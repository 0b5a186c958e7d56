"""Attention, handover, rush and the one-step cures, as a script reaches them."""

import csv

import pytest
from django.template.loader import get_template
from django.test import Client
from django.utils.html import escape

from farmsite.wrangling.attention.ranking import FINDERS
from layers.commands.queue import run_commands
from layers.models import Frame
from sessions.access.models import AuditEntry
from sessions.models import Grant
from tests.farmsite.wrangling.attention.test_concerns import fail, services  # noqa: F401
from tests.support import ledger
from tests.support.ledger import GB, add_host, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db


def test_the_entries_are_the_pages(wrangler, admin_client):
    add_host()
    fail("no /a/<1>.tx")
    job = submit({"tags": ["gpu"]}, name="<tagged>")
    host = add_host("bad", quarantine_reason="Hot")
    entries, page = wrangler.read_all("attention/", page_size=2), admin_client.get("/").text
    assert [entry["kind"] for entry in entries] == ["failures", "never", "quarantined"]
    for entry in entries:
        assert f">{escape(entry['summary'])}<" in page
        for fix in entry["fixes"]:
            assert f'id="{entry["key"]}-{fix["name"]}"' in page and f">{fix['label']}<" in page
    first, never, quarantined = entries
    assert (first["detail"], never["jobs"]) == ("no /a/<1>.tx", [job.pk])
    assert (quarantined["detail"], quarantined["hosts"]) == ("Hot", [host.pk])
    assert [fix["name"] for fix in first["fixes"]] == ["retry", "eat"]
    assert wrangler.read(f"attention/{first['key']}/") == first
    assert wrangler.read_all("attention/", kind=["never", "lost"]) == entries[1:2]
    assert wrangler.read_all("attention/", severity="notice") == entries[2:]
    for wrong in {"kinds": "never"}, {"kind": "nevre"}, {"acknowledged": "maybe"}:
        assert wrangler.refusal("get", "attention/", wrong)["attr"].startswith(*wrong)


@pytest.mark.parametrize("kind", FINDERS)
def test_each_kind_has_a_template_and_is_documented(kind, pytestconfig):
    assert kind.isalpha() and get_template(f"dashboard/attention/kinds/{kind}.html")
    manual = (pytestconfig.rootpath / "docs/pipeline/api.md").read_text()
    assert f"| `{kind}` |" in manual.partition("## Attention")[2].partition("\n## ")[0]


def test_a_fix_does_just_what_was_counted(wrangler):
    add_host()
    first = fail("boom")
    [entry] = wrangler.read_all("attention/")
    later, path = fail("boom", "1-2"), f"attention/{entry['key']}/fix/"
    eat = {"name": "eat", "counted": entry["fixes"][1]["counted"], "reason": "Cut"}
    assert wrangler.call("post", path, eat, expect=200) == {"message": "Eating 3 frames of 1 job."}
    run_commands(first.pk)
    assert [ledger.state_of(job) for job in (first, later)] == ["succeeded", "failed"]
    assert AuditEntry.objects.filter(action="eat-frames", via="api", reason="Cut").count() == 1

    assert wrangler.refusal("post", path, {"name": "drain"}, expect=409)["code"] == "not_a_fix"
    assert "2 frames" in wrangler.call("post", path, {"name": "retry"}, expect=200)["message"]
    run_commands(later.pk)
    assert wrangler.refusal("post", path, {"name": "retry"}, expect=404)["code"] == "cleared"


def test_an_acknowledgement_covers_the_level_that_was_seen(wrangler):
    add_host()
    fail("boom")
    [entry] = wrangler.read_all("attention/")
    path = f"attention/{entry['key']}/"
    fail("boom")
    wrangler.call("post", f"{path}acknowledge/", {"level": entry["level"]}, expect=200)
    assert wrangler.read(path)["got_worse"]
    wrangler.call("post", f"{path}acknowledge/", expect=200)
    [entry] = wrangler.read_all("attention/")
    assert (entry["acknowledged"], entry["acknowledged_by"]) == (True, wrangler.user.username)
    assert wrangler.read_all("attention/", acknowledged=False) == []
    wrangler.call("post", f"{path}reopen/", expect=200)
    assert not wrangler.read(path)["acknowledged"]


def test_the_handover_in_each_format(artist):
    add_host(), add_host("out", locked=True)
    failed, killed = fail("boom", name="failed"), submit(name="killed", paused=True)
    ledger.command("kill", killed)
    ledger.command("eat-frames", failed, range="2-3")
    report = artist.read("handover/", since="1h")
    assert report["counts"] == {"finished": 0, "failed": 1, "killed": 1, "active": 0, "late": 0}
    assert [job["counts"]["dead"] for job in report["failed"]["results"]] == [1]
    assert [job["id"] for job in report["killed"]["results"]] == [killed.pk]
    assert [(row["job"], row["range"]) for row in report["eaten"]["results"]] == [
        (failed.pk, "2-3")
    ]
    assert [host["status"] for host in report["hosts_out"]["results"]] == ["locked"]
    done = [entry["action"] for entry in report["actions"]["results"]]
    assert done[:2] == ["eat-frames", "kill"] and report["actions"]["total"] == len(done), done

    [use] = report["usage"]["results"]
    for path in "handover/?format=csv", "/handover/usage.csv":
        answer = artist.get(path, HTTP_ACCEPT="text/csv")
        [row] = csv.DictReader(answer.content.decode("utf-8-sig").splitlines())
        assert (row["pool"], row["user"]) == (use["pool"], use["user"])
        assert Client().get(answer.wsgi_request.get_full_path()).status_code == 401
    text = artist.get("handover/?format=text", headers={"Time-Zone": "Asia/Tokyo"}).text
    assert "FAILED (1)" in text and "JST" in text
    for wrong in {"since": "1000d"}, {"since": "soon"}, {"format": "pdf"}, {"sinse": "1h"}:
        assert [artist.refusal("get", "handover/", wrong)["attr"]] == [*wrong]


def test_a_boost_preempts_just_what_its_preview_named(wrangler):
    add_host(cores=4)
    loser = submit({"frames": "1-8", "chunk": 2}, name="loser")
    cycle()
    path = f"jobs/{submit({'frames': '1-2'}).pk}/boost/"
    preview = wrangler.read(path)
    assert [(loss["job"], loss["frames"], loss["cores"]) for loss in preview["losses"]] == [
        (loser.pk, 4, 2)
    ]
    assert not Grant.objects.filter(state="removing").exists()
    body = {"duration": "1h", "preempt": preview["preempt"]}
    assert wrangler.call("post", path, body, expect=200)["priority"] == preview["priority"]
    stopping = Grant.objects.filter(state="removing").values_list("pk", flat=True)
    assert sorted(stopping) == sorted(preview["preempt"])


def test_a_frame_is_retried_elsewhere(wrangler):
    add_host("one"), add_host("two")
    job = submit()
    cycle()
    [grant] = live_grants()
    answer = wrangler.call("post", f"frames/{grant.unit}/retry-elsewhere/", expect=200)
    assert answer == {"avoided_host": grant.host.name}
    run_commands(job.pk)
    finish([grant], "killed")
    assert live_grants(job)[0].host != grant.host


def test_memory_is_raised_and_its_victims_retried(wrangler):
    add_host(memory=GB)
    job = submit({"min_memory": "1G"}, max_retries=0)
    cycle()
    finish(live_grants(), "out_of_memory", peak_memory=2 * GB)
    path = f"layers/{job.layers.get().pk}/raise-memory/"
    answer = wrangler.call("post", path, {"min_memory": "3G"}, expect=200)
    assert answer == {"min_memory": 3 * GB, "retried": 1}
    run_commands(job.pk)
    assert ledger.state_of(job) == "active"


def test_chosen_frames_stop_waiting(artist):
    job = artist.submit({}, {"name": "comp", "frames": "1-3", "depends": [{"layer": "render"}]})
    frame = Frame.objects.get(layer__name="comp", number=2)
    body = {"ids": [frame.pk], "reason": "Preview"}
    counts = artist.call("post", f"jobs/{job['id']}/unblock-frames/", body, expect=200)["counts"]
    assert (counts["waiting"], counts["depend"]) == (2, 2)
    assert AuditEntry.objects.get(action="mark-waiting").reason == "Preview"
