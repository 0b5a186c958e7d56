"""Slots and queued frames, in the real ledger and cycle."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.db.models.functions import Now

from layers.actions.deletion import delete_job, finish_deletion
from layers.actions.settings import add_limit, pause_job
from layers.models import Frame
from sessions.agents import hub
from sessions.agents.link import Link
from sessions.agents.messages import Batch
from sessions.check import differences
from sessions.common.errors import Conflict
from sessions.models import Event, Grant, Host, Limit, Pool, Presence, Seat, Slot
from sessions.protocol import SLOTS
from tests.reservations.conftest import reserve
from tests.sessions.hosts.test_lost_hosts import lose
from tests.support.ledger import (
    actor,
    add_host,
    change,
    command,
    cycle,
    finish,
    live_grants,
    report,
    report_slots_closed,
    state_of,
    submit,
)

pytestmark = pytest.mark.usefixtures("checked")
WORKER = {"worker": True, "frames": "1-50"}


def host(name="node", cores=1):
    return add_host(name, cores, capabilities=[SLOTS])


def live_slots(**conditions):
    return list(Slot.objects.filter(ended_at=None, **conditions).order_by("pk"))


def states():
    return [slot.state for slot in live_slots()]


def confirm_closes():
    report_slots_closed()
    cycle()


def age_slots(seconds):
    Slot.objects.update(opened_at=F("opened_at") - timedelta(seconds=seconds))


def link_to(node):
    connection = Presence.objects.get(host=node).connection
    return Link(node.pk, node.name, print, print, connection, frozenset([SLOTS]), heard=True)


def orders(link, **report):
    batch = Batch()
    batch.add(report)
    hub._work(hub.Round(batches={link: batch}, to_order={link}))
    return link.take_orders() or {}


def queue_up(**settings):
    """One slot, with a frame running and three queued."""
    job = submit({"frames": "1-50"}, **settings)
    cycle()
    for _ in range(2):
        finish(live_grants(), run_time=0.05)
    assert [grant.queued for grant in live_grants()] == [False, True, True, True]
    return job


def test_a_worker_keeps_its_slot_and_the_time_saved_is_counted():
    host()
    submit(WORKER)
    cycle()
    finish(live_grants(), run_time=5, start_time=4)
    for _ in range(3):
        finish(live_grants(), warm=True)
    [slot] = Slot.objects.all()
    assert (slot.warm, slot.succeeded, slot.saved_seconds) == (True, 4, 12)
    assert [grant.slot_id for grant in Grant.objects.all()] == [slot.pk] * 5


def test_the_last_frame_and_its_close_travel_together_and_the_answer_frees_the_room():
    link = link_to(host())
    job = submit(WORKER | {"frames": "1"})
    cycle()
    sent = orders(link)
    assert sent["close"] == [sent["launch"][0]["slot"]]
    finish(live_grants())
    assert (state_of(job), Host.objects.get().used_millicores) == ("succeeded", 1000)
    orders(link, closed=[{"uuid": sent["close"][0], "diagnostic": "Its teardown exited with 3."}])
    cycle()
    assert (live_slots(), Host.objects.get().used_millicores) == ([], 0)
    assert "exited with 3" in Event.objects.get(kind="teardown_failed", session=job.pk).message


def test_a_job_is_deleted_with_its_slots_once_they_have_closed():
    host()
    job = submit(WORKER | {"frames": "1"})
    cycle()
    finish(live_grants())
    with pytest.raises(Conflict):
        delete_job(job.pk, actor=actor())
    confirm_closes()
    delete_job(job.pk, actor=actor())
    finish_deletion([job.pk])
    assert not Slot.objects.exists()


def test_the_pages_show_warm_slots_and_the_time_saved(client):
    node = host()
    job = submit(WORKER)
    cycle()
    finish(live_grants(), run_time=41, start_time=40)
    for _ in range(2):
        finish(live_grants(), warm=True)
    client.force_login(actor().user)
    for path in (f"/jobs/{job.pk}/", f"/hosts/{node.pk}/"):
        row = client.get(path).text.split(f'id="slot-{Slot.objects.get().pk}"')[1].split("</tr>")[0]
        assert all(f">{cell}<" in row for cell in ("warm", "40s", "1m 20s"))


def test_a_slot_stays_warm_through_a_chain_of_frames():
    host(cores=4)
    submit(WORKER | {"frames": "1-4", "depends": [{"layer": "render", "type": "previous_frame"}]})
    cycle()
    for _ in range(4):
        finish(live_grants())
    assert Slot.objects.get().succeeded == 4


def test_a_slot_that_the_farm_does_not_know_is_closed():
    link = link_to(host())
    submit(WORKER)
    cycle()
    known, stray = str(Slot.objects.get().uuid), "00000000-0000-0000-0000-000000000001"
    beat = {"number": 1, "applied": 0, "ended": [], "trouble": "", "processes": []}
    assert orders(link, heartbeat=beat | {"slots": [known, stray]})["close"] == [stray]


def test_a_closing_slot_keeps_its_seat_and_its_room():
    host(cores=4)
    Limit.objects.create(name="nuke", maximum=1)
    submit(WORKER | {"limits": ["nuke"]})
    cycle()
    finish(live_grants(), "failed")
    assert (states(), live_grants(), Seat.objects.count()) == (["closing"], [], 1)
    confirm_closes()
    assert (states(), len(live_grants()), Seat.objects.count()) == (["open"], 1, 1)


def test_a_limit_that_is_added_or_lowered_reaches_the_slots():
    host(cores=3)
    Limit.objects.create(name="nuke", maximum=2)
    job = submit(WORKER)
    cycle()
    finish(live_grants())
    add_limit(job.layers.get().pk, "nuke", actor=actor())
    assert Seat.objects.count() == 3
    finish(live_grants()[:1])
    confirm_closes()
    finish(live_grants())
    assert (states(), len(live_grants())) == (["open"] * 2, 2)


@pytest.mark.parametrize("wanted", ["room", "seat", "cores under a maximum"])
def test_it_gives_way_to_a_more_urgent_job_at_once(wanted):
    host("a", cores=2)
    needs = {} if wanted == "room" else {"tags": [host("b").name]}
    limits = ["nuke"] if wanted == "seat" else []
    Limit.objects.create(name="nuke", maximum=2)
    Pool.objects.create(name="default", max_millicores=2000 if "maximum" in wanted else None)
    warm = submit(WORKER | {"limits": limits, "tags": ["a"]})
    cycle()
    urgent = submit({"limits": limits, **needs}, priority=90)
    finish(live_grants()[:1], start_time=100)
    finish(live_grants(), start_time=100)
    assert sorted(states()) == ["closing", "open"]  # One frame waits, so one slot is enough.
    assert live_grants(urgent) == []
    confirm_closes()
    assert (len(live_grants(urgent)), len(live_grants(warm))) == (1, 1)


def test_it_keeps_its_room_from_a_less_urgent_job():
    host()
    warm = submit(WORKER)
    submit(priority=10)
    cycle()
    age_slots(1000)
    finish(live_grants())
    assert (states(), len(live_grants(warm))) == (["open"], 1)


def test_shares_hold_once_the_slack_is_spent():
    host(cores=4)
    first = submit(WORKER)
    cycle()
    Pool.objects.create(name="other")
    second = submit(WORKER, pool="other")
    finish(live_grants(), start_time=10, run_time=11)
    assert states() == ["open"] * 4
    age_slots(51)
    for _ in range(3):
        finish(live_grants())
        confirm_closes()
        age_slots(51)
    assert (len(live_grants(first)), len(live_grants(second))) == (2, 2)
    assert Slot.objects.count() == 6


def test_a_host_empties_for_a_reservation_of_all_of_it():
    host(cores=2)
    submit(WORKER)
    cycle()
    reservation = reserve(host="node", whole_host=True)
    age_slots(10)
    for grant in live_grants():
        finish([grant])
        confirm_closes()
    reservation.refresh_from_db()
    assert reservation.state == "assigned"


def test_a_slot_in_a_reservation_takes_its_room_there():
    host(cores=4)
    reservation = reserve(cores=1)
    cycle()
    job = submit(WORKER, reservation=reservation.pk)
    cycle()
    finish(live_grants(job))
    [slot] = live_slots(state="open", succeeded=1)
    assert slot.parent.used_millicores == Host.objects.get().used_millicores == 1000
    urgent = submit(reservation=reservation.pk, priority=90)
    finish(live_grants(job))
    confirm_closes()
    assert (live_slots(), len(live_grants(urgent))) == ([], 1)


@pytest.mark.parametrize("edit", [{"min_cores": 2}, {"min_memory": "1G"}, {"tags": ["other"]}])
def test_an_edit_of_its_shape_closes_it(edit):
    host()
    job = submit(WORKER)
    cycle()
    change(job.layers.get(), **edit)
    finish(live_grants())
    assert (states(), live_grants()) == (["closing"], [])


def test_max_per_host_counts_a_closing_slot():
    host(cores=4)
    submit(WORKER | {"max_per_host": 1})
    cycle()
    finish(live_grants(), "killed")
    assert (states(), live_grants()) == (["closing"], [])


def test_a_drain_waits_for_the_slot_to_close():
    host()
    submit(WORKER)
    cycle()
    Host.objects.update(draining=True)
    finish(live_grants())
    cycle(sweep=True)
    assert (states(), Host.objects.get().locked) == (["closing"], False)
    confirm_closes()
    cycle(sweep=True)
    assert Host.objects.get().locked


def test_an_adopted_frame_keeps_its_slot_counted_until_that_closes():
    node = host()
    submit(WORKER)
    cycle()
    [grant], [slot] = live_grants(), live_slots()
    lose(node)
    assert (live_slots(), Host.objects.get().used_millicores) == ([], 0)
    report(grant, "started")
    cycle()
    assert [(each.uuid, each.state) for each in live_slots()] == [(slot.uuid, "closing")]


def test_short_frames_are_queued_and_take_no_room():
    link = link_to(host())
    queue_up()
    assert [grant.millicores for grant in live_grants()] == [1000, 0, 0, 0]
    sent = [(one["millicores"], one.get("queued")) for one in orders(link)["launch"]]
    assert sent == [(1000, None), *[(1000, True)] * 3]
    finish(live_grants()[:2], run_time=0.05)
    assert [grant.millicores for grant in live_grants()] == [1000, 0, 0, 0]
    for grant in Grant.objects.exclude(ended_at=None).order_by("pk")[2:]:
        held = (grant.ended_at - grant.granted_at).total_seconds()
        assert (grant.millicores, held) == (1000, pytest.approx(0.05))


@pytest.mark.parametrize(
    ("seconds", "capabilities", "limits"),
    [(1, [SLOTS], []), (0.01, [], []), (0.01, [SLOTS], ["a"])],
)
def test_no_queue_for_long_frames_an_older_agent_or_a_limit(seconds, capabilities, limits):
    add_host(cores=1, capabilities=capabilities)
    Limit.objects.create(name="a", maximum=1)
    submit({"frames": "1-50", "limits": limits})
    cycle()
    for _ in range(3):
        finish(live_grants(), run_time=seconds)
    assert (len(live_grants()), live_slots()) == (1, [])


def test_frames_that_are_given_back_leave_no_attempt_and_run_elsewhere():
    host()
    queue_up()
    running, *queued = live_grants()
    finish(queued, "recalled")
    assert live_grants() == [running]
    frames = Frame.objects.filter(pk__in=[grant.unit for grant in queued])
    assert list(frames.values_list("state", "attempts", "grant")) == [("waiting", 0, None)] * 3
    host("other", cores=3)
    cycle()
    assert [grant.unit for grant in live_grants()[1:]] == [grant.unit for grant in queued]


@pytest.mark.parametrize("why", ["pause", "layer's pause", "drain", "urgent"])
def test_a_queue_is_recalled(why):
    link = link_to(host())
    job = queue_up()
    if why == "pause":
        pause_job(job.pk, actor=actor())
    elif why == "layer's pause":
        change(job.layers.get(), paused=True)
    elif why == "drain":
        Host.objects.update(draining=True)
    else:
        submit(priority=90)
    cycle()
    assert orders(link)["close"] == [str(Slot.objects.get().uuid)]


def test_the_last_frame_of_a_layers_last_queue_answers_for_the_teardown():
    link = link_to(host())
    submit({"frames": "1-5", "teardown": "unmount"})
    cycle()
    assert "restart_after" not in orders(link)["launch"][0]["warm"]
    finish(live_grants(), run_time=0.01)
    assert [each["warm"].get("restart_after") for each in orders(link)["launch"]] == [None] * 3 + [
        1
    ]


def test_a_kill_stops_the_queue_too():
    host()
    job = queue_up()
    command("kill", job)
    assert [grant.state for grant in live_grants()] == ["removing"] * 4
    finish(live_grants(), "killed")
    assert Host.objects.get().used_millicores == 0


def test_a_queue_gives_back_its_room_with_its_last_frame():
    host()
    job = queue_up()
    while state_of(job) == "active":
        finish(live_grants(), run_time=0.05)
    assert (live_slots(), Host.objects.get().used_millicores) == ([], 0)


def test_a_lost_queue_costs_no_retry_and_is_not_flagged():
    node = host()
    queue_up()
    lost = live_grants()
    lose(node)
    host("other", cores=4)
    cycle()
    finish(lost[1:], "recalled")
    assert not Frame.objects.exclude(retries_used=0, overlapped=False).exists()
    assert (live_slots(host=node), Host.objects.get(pk=node.pk).used_millicores) == ([], 0)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ({"granted": 2}, "stores 2 grants but has 4"),
        ({"memory": 1}, "stores its use"),
        ({"ended_at": Now()}, "in no live slot"),
        ({"granted": 0, "state": "closed"}, "still holds its room"),
    ],
)
def test_farm_check_sees_a_damaged_slot(damage, complaint):
    host()
    queue_up()
    slot = Slot.objects.get()
    Slot.objects.update(**damage)
    assert complaint in " ".join(differences())
    slot.save()
