import json
import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from rest_framework.exceptions import NotFound, PermissionDenied

from farmsite.dashboard.usage_chart import usage_chart
from farmsite.wrangling.attention import concerns
from farmsite.wrangling.attention.failures import signature
from farmsite.wrangling.attention.fixes import apply_fix
from farmsite.wrangling.attention.ranking import ranked_concerns
from layers.commands.queue import run_commands
from layers.models import Acknowledgement, Job
from sessions.access.models import AuditEntry
from sessions.common.errors import Conflict
from sessions.events import record_event
from sessions.hosts.losses import give_up_host
from sessions.models import Grant, Host, Limit, Presence, Service, Session, UsageSample
from sessions.services import beat
from sessions.usage.samples import sample_usage
from tests.support import ledger
from tests.support.ledger import GB, actor, add_host, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def services():
    beat(Service.Kind.SCHEDULER)
    beat(Service.Kind.COMMANDS)
    Service.objects.update(seen_at=timezone.now() + timedelta(hours=1))


def listed(kind=None):
    ranked = ranked_concerns(concerns.FarmReadings())
    return [one for one in ranked if not one.acknowledgement and kind in (None, one.kind)]


def titles(kind=None):
    return [concern.title for concern in listed(kind)]


def fix(concern, verb):
    message = apply_fix(concern.key, verb, actor=actor())
    for job_id in Job.objects.values_list("pk", flat=True):
        run_commands(job_id)
    return message


def fail(line, frames="1-3", **settings):
    job = submit({"frames": frames}, **{"max_retries": 0} | settings)
    cycle()
    finish(live_grants(job), "failed", error_line=line)
    return job


def age(grant, **how_long):
    ledger.report(grant, "started")
    cycle()
    Grant.objects.filter(pk=grant.pk).update(started_at=timezone.now() - timedelta(**how_long))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("12:01:07 cannot open /a/b.0012.tx", "9:15:59  cannot open /c/d.tx", True),
        (r"cannot open C:\shots\a.tx", "cannot open '/mnt/b.tx'", True),
        ("crash at 0x7ffe12ab in sh010", "crash at 0xdeadbe01 in sh20", True),
        ("cannot open /a/b.tx", "cannot write /a/b.tx", False),
        ("bad face", "bad feed", False),
    ],
)
def test_lines_group_whatever_their_numbers_and_paths(one, other, same):
    assert (signature(one) == signature(other)) is same


def test_a_healthy_farm_needs_nothing(admin_client):
    add_host()
    submit({"frames": "1-20"})
    cycle()
    finish(live_grants())
    assert "Nothing needs attention" in admin_client.get("/").text


def test_a_fix_reaches_its_group_and_no_other():
    add_host()
    first, second = fail("no /a/1.tx"), fail("no /b/2.tx", "1-2")
    other = fail("Segmentation fault", "1")
    assert titles() == ["5 frames failed", "1 frame failed"]
    textures, crash = listed()
    assert fix(textures, "eat") == "Eating 5 frames of 2 jobs."
    assert [ledger.state_of(job) for job in (first, second, other)] == [
        "succeeded",
        "succeeded",
        "failed",
    ]
    with pytest.raises(NotFound, match="cleared already"):
        fix(textures, "retry")
    with pytest.raises(Conflict):
        fix(crash, "quarantine")
    with pytest.raises(PermissionDenied):
        apply_fix(crash.key, "retry", actor=actor("ann", "artist"))


def press(client, page, name):
    """Send what the button of that name sends."""
    button = re.search(rf"""-{name}" [^>]*?hx-post="(.*?)"(?: hx-vals='(.*?)')?""", page)
    answer = client.post(button[1], json.loads(button[2] or "{}")).text
    for job_id in Job.objects.values_list("pk", flat=True):
        run_commands(job_id)
    return answer


@pytest.mark.parametrize("verb", ["retry", "eat"])
def test_a_fix_covers_just_the_frames_that_its_button_counted(admin_client, verb):
    add_host()
    submit({"frames": "1-10", "chunk": 5}, max_retries=0)
    cycle()
    finish(live_grants(), "failed", error_line="boom")
    page = admin_client.get("/").text
    assert f"{verb.title()} 10<" in page
    later = fail("boom")
    assert "10 frames of 1 job" in press(admin_client, page, verb)
    cycle()
    finish(live_grants(), "failed", error_line="boom")
    assert "0 frames" in press(admin_client, page, verb)
    assert ledger.state_of(later) == "failed"


def test_a_pause_and_an_acknowledgement_cover_just_what_was_shown(admin_client):
    add_host()
    first = fail("boom", max_retries=2)
    page = admin_client.get("/").text
    fail("boom", max_retries=2)
    press(admin_client, page, "pause")
    assert [session.pk for session in Session.objects.filter(paused=True)] == [first.pk]
    press(admin_client, page, "acknowledge")
    assert listed()[0].got_worse


def test_a_raise_is_to_the_size_that_was_shown(admin_client):
    add_host(memory=GB)
    job = submit({"min_memory": "1G"}, max_retries=0)
    cycle()
    finish(live_grants(), "out_of_memory", peak_memory=2 * GB)
    Host.objects.update(memory=2 * GB)
    page = admin_client.get("/").text
    assert "Raise to 2 GB and retry 1" in page
    Host.objects.update(memory=8 * GB)
    assert "Nothing was done" in press(admin_client, page, "raise")
    assert "asks for 3 GB" in press(admin_client, admin_client.get("/").text, "raise")
    assert ledger.state_of(job) == "active"


def test_a_long_list_says_that_it_is_cut_short(monkeypatch):
    monkeypatch.setattr(concerns, "MOST_FAILURES_OF_A_LAYER", 2)
    add_host()
    fail("boom", "1-5")
    assert titles() == ["At least 2 frames failed"]


def test_one_cause_is_one_entry_truly_named():
    add_host("oak"), add_host("Elm.studio.example")
    submit({"frames": "1-10"}, max_retries=0)
    cycle()
    endings = [
        *[(1, "Exited with 1.", "no mount on {}.")] * 2,
        (1, "Exited with 1.", "stopped"),
        *[(3, "Exited with 3.", "stopped")] * 3,
        *[(-11, "Died of signal 11.", "reading hair"), (139, "Exited with 139.", "tile done")] * 2,
    ]
    for grant, (code, diagnostic, line) in zip(live_grants(), endings, strict=True):
        result = {"exit_code": code, "diagnostic": diagnostic}
        ledger.report(grant, cause="failed", error_line=line.format(grant.host), **result)
    cycle()
    assert [(one.title, one.facts["hosts"]) for one in listed("failures")] == [
        ("2 frames failed", 2),
        ("1 frame failed", 1),
        ("3 frames failed", 2),
        ("4 frames crashed with a segmentation fault", 2),
    ]


def test_frames_show_while_they_are_tried_again_and_their_jobs_can_be_paused():
    add_host()
    job = fail("boom", max_retries=2)
    [group] = listed()
    assert (group.facts["retrying"], group.facts["dead"]) == (3, [])
    fix(group, "pause")
    assert Session.objects.get(pk=job.pk).paused
    finish(live_grants())
    assert listed() == []


def test_an_acknowledged_entry_stays_away_until_it_gets_worse():
    add_host()
    fail("boom")
    fix(listed()[0], "acknowledge")
    assert listed() == []
    assert AuditEntry.objects.get(action="acknowledge").target_name == "3 frames failed"
    fail("boom", "1")
    [group] = listed()
    assert group.got_worse

    fix(group, "acknowledge")
    fix(group, "reopen")
    assert titles() == ["4 frames failed"]


def test_an_acknowledgement_does_not_cover_a_later_episode():
    add_host()
    fail("boom")
    [group] = listed()
    fix(group, "acknowledge")
    fix(group, "eat")
    fail("boom", "1")
    assert Acknowledgement.objects.exists()
    assert titles() == ["1 frame failed"]


def test_not_stuck_lasts_until_the_run_time_doubles():
    add_host()
    submit({"frames": "1-5"})
    cycle()
    slow, usual, *quick = live_grants()
    finish(quick, run_time=1200)
    age(slow, hours=4)
    age(usual, minutes=30)
    [stuck] = listed()
    assert (stuck.facts["grant"], stuck.facts["median"]) == (slow, 1200)
    fix(stuck, "acknowledge")
    age(slow, hours=7)
    assert listed() == []
    age(slow, hours=9)
    assert len(listed()) == 1


def test_a_silent_frame_is_shown_and_moved(admin_client):
    add_host("one"), add_host("two")
    job = submit()
    cycle()
    [grant] = live_grants()
    age(grant, hours=1)
    assert listed() == []
    process = {"uuid": str(grant.uuid), "log_age": 2400, "last_line": "<b>tile 3", "cores": 0}
    process |= {"memory": GB, "tree": ["sh", "kick"]}
    Presence.objects.filter(host=grant.host).update(processes=[process])
    text = admin_client.get("/").text
    assert all(part in text for part in ("is silent", "40m", "&lt;b&gt;tile 3", "sh → kick"))
    fix(listed()[0], "elsewhere")
    finish([grant], "killed")
    assert live_grants(job)[0].host != grant.host


def test_work_that_waits_for_a_person(admin_client):
    add_host(cores=2)
    Limit.objects.create(name="nuke", maximum=1)
    submit({"tags": ["gpu"]}, name="tagged")
    submit({"min_memory": "1T"}, name="paused", paused=True)
    submit({"frames": "1-4", "limits": ["nuke"]}, name="licensed")
    late = submit({"frames": "1-9"}, name="queued")
    Session.objects.filter(pk=late.pk).update(deadline=timezone.now() - timedelta(minutes=1))
    cycle()
    assert titles() == [
        "queued is overdue",
        "render of tagged can never run",
        "The limit nuke is full, with 3 frames waiting",
    ]
    assert "edit=tags" in admin_client.get("/").text


def test_a_job_too_slow_for_its_due_time():
    add_host(cores=4)
    job = submit({"frames": "1-100"})
    cycle()
    finish(live_grants(), run_time=3600)
    Session.objects.update(deadline=timezone.now() + timedelta(hours=2))
    assert titles() == [f"{job} will miss its due time"]
    Session.objects.update(deadline=timezone.now() + timedelta(days=30))
    assert titles() == []


def test_a_job_that_waits_for_a_killed_one(admin_client):
    first = submit(name="sim", paused=True)
    submit({"depends": [{"job": first.pk}]}, name="comp")
    ledger.command("kill", first)
    assert titles() == ["comp can never finish"]
    assert "was killed" in admin_client.get("/").text


def test_only_silent_hosts_are_given_up_and_the_entry_says_when_their_frames_go(admin_client):
    host = add_host()
    submit()
    cycle()
    with pytest.raises(Conflict, match="is answering"):
        give_up_host(host.pk, actor=actor())
    Presence.objects.update(connection=None)
    page = admin_client.get("/").text
    assert "3m 45s after its last heartbeat" in page
    assert "as soon as they must have paused" in press(admin_client, page, "requeue")
    assert "Requeue now" not in admin_client.get("/").text


def test_hosts_that_stopped_answering_link_to_a_list_of_them(admin_client):
    for name in ("killed", "frozen", "well"):
        add_host(name)
    Presence.objects.exclude(host__name="well").update(seen_at=F("seen_at") - timedelta(minutes=3))
    Presence.objects.filter(host__name="killed").update(connection=None)
    link = re.search(r'href="(.*?)" data-row-link>2 hosts stopped', admin_client.get("/").text)[1]
    assert re.findall(r"data-row-link>(.*?)<", admin_client.get(link).text) == ["frozen", "killed"]


def test_hosts_lost_at_different_times_are_different_incidents():
    for name in "abc":
        add_host(name, rack="r1")
    add_host("retired", locked=True)
    Presence.objects.update(connection=None)
    Presence.objects.filter(host__name="c").update(seen_at=F("seen_at") - timedelta(hours=1))
    assert titles() == ["c in rack r1 stopped answering", "2 hosts in rack r1 stopped answering"]


def test_what_the_farm_noticed_is_listed(admin_client):
    host = add_host()
    job = submit()
    cycle()
    [grant] = live_grants()
    finish([grant])
    job.layers.get().frames.update(overlapped=True)
    for kind in ("overlap", "vanished", "report_set_aside"):
        record_event(kind, "why", session_id=job.pk, grant_id=grant.pk)
    Presence.objects.filter(host=host).update(trouble="The disk is full.")
    Service.objects.filter(kind="scheduler").update(seen_at=timezone.now() - timedelta(minutes=1))
    assert len(titles()) == 5
    assert titles()[0].startswith("No scheduler")
    text = admin_client.get("/").text
    assert all(title in text for title in titles())
    overlap = next(concern for concern in listed() if concern.subject == "overlap")
    assert fix(overlap, "retry") == "Rendering 1 frame of 1 job again."
    assert ledger.state_of(job) == "active"


def test_use_is_sampled_by_pool_and_drawn():
    add_host(cores=8)
    submit({"frames": "1-2"})
    cycle()
    UsageSample.objects.create(at=timezone.now() - timedelta(days=3), millicores=1, pools={})
    sample_usage()
    sample = UsageSample.objects.get()
    assert (sample.millicores, sample.pools) == (8000, {"default": 2000})
    assert usage_chart().bands == [("default", "M143 100.0v-25.0h1v25.0z", 2000)]


def test_an_artist_sees_the_list_without_its_buttons(client):
    add_host()
    fail("boom")
    client.force_login(actor("ann", "artist").user)
    text = client.get("/?show=x&page=%00").text
    assert "3 frames failed" in text
    assert "hx-post" not in text


def test_queries_do_not_grow_with_the_trouble(admin_client, django_assert_max_num_queries):
    add_host(cores=64)
    for letter in "ghijklmnopqr":
        fail(f"error {letter}")
        submit({"tags": [letter]})
        add_host(f"bad-{letter}", quarantine_reason="Bad memory")
    with django_assert_max_num_queries(32):
        assert admin_client.get("/").text.count("data-entry") == 30


def test_an_acknowledgement_covers_neither_a_new_due_time_nor_other_hosts():
    add_host("a"), add_host("b")
    submit(paused=True)
    for name, minutes in (("a", 2), ("b", 1)):
        Session.objects.update(deadline=timezone.now() - timedelta(minutes=minutes))
        Presence.objects.update(trouble="")
        Presence.objects.filter(host__name=name).update(trouble="The disk is full.")
        assert titles() == ["job is overdue", f"{name} takes no new work"]
        for concern in listed():
            fix(concern, "acknowledge")
