from layers.models import Frame
from sessions.models import Event, Grant, Host
from tests.support.ledger import (
    add_host,
    command,
    cycle,
    finish,
    live_grants,
    report,
    state_of,
    submit,
)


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


def test_a_host_that_swallows_a_layer_is_avoided_and_its_dead_frames_live_again():
    bad, _ = add_host("bad", cores=1), add_host("good", cores=1)
    job = submit({"frames": "1-6"}, max_retries=1)
    cycle()
    while grants := list(filter(on(bad), live_grants())):
        finish(grants, "failed")
    assert Frame.objects.filter(state="dead").count() == 5
    burned = Grant.objects.filter(host=bad).count()
    finish(live_grants())
    cycle(sweep=True)
    assert set(Frame.objects.values_list("retries_used", flat=True)) == {0}
    run(on(bad))
    assert (state_of(job), Grant.objects.filter(host=bad).count()) == ("succeeded", burned)
    assert "bad fails frames" in Event.objects.get(kind="host_avoided").message
    assert quarantined() == []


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
