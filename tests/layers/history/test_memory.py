"""The memory that a layer starts with when nobody has set any."""

import json

import pytest
from django.conf import settings
from django.utils.html import escape

from layers.actions.deletion import delete_job
from layers.actions.exporting import export_job
from layers.actions.resubmission import resubmit_job
from layers.actions.settings import update_job
from layers.history.memory import DEFAULT
from layers.history.values import LearntMemory
from layers.models import Layer
from sessions.access.tokens import issue_token
from sessions.models import Demand, Host
from tests.layers.history.past import new, ran, render, take
from tests.support.api import Caller
from tests.support.ledger import GB, actor, add_host, append, change, cycle, live_grants, submit


@pytest.fixture(autouse=True)
def host(checked):
    return add_host(memory=64 * GB)


def as_artist(name):
    return actor(name, "artist")


def memory_of(layer):
    return Demand.objects.get(pk=layer.pk).min_memory


def test_it_starts_with_the_like_layers_peak_and_a_fifth_more_and_is_booked_so():
    old = ran(render(), peak_memory=5 * GB, name="first try")
    layer = new(render("sh010_v002"), paused=False)
    cycle()
    assert [grant.memory for grant in live_grants()] == [6 * GB, 6 * GB]
    assert LearntMemory(**layer.learnt_memory).summary == (
        f"6 GB of memory to start with, since render of job {old.job_id} (first try), "
        "with the same command, used 5 GB."
    )


def test_an_appended_layer_learns_too():
    ran(render(), peak_memory=5 * GB)
    assert memory_of(append(submit({"name": "first"}), **render())) == 6 * GB


@pytest.mark.parametrize(("typed", "size"), [("1G", GB), ("256M", DEFAULT)])
def test_a_typed_size_wins_and_survives_resubmission(typed, size):
    ran(render(), peak_memory=5 * GB)
    layer = new(render(min_memory=typed))
    again = resubmit_job(layer.job_id, actor=actor()).layers.get()
    assert [(memory_of(each), each.learnt_memory) for each in (layer, again)] == [(size, None)] * 2


def test_light_unlike_or_crashed_work_leaves_the_default():
    ran(render("light"), peak_memory=2**20)
    submit(render("crash"), max_retries=0)
    cycle()
    take(live_grants(), 1, "failed", peak_memory=30 * GB)
    layers = [new(render(scene)) for scene in ("light", "crash", "other")]
    assert [(memory_of(each), each.learnt_memory) for each in layers] == [(DEFAULT, None)] * 3


def test_a_kill_for_lack_of_memory_counts_as_need():
    submit(render(min_memory="4G", frames="1"))
    cycle()
    take(live_grants(), 5, "out_of_memory", peak_memory=GB)
    layer = new(render("sh010_v002"))
    assert memory_of(layer) == 6 * GB
    assert LearntMemory(**layer.learnt_memory).summary.endswith("ran out of 4 GB.")


def test_learning_from_a_learner_adds_nothing():
    layers = [ran(render(), peak_memory=5 * GB) for _ in range(3)]
    assert list(map(memory_of, layers)) == [DEFAULT, 6 * GB, 6 * GB]


def test_one_artists_odd_jobs_do_not_size_the_others_nor_their_own_for_long():
    ada, bob = as_artist("ada"), as_artist("bob")
    ran(render(), peak_memory=5 * GB, by=ada)
    for _ in range(3):
        ran(render(), peak_memory=20 * GB, by=bob)
    sizes = [memory_of(new(render(), by=each)) for each in (ada, as_artist("cy"), bob)]
    assert sizes == [6 * GB, 6 * GB, 24 * GB]
    later = [ran(render(), peak_memory=5 * GB, by=bob) for _ in range(3)]
    assert list(map(memory_of, later)) == [24 * GB, 24 * GB, 6 * GB]


def test_it_is_cut_to_the_hosts_that_suit_it_also_after_an_edit():
    ran(render(), peak_memory=20 * GB)
    add_host("desk", memory=16 * GB, tags=["desk"])
    at_once, later = new(render(tags=["desk"])), new(render())
    assert (memory_of(at_once), memory_of(later)) == (16 * GB, 24 * GB)
    assert "the most that it can be given" in LearntMemory(**at_once.learnt_memory).summary
    change(later, tags=["desk"])
    assert memory_of(later) == 16 * GB
    assert memory_of(new(render(tags=["nowhere"]))) == DEFAULT


def test_a_locked_host_is_not_counted_on_unless_all_are():
    ran(render(), peak_memory=20 * GB)
    Host.objects.update(locked=True)
    assert memory_of(new(render())) == 24 * GB
    add_host("desk", memory=16 * GB)
    assert memory_of(new(render())) == 16 * GB


def test_it_leaves_room_for_its_driver():
    ran(render(), peak_memory=60 * GB)
    job = submit(render(), driver=["true"], paused=True)
    assert memory_of(job.layers.get(name="render")) == 64 * GB - settings.FARM_DRIVER_RESERVATION


@pytest.mark.parametrize(("asked", "size"), [({}, 8 * GB), ({"slice_memory": "2G"}, 2 * GB)])
def test_it_is_cut_to_its_reservation(artist, asked, size):
    owner = as_artist("ada")
    ran(render(), peak_memory=20 * GB)
    reservation = artist.post("reservations/", {"cores": 4, "memory": "8G", **asked}).json()["id"]
    cycle(sweep=True)
    at_once, later = new(render(), by=owner, reservation=reservation), new(render(), by=owner)
    update_job(later.job_id, {"reservation": reservation}, actor=owner)
    assert (memory_of(at_once), memory_of(later)) == (size, size)


def test_an_export_leaves_it_to_be_learnt_until_someone_sets_it():
    ran(render(), peak_memory=5 * GB)
    layer = ran(render(), peak_memory=10 * GB)
    assert "min_memory" not in export_job(layer.job, actor())["layers"][0]
    assert memory_of(resubmit_job(layer.job_id, actor=actor()).layers.get()) == 12 * GB
    change(layer, min_memory="6G")
    assert export_job(layer.job, actor())["layers"][0]["min_memory"] == "6G"
    assert Layer.objects.get(pk=layer.pk).learnt_memory is None


def test_a_presets_size_wins_and_a_preset_without_one_leaves_it_to_be_learnt(admin):
    ran(render(), peak_memory=5 * GB)
    for name, keys in [("sized", {"min_memory": "1G"}), ("timed", {"timeout": "1h"})]:
        admin.call("post", "presets/", {"name": name, **keys}, expect=201)
    layers = [admin.submit(render(preset=name))["layers"][0] for name in ("sized", "timed")]
    assert [admin.read(f"layers/{each['id']}/")["min_memory"] for each in layers] == [GB, 6 * GB]


def test_rest_and_the_pages_say_where_it_came_from(artist, admin_client):
    old = ran(render(), peak_memory=5 * GB, name="<first>")
    job = artist.submit(render())
    learnt = job["layers"][0]["learnt_memory"]
    assert learnt | {"summary": ""} == {
        **{"memory": 6 * GB, "needed": 5 * GB, "ran_out": False, "match": "command"},
        **{"job": old.job_id, "job_name": "<first>", "layer": old.pk, "layer_name": "render"},
        "summary": "",
    }
    document = {"name": "next", "layers": [render(name="render")]}
    preview = artist.call("post", "jobs/?dry_run=true", document, expect=200)
    assert preview["layers"][0]["learnt_memory"] == learnt
    assert escape(learnt["summary"]) in admin_client.get(f"/jobs/{job['id']}/").text
    typed = {"source": "file", "file": json.dumps(document)}
    shown = admin_client.post("/submit/preview/", typed).json()["preview"]
    assert "and 6 GB" in shown
    assert escape(learnt["summary"]) in shown


def test_the_page_links_to_the_like_layer_until_its_job_is_deleted(admin_client):
    old = ran(render(), peak_memory=5 * GB)
    page, link = f"/jobs/{submit(render()).pk}/", f'href="/jobs/{old.job_id}/?layer={old.pk}"'
    assert link in admin_client.get(page).text
    delete_job(old.job_id, actor=actor("root", "admin"))
    shown = admin_client.get(page).text
    assert link not in shown and f"since render of job {old.job_id}" in shown


def test_a_driver_is_not_told_of_another_job():
    ran(render(), peak_memory=5 * GB)
    job = submit(render(), driver=["true"])
    driver = Caller(issue_token(job.session.user, job_id=job.pk))
    layer = driver.read(f"layers/{job.layers.get(name='render').pk}/")
    assert (layer["min_memory"], layer["learnt_memory"]) == (6 * GB, None)
    estimate = driver.read(f"jobs/{job.pk}/estimate/")
    assert (estimate["borrowed"], estimate["borrowed_from"]) == (True, [])
