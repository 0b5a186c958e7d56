from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from farmsite.wrangling.attention.concerns import FarmReadings
from farmsite.wrangling.attention.fixes import apply_fix
from farmsite.wrangling.attention.ranking import ranked_concerns
from layers.commands.queue import run_commands
from layers.models import Frame, Suspicion
from layers.why.jobs import why_job
from sessions.hosts.actions import lock_host, quarantine_host, unlock_host
from sessions.models import Event, Grant, Host
from tests.support.ledger import (
    GB,
    actor,
    add_host,
    command,
    cycle,
    finish,
    live_grants,
    report,
    state_of,
    submit,
)

pytestmark = pytest.mark.usefixtures("checked")


def run(fails):
    """To the end, with `fails(grant)` deciding each attempt."""
    cycle(sweep=True)
    while grants := live_grants():
        for grant in grants:
            report(grant, cause="failed" if fails(grant) else "succeeded")
        cycle()
        cycle(sweep=True)


def on(host):
    return lambda grant: grant.host_id == host.pk


def quarantined():
    return list(Host.objects.exclude(quarantine_reason="").values_list("name", flat=True))


def test_a_retry_goes_to_another_host_if_one_has_room():
    bad, _ = add_host("bad"), add_host("good")
    submit()
    run(on(bad))
    assert [grant.host.name for grant in Grant.objects.order_by("pk")] == ["bad", "good"]


def burn(bad, **result):
    """Fail all that the host is given, while everything else keeps running."""
    cycle(sweep=True)
    while grants := list(filter(on(bad), live_grants())):
        finish(grants, "failed", **result)
        cycle(sweep=True)


def run_for(grants, **how_long):
    for grant in grants:
        report(grant, "started")
    cycle()
    started_at = timezone.now() - timedelta(**how_long)
    Grant.objects.filter(pk__in=[grant.pk for grant in grants]).update(started_at=started_at)
    cycle(sweep=True)


def entries(*kinds):
    concerns = ranked_concerns(FarmReadings())
    return [one for one in concerns if one.kind in kinds and not one.acknowledgement]


def job_events(job):
    kinds = Event.objects.filter(session=job.pk).order_by("pk").values_list("kind", flat=True)
    return [kind for kind in kinds if kind in ("job_failed", "job_reopened", "job_succeeded")]


@pytest.fixture
def bad_and_busy():
    """Two hosts of one core. Another job's frame is running on the second."""
    bad, good = add_host("bad", cores=1), add_host("good", cores=1)
    submit({"tags": ["good"]})
    cycle()
    return bad, good


def test_a_retry_waits_for_a_busy_host_and_why_says_so(bad_and_busy):
    bad, good = bad_and_busy
    job = submit()
    burn(bad)
    assert Grant.objects.filter(host=bad).count() == 1
    why = why_job(job)
    assert why.can_run and "the retry waits for another host" in why.summary
    assert {reason.code for reason in why.reasons} == {"queued", "failed_here", "full"}
    finish(live_grants())
    assert [grant.host for grant in live_grants(job)] == [good]


def test_a_waiting_retry_holds_back_no_other_frame(bad_and_busy):
    flaky, _ = bad_and_busy
    job = submit({"frames": "1-3"})
    cycle()
    finish(live_grants(job), "failed")
    finish(live_grants(job))
    finish(live_grants(job))
    frames = job.layers.get().frames.order_by("number")
    assert [frame.state for frame in frames] == ["waiting", "succeeded", "succeeded"]
    assert not any(map(on(flaky), live_grants()))


@pytest.mark.parametrize("change", [{"locked": True}, {"state": "down"}, {"memory": 1}])
def test_a_retry_runs_in_the_same_place_when_no_other_host_could_run_it(change):
    add_host("bad"), add_host("other", locked=True)
    job = submit()
    cycle()
    Host.objects.filter(name="other").update(**{"locked": False} | change)
    run_on = []
    while grants := live_grants():
        run_on += [grant.host.name for grant in grants]
        finish(grants, "failed")
    assert (run_on, state_of(job)) == (["bad"] * 3, "failed")


@pytest.mark.parametrize("auto_eat", [False, True])
@pytest.mark.parametrize("max_retries", [0, 2])
def test_one_bad_host_costs_no_frame_and_the_job_ends_once(auto_eat, max_retries):
    bad, _ = add_host("bad", cores=2), add_host("good", cores=1)
    job = submit({"frames": "1-8"}, auto_eat=auto_eat, max_retries=max_retries)
    burn(bad)
    run(on(bad))
    assert set(Frame.objects.values_list("state", flat=True)) == {"succeeded"}
    assert job_events(job) == ["job_succeeded"]
    assert Grant.objects.filter(host=bad).count() == 4
    assert "bad fails frames" in Event.objects.get(kind="host_avoided").message
    assert quarantined() == []


def test_retries_are_given_back_before_the_last_success_can_end_the_job():
    bad, _ = add_host("bad", cores=3), add_host("good", cores=1)
    job = submit({"frames": "1-4"}, max_retries=0)
    burn(bad)
    run(on(bad))
    assert job_events(job) == ["job_succeeded"]


def test_a_frame_that_two_hosts_fail_is_eaten():
    add_host("a"), add_host("b")
    job = submit(auto_eat=True, max_retries=0)
    run(lambda grant: True)
    assert (state_of(job), Frame.objects.get().state) == ("succeeded", "eaten")
    assert sorted(grant.host.name for grant in Grant.objects.all()) == ["a", "b"]


@pytest.mark.parametrize("max_retries", [0, 2])
def test_a_host_that_alone_fails_at_once_is_named_while_good_frames_still_run(max_retries):
    bad, _ = add_host("bad", cores=2), add_host("good", cores=2)
    job = submit({"frames": "1-40"}, max_retries=max_retries)
    burn(bad)
    assert Grant.objects.filter(host=bad).count() == 4
    assert "resting" in {reason.code for reason in why_job(job).reasons}
    assert entries("failing") == []
    run_for(live_grants(), seconds=10)
    assert [one.title for one in entries("failing")] == ["bad fails frames that other hosts render"]
    assert not Frame.objects.filter(state="dead").exists()
    assert "for failing its frames" in " ".join(one.message for one in why_job(job).reasons)


def test_a_rest_without_evidence_ends_by_itself(bad_and_busy):
    bad, _ = bad_and_busy
    job = submit({"frames": "1-9"})
    burn(bad)
    assert (Grant.objects.filter(host=bad).count(), live_grants(job)) == (3, [])
    Suspicion.objects.update(failed_at=F("failed_at") - timedelta(minutes=6))
    cycle()
    assert [Frame.objects.get(pk=grant.unit).number for grant in live_grants(job)] == [4]


def test_a_job_that_is_broken_everywhere_fails_and_blames_no_host():
    quick, _ = add_host("quick", cores=3), add_host("slow", cores=1)
    job = submit({"frames": "1-6"})
    burn(quick)
    run_for(live_grants(), seconds=10)
    run(lambda grant: True)
    assert (job_events(job), entries("failing"), quarantined()) == (["job_failed"], [], [])


def test_a_host_whose_own_frames_run_long_is_not_blamed_for_bad_ones():
    host, _ = add_host("a", cores=4), add_host("b", cores=4)
    submit({"frames": "1-8"})
    cycle()
    run_for(live_grants(), minutes=5)
    finish(list(filter(on(host), live_grants()))[:3], "failed")
    cycle(sweep=True)
    assert entries("failing") == []


def test_a_quarantine_reopens_no_job_and_its_entry_offers_the_retry():
    bad = add_host("bad")
    job = submit({"frames": "1-4", "chunk": 2}, max_retries=0)
    burn(bad)
    add_host("good")
    quarantine_host(bad.pk, actor=actor(), reason="No mounts")
    cycle(sweep=True)
    assert (job_events(job), live_grants()) == (["job_failed"], [])
    [entry] = entries("quarantined")
    assert apply_fix(entry.key, "retry", actor=actor()) == "Retrying 4 frames of 1 job."
    run_commands(job.pk)
    run(on(bad))
    assert state_of(job) == "succeeded"


@pytest.mark.parametrize("how", ["release", "unlock"])
def test_a_release_is_a_clean_slate(how):
    bad, _ = add_host("bad", cores=4), add_host("good", cores=4)
    submit({"frames": "1-12"})
    run(on(bad))
    job = submit({"frames": "1-40"})
    burn(bad)
    finish(live_grants())
    quarantine_host(bad.pk, actor=actor(), reason="No mounts")
    cycle(sweep=True)
    [entry] = entries("quarantined")
    apply_fix(entry.key, "acknowledge", actor=actor())
    if how == "release":
        assert "takes work again" in apply_fix(entry.key, "release", actor=actor())
    else:
        unlock_host(bad.pk, actor=actor())
    finish(live_grants())
    cycle(sweep=True)
    assert (entries("failing", "quarantined"), quarantined()) == ([], [])
    assert any(map(on(bad), live_grants(job)))
    quarantine_host(bad.pk, actor=actor(), reason="Again")
    assert len(entries("quarantined")) == 1


def test_a_release_leaves_the_owners_lock():
    ann = actor("ann", "artist")
    desk = add_host("desk", owner=ann.user, quarantine_reason="Hot")
    lock_host(desk.pk, actor=ann, reason="Painting")
    notice = apply_fix(f"quarantined-{desk.pk}", "release", actor=actor())
    assert "still locked (Painting)" in notice
    assert Host.objects.values_list("locked", "quarantine_reason").get() == (True, "")


@pytest.mark.parametrize("large", [{"tags": []}, {"locked": True}, {"millicores": 500}])
def test_a_memory_raise_stops_at_the_largest_host_that_the_layer_may_use(large):
    add_host("small", memory=GB, tags=["nuke"])
    add_host("large", tags=["nuke"])
    Host.objects.filter(name="large").update(**large)
    job = submit({"min_memory": "600M", "tags": ["nuke"]}, max_retries=0)
    cycle()
    while grants := live_grants():
        finish(grants, "out_of_memory", peak_memory=2 * GB)
    assert (state_of(job), job.layers.get().demand.min_memory) == ("failed", GB)
    [entry] = entries("memory")
    assert (entry.facts["size"], entry.facts["raises"]) == (GB, False)


@pytest.mark.parametrize(("increase", "raised"), [("100M", 1.5 * GB), ("2G", 3 * GB)])
def test_memory_grows_by_half_or_by_the_layers_increase(increase, raised):
    add_host(memory=8 * GB)
    job = submit({"min_memory": "1G", "min_memory_increase": increase})
    cycle()
    finish(live_grants(), "out_of_memory")
    assert job.layers.get().demand.min_memory == raised


def test_a_host_that_fails_several_jobs_is_quarantined_with_its_reason():
    bad, _ = add_host("bad", cores=4), add_host("good", cores=4)
    for _ in range(2):
        job = submit({"frames": "1-12"}, max_retries=0)
        run(on(bad))
        assert state_of(job) == "succeeded"
    assert quarantined() == ["bad"]
    assert "2 jobs that succeeded elsewhere" in Event.objects.get(kind="host_quarantined").message
    Host.objects.update(quarantine_reason="")
    cycle(sweep=True)
    assert quarantined() == []


def test_bad_jobs_neither_quarantine_a_host_nor_gain_retries():
    add_host("a", cores=4), add_host("b", cores=4)
    for _ in range(3):
        submit({"frames": "1-10"}, max_retries=1)
    run(lambda grant: True)
    assert (quarantined(), Grant.objects.count()) == ([], 60)


def test_a_host_that_renders_other_work_is_not_quarantined():
    picky, _ = add_host("picky", cores=4), add_host("good", cores=4)
    for _ in range(3):
        submit({"frames": "1-12"})
        run(on(picky))
        submit({"tags": ["picky"]})
        run(lambda grant: False)
    assert quarantined() == []


def test_a_retry_by_hand_gives_an_avoided_host_another_chance():
    bad, _ = add_host("bad", cores=4), add_host("good", cores=4)
    job = submit({"frames": "1-8"})
    run(on(bad))
    command("retry-frames", job, range="1-8")
    cycle()
    assert any(map(on(bad), live_grants()))


@pytest.mark.parametrize("auto_eat", [False, True])
def test_hosts_with_no_room_cost_a_frame_no_retry(auto_eat):
    for name in "abc":
        add_host(name)
    job = submit(max_retries=1, auto_eat=auto_eat)
    cycle()
    for _ in range(2):
        finish(live_grants(), "no_space")
        assert Frame.objects.get().retries_used == 0
    finish(live_grants(), "failed")
    finish(live_grants())
    assert (Frame.objects.get().state, state_of(job)) == ("succeeded", "succeeded")
    assert Grant.objects.values("host").distinct().count() == 3


def test_a_job_that_fits_no_host_still_ends():
    for name in "abc":
        add_host(name, cores=1)
    job = submit({"frames": "1-4"}, max_retries=1)
    cycle()
    for _ in range(12):
        finish(live_grants(), "no_space")
    assert state_of(job) == "failed"
