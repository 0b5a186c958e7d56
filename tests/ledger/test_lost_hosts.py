from datetime import timedelta

import pytest
from django.utils import timezone

from layers.models import Frame
from sessions.models import Event, Grant, Host, Limit, Presence, Service
from tests.support.ledger import add_host, command, cycle, live_grants, report, state_of, submit


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


def listening_for(seconds):
    times = {"seen_at": ago(-60), "since": ago(seconds), "kind": "web"}
    Service.objects.update_or_create(name="web", defaults=times)


def lose(host):
    listening_for(1000)
    Presence.objects.filter(host=host).update(seen_at=ago(301))
    cycle(sweep=True)


def bring_back(host):
    Presence.objects.filter(host=host).update(seen_at=ago(0))
    cycle(sweep=True)


@pytest.fixture
def lost():
    """The grant of a one-frame job, lost with the only host."""
    host = add_host("a", cores=1)
    Limit.objects.create(name="seat", maximum=1)
    submit({"limits": ["seat"]}, max_retries=0)
    cycle()
    [grant] = live_grants()
    report(grant, "started")
    lose(host)
    return grant


def test_a_lost_hosts_frames_return_at_no_cost(lost):
    frame = Frame.objects.get()
    assert (frame.state, frame.retries_used, frame.grant.cause) == ("waiting", 0, "host_lost")
    assert (Host.objects.get().used_cores, Limit.objects.get().holds.count()) == (0, 0)


@pytest.mark.parametrize("web", ["down", "just back"])
def test_the_servers_downtime_never_counts_against_a_host(web):
    host = add_host()
    Presence.objects.filter(host=host).update(seen_at=ago(5000))
    if web == "just back":
        listening_for(299)
    cycle(sweep=True)
    assert Host.objects.get().state == "up"


def test_a_returning_hosts_attempt_is_adopted(lost):
    report(lost, "started")
    bring_back(lost.host)
    [adopted] = live_grants()
    assert (adopted.adopted_from_id, adopted.uuid, adopted.state) == (
        lost.pk,
        lost.uuid,
        "existing",
    )
    assert Grant.objects.get(pk=lost.pk).cause == "host_lost"


def test_a_result_finished_offline_counts_once(lost):
    report(lost), report(lost)
    bring_back(lost.host)
    assert state_of(Frame.objects.get().layer.job) == "succeeded"
    assert [grant.cause for grant in Grant.objects.order_by("pk")] == ["host_lost", "succeeded"]


@pytest.mark.parametrize(
    ("late", "flagged"),
    [
        ({"kind": "started"}, True),
        ({}, True),
        ({"cause": "host_lost", "diagnostic": "fenced"}, False),
    ],
)
def test_a_late_report_changes_nothing_once_the_frame_is_booked_again(lost, late, flagged):
    add_host("b")
    cycle()
    second = live_grants()
    report(lost, **late)
    bring_back(lost.host)
    frame = Frame.objects.get()
    assert (live_grants(), frame.state, frame.overlapped) == (second, "running", flagged)
    assert Event.objects.filter(kind="overlap").count() == flagged


def test_nothing_is_adopted_past_a_limit(lost):
    add_host("b")
    other = submit({"limits": ["seat"]}, priority=90)
    cycle()
    report(lost, "started")
    bring_back(lost.host)
    assert [grant.session_id for grant in live_grants()] == [other.pk]
    assert Grant.objects.get(pk=lost.pk).stray == "refused"


def test_nothing_is_adopted_for_a_killed_job(lost):
    command("kill", Frame.objects.get().layer.job)
    report(lost, "started")
    bring_back(lost.host)
    assert live_grants() == []


def test_a_result_stored_during_the_adoption_counts(lost):
    report(lost, "started")
    bring_back(lost.host)
    report(lost)
    cycle()
    assert state_of(Frame.objects.get().layer.job) == "succeeded"
