import json

import pytest
from django.test import Client

from reservations.models import Allotment, Reservation
from sessions.models import Session
from tests.reservations.conftest import assigned, settle
from tests.support.ledger import GB, actor, add_host

pytestmark = pytest.mark.django_db


def make(caller, **body):
    return caller.call("post", "reservations/", body, expect=201)


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ({"memory": "2G", "slice_memory": 0}, "slice_memory", "1M or more"),
        ({"memory": "2G", "slice_memory": "3G"}, "slice_memory", "cannot exceed the 2 GB"),
        ({"cores": 0}, "cores", "Cores must be"),
        ({"cores": 9}, None, "No host could ever hold it. 1 host: 1 lacks 9 cores"),
        ({"whole_host": True, "slice_memory": "1T"}, None, "lacks 1 TB of memory"),
        ({"cores": 1, "tags": "gpu"}, None, "lacks the tag gpu"),
        ({"cores": 1, "pool": "hero"}, "pool", 'no pool "hero"'),
        ({"cores": 1, "host": "nobody"}, "host", 'no host "nobody"'),
        ({"cores": 1, "duration": 0}, "duration", "above 0"),
        ({"core": 1}, "core", 'Did you mean "cores"'),
        ({}, None, "Say what to reserve"),
    ],
)
def test_bad_input_gets_its_reason_and_changes_nothing(artist, body, field, words):
    add_host()
    error = artist.refusal("post", "reservations/", body)
    assert (error["attr"], words in error["detail"]) == (field, True), error
    assert not Session.objects.exists()


def test_a_pool_may_forbid_them_and_the_refusal_is_final(artist, wrangler):
    add_host()
    [pool] = wrangler.read_all("pools/")
    wrangler.call("patch", f"pools/{pool['id']}/", {"allows_reservations": False}, expect=200)
    made = make(artist, cores=1)
    wrangler.call("patch", f"pools/{pool['id']}/", {"allows_reservations": True}, expect=200)
    settle()
    assert artist.read(f"reservations/{made['id']}/") == made
    assert (made["state"], made["refused"]) == ("completed", True)
    assert made["reason"] == "The pool default allows no reservations."


def test_slices_over_rest(artist, colleague):
    add_host("blade")
    path = f"reservations/{make(artist, memory='2G', slice_memory='400M')['id']}/"

    def take(holder, expect=201, by=artist):
        return by.call("post", f"{path}slices/", {"holder": holder}, expect=expect)

    [refusal] = take("early", 409)["errors"]
    assert (refusal["code"], "not assigned" in refusal["detail"]) == ("not_assigned", True)
    settle()
    first = take("shots/sh010 é.v2")
    assert (first["host"], first["memory"], first["cores"]) == ("blade", 400 * 2**20, 0.2)
    for holder in "abcd":
        take(holder)
    assert take(first["holder"], 200) == first
    [refusal] = take("sixth", 409)["errors"]
    assert (refusal["code"], "is full: 5 of 5" in refusal["detail"]) == ("full", True)
    take("theirs", 403, by=colleague)
    take("..", 400)
    assert artist.read("pools/")["results"][0]["used_cores"] == 1

    colleague.refusal("delete", f"{path}slices/a/", expect=403)
    for _ in range(2):
        artist.call("delete", f"{path}slices/{first['holder']}/", expect=204)
    counts = {"total": 5, "in_use": 4, "available": 1, "full": False, "empty": False}
    assert artist.read(path)["slices"] == counts
    assert [held["holder"] for held in artist.read_all(f"{path}slices/")] == list("abcd")


def test_the_host_filter_finds_those_that_wait_for_it(artist):
    add_host("blade")
    add_host("other")
    held, waiting = (make(artist, whole_host=True, host="blade")["id"] for _ in range(2))
    make(artist, cores=1, host="other")
    settle()
    found = {one["id"]: one["state"] for one in artist.read_all("reservations/", host="blade")}
    assert found == {held: "assigned", waiting: "waiting"}


def test_its_owner_or_a_wrangler_cancels(artist, colleague, wrangler):
    add_host()
    own, other = make(artist, cores=1), make(artist, cores=1)
    colleague.refusal("post", f"reservations/{own['id']}/cancel/", expect=403)
    artist.refusal("post", "reservations/999999/cancel/", expect=404)
    for by, reservation in ((artist, own), (wrangler, other)):
        reply = by.call("post", f"reservations/{reservation['id']}/cancel/", expect=200)
        assert reply["reason"] == f"Cancelled by {by.user.username}."
    assert artist.read_all("reservations/", state="received") == []


def test_a_list_costs_the_same_for_one_as_for_many(artist, django_assert_max_num_queries):
    add_host()
    for _ in range(6):
        make(artist, memory="2G", slice_memory="1G")
    settle()
    with django_assert_max_num_queries(4):
        assert len(artist.read_all("reservations/", host="node", user="ada")) == 6


def test_the_admin_cancels_and_sets_allotments():
    add_host()
    reservation = assigned(memory="2G", slice_memory="1G")
    client = Client()
    client.force_login(actor("root", "admin").user)
    page = "/admin/reservations/reservation/"
    for path in (page, f"{page}{reservation.pk}/change/"):
        assert "0 of 2 in use" in client.get(path).text
    client.post(page, {"action": "cancel", "_selected_action": reservation.pk, "confirmed": "1"})
    assert Reservation.objects.get().state == "completed"

    page = "/admin/reservations/allotment/"
    client.post(f"{page}add/", {"user": "wrangler", "memory": "8G"})
    assert Allotment.objects.get().memory == 8 * GB
    client.post(f"{page}{Allotment.objects.get().pk}/change/", {"initial-memory": "8 GB"})
    assert Allotment.objects.get().memory is None


def test_farm_reserve_on_a_real_farm(farm):
    made = farm.cli("reserve", "--cores", "2", "--wait", check=True)
    number = int(made.stdout)
    assert "holds 2 cores and 512 MB on local" in made.stderr
    [listed] = json.loads(farm.cli("reserve", "list", "--json", check=True).stdout)
    assert (listed["id"], listed["state"]) == (number, "assigned")

    job = farm.submit({"name": "hold", "command": "sleep 600"}, reservation=number)
    farm.wait_for(lambda: farm.get(f"reservations/{number}/")["used_cores"] == 1)
    assert "completed" in farm.cli("reserve", "cancel", str(number), check=True).stdout
    farm.wait_for(lambda: farm.get(f"reservations/{number}/")["ended_at"])
    assert "is over" in farm.get(f"jobs/{job['id']}/why/")["summary"]
    assert farm.host("local")["used_cores"] == 0
    farm.cli("kill", str(job["id"]), check=True)

    assert farm.cli("reserve", "--json", "list").returncode == 2
    refused = farm.cli("reserve", "--cores", "999")
    assert (refused.returncode, "No host could ever hold it" in refused.stderr) == (1, True)
    farm.cli("check", check=True)
