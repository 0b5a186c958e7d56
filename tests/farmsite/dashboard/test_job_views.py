import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from farmsite.wrangling import overview
from layers.commands.queue import run_commands
from layers.why.jobs import why_job
from tests.support import ledger
from tests.support.api import caller
from tests.support.ledger import GB

pytestmark = pytest.mark.django_db


def act(client, job, **form):
    reply = client.post(f"/jobs/{job.pk}/selection/", form)
    run_commands(job.pk)
    return reply


def test_the_queries_do_not_grow_with_the_job(admin_client):
    ledger.add_host(cores=2)
    counts = []
    for size in (2, 30):
        chain = [{"name": f"l{n}", "depends": [f"l{n - 1}"] * bool(n)} for n in range(size)]
        job = ledger.submit(
            *(layer | {"frames": f"1-{size * 5}"} for layer in chain), priority=size
        )
        ledger.cycle()
        ledger.finish(ledger.live_grants())
        ledger.finish(ledger.live_grants())
        admin_client.get(f"/jobs/{job.pk}/")
        with CaptureQueriesContext(connection) as queries:
            assert admin_client.get(f"/jobs/{job.pk}/").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1] <= 42  # With a forecast, which a server plays apart.


def test_the_strip_is_ranges_by_state():
    job = ledger.submit({"frames": "-3-100"})
    ledger.command("eat-frames", job, range="-2-0,10-30x2")
    layer = job.layers.get()
    assert overview.numbers_by_state([layer]) == {
        layer.pk: {"waiting": "*", "eaten": "-2-0,10-30x2"}
    }


def test_a_selection_is_counted_then_moved_in_every_layer(admin_client):
    job = ledger.submit({"frames": "1-6"}, {"name": "comp", "frames": "1-6"})
    ledger.command("eat-frames", job, range="6")
    form = {"operation": "next", "range": "4-6"}
    assert "Run next: 4 frames?" in admin_client.get(f"/jobs/{job.pk}/selection/count/", form).text
    act(admin_client, job, **form)
    for layer in job.layers.all():
        assert [frame.number for frame in layer.frames.order_by("position")] == [4, 5, 1, 2, 3, 6]


def test_a_mistyped_range_selects_nothing(admin_client):
    job = ledger.submit({"frames": "1-3"})
    assert "That is not a range" in admin_client.get(f"/jobs/{job.pk}/?range=1-x").text
    assert act(admin_client, job, operation="eat", range="1-x").status_code == 400
    assert set(ledger.states(job.layers.get()).values()) == {"waiting"}


def test_a_command_that_was_a_list_stays_one(admin_client):
    job = ledger.submit()
    form = {"layer": job.layers.get().pk, "setting": "command", "value": "echo 'a b'"}
    admin_client.post(f"/jobs/{job.pk}/setting/", form)
    assert job.layers.get().command == ["echo", "a b"]
    reply = admin_client.post(f"/jobs/{job.pk}/setting/", form | {"value": "echo 'a"})
    assert "No closing quotation" in reply.text


def test_a_frame_with_nowhere_else_to_go_is_not_stopped(admin_client):
    ledger.add_host(tags=["gpu"])
    ledger.add_host("plain")
    job = ledger.submit({"tags": ["gpu"]})
    ledger.cycle()
    reply = admin_client.post(f"/frames/{job.layers.get().frames.get().pk}/move/")
    assert (reply.status_code, job.commands.count()) == (409, 0)
    assert "No other host" in reply.text


def test_memory_is_raised_and_the_frame_retried_in_one_step(admin_client):
    ledger.add_host(memory=4 * GB)
    job = ledger.submit({"min_memory": "4G"}, max_retries=0)
    layer = job.layers.get()
    ledger.run_to_end("out_of_memory")
    ledger.add_host("big")
    assert "1 of 2 hosts have 6 GB" in admin_client.get(f"/jobs/{job.pk}/?range=1").text
    admin_client.post(f"/layers/{layer.pk}/raise-memory/", {"min_memory": "6G"})
    run_commands(job.pk)
    ledger.cycle()
    assert [grant.memory for grant in ledger.live_grants(job)] == [6 * GB]


def test_reasons_are_sentences():
    ledger.add_host("a", cores=1)
    ledger.add_host("b", cores=1)
    job = ledger.submit({"frames": "1-9"}, {"name": "comp", "depends": ["render"]})
    ledger.cycle()
    job.refresh_from_db()
    assert [reason.message for reason in why_job(job).reasons] == [
        "Layer render is queued and next in line",
        "For layer render, all 2 hosts are too busy",
        "Layer comp waits for layer render",
    ]


def test_a_templates_values_show_as_text_to_its_owner_and_wranglers_alone(artist, wrangler, client):
    params = {"shot": {}, "last": {"type": "int", "default": 48}}
    layer = {"command": ["go", "{param.last}"], "env": {"SHOT": "{param.shot}"}}
    job = artist.submit(layer, params=params, values={"shot": "<b>sh010"})

    def page_for(viewer):
        client.force_login(viewer.user)
        return client.get(f"/jobs/{job['id']}/").text

    for page in map(page_for, (artist, wrangler)):
        assert '<dt>last</dt><dd class="setting" title="48">48</dd>' in page
        assert ">&lt;b&gt;sh010</dd>" in page
    page = page_for(caller("other", "artist"))
    assert 'id="values"' not in page
    assert "b&gt;sh010" not in page
