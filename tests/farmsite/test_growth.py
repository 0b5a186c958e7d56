"""Work must not grow faster than the farm. These count rows; benchmarks/tenfold.py takes times."""

import re
import tracemalloc

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from layers.actions import deletion
from layers.actions.commands import queue_command
from layers.api import frame_paging
from layers.models import Frame
from layers.models.frames import DISPATCH_ORDER
from sessions.models import Grant
from tests.support.ledger import actor, add_host, command, cycle, submit

pytestmark = pytest.mark.django_db

FRAMES = 20_000
ROWS_READ = """
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
WHERE oid = %(table)s::regclass
   OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = %(table)s::regclass)
"""
TWO_ATTEMPTS_EACH = """
INSERT INTO farm_sessions_grant (uuid, session_id, demand_id, unit, host_id, millicores, memory,
                                 state, process, cause, granted_at, ended_at)
SELECT gen_random_uuid(), job_id, layer_id, f.id, %s, 1000, 0, 'ended', 'none', 'lost', now(), now()
FROM layers_frame f JOIN layers_layer layer ON layer.id = layer_id, generate_series(1, 2)
WHERE job_id = %s AND number <= 2000 ORDER BY f.id
"""


@pytest.fixture(autouse=True)
def fresh_tables(db):
    """The dead rows that other tests leave would be counted too."""
    connection.cursor().execute("TRUNCATE layers_frame, farm_sessions_grant CASCADE")


def rows_read(model, action):
    """From its table and its indexes, deleted rows included."""

    def so_far():
        return connection.cursor().execute(ROWS_READ, {"table": model._meta.db_table}).fetchone()[0]

    before = so_far()
    action()
    return so_far() - before


def with_attempts(*layers):
    job = submit(*layers)
    connection.cursor().execute(TWO_ATTEMPTS_EACH, [add_host(cores=2).pk, job.pk])
    return job


def analyze():
    """Every table, or a plan would depend on what earlier tests left in the joined ones."""
    connection.cursor().execute("ANALYZE")


def test_a_page_of_frames_reads_little_of_a_large_job(wrangler):
    job = submit({"frames": f"1-{FRAMES}"})
    analyze()
    second = wrangler.read("frames/", job=job.pk)["next"]
    for path in ("frames/", second, f"frames/?job={job.pk}&range=15000-15010"):
        assert rows_read(Frame, lambda: wrangler.read(path)) < FRAMES / 5, path  # noqa: B023


@pytest.mark.parametrize("page_size", [2, 7, 40])
def test_frames_found_in_steps_keep_dispatch_order(wrangler, monkeypatch, page_size):
    monkeypatch.setattr(frame_paging, "SORTED_AT_ONCE", 0)
    job = submit(
        {"name": "late", "frames": "1-4", "dispatch_order": 5},
        {"name": "a", "frames": "1-40"},
        {"name": "chunks", "frames": "1-90", "chunk": 20},
        {"name": "early", "frames": "1-3", "dispatch_order": -1},
    )
    submit({"frames": "1-3"})
    layer = job.layers.get(name="a")
    command("reorder-frames", layer, range="30-35", order="first")
    command("eat-frames", layer, range="1-40x3")
    everything = Frame.objects.order_by(*DISPATCH_ORDER)
    for query, expected in (
        ({}, everything),
        ({"job": job.pk}, everything.filter(layer__job=job)),
        ({"layer": layer.pk, "state": "eaten"}, everything.filter(state="eaten")),
    ):
        found = wrangler.read_all("frames/", page_size=page_size, **query)
        assert [frame["id"] for frame in found] == [frame.pk for frame in expected]


def test_lists_of_grants_read_little_history(wrangler):
    for _ in range(30):
        submit(paused=True)
    job = with_attempts({"frames": "1-2000"})
    cycle()
    analyze()
    assert len(wrangler.read("grants/", state="adding")["results"]) == 2
    assert len(wrangler.read("grants/", state=["adding", "ended"])["results"]) == 100
    for path in ("grants/?state=adding", f"grants/?job={job.pk}"):
        assert rows_read(Grant, lambda: wrangler.read(path)) < 1000, path  # noqa: B023


@pytest.mark.parametrize("model", [Frame, Grant])
def test_deleting_a_job_does_not_reread_what_it_deleted(monkeypatch, model):
    monkeypatch.setattr(deletion, "ROWS_PER_BATCH", 70)  # Odd for grants, so it parts two attempts.
    job = with_attempts({"frames": "-100-600"}, {"name": "comp", "frames": "1-300"})
    command("kill", job)
    deletion.delete_job(job.pk, actor=actor())
    rows = model.objects.count()
    analyze()
    # A table this small is otherwise read whole.
    connection.cursor().execute("SET LOCAL enable_seqscan = off")
    assert rows_read(model, lambda: deletion.finish_deletion([job.pk])) < 4 * rows
    assert not model.objects.exists()


def test_checking_a_range_does_not_list_the_layer():
    job, by = submit(), actor()
    job.layers.update(range="1-200000")
    queue_command("eat-frames", job.pk, None, {}, actor=by)  # Loads the code.
    tracemalloc.start()
    queue_command("eat-frames", job.pk, None, {"range": "5"}, actor=by)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**20


def test_sorting_by_queue_sends_no_ranking_to_the_database(client, monkeypatch):
    monkeypatch.setattr("farmsite.dashboard.views.jobs.listing.PAGE_SIZE", 2)
    client.force_login(actor().user)
    paused = submit(paused=True).pk
    last, third, second, first = (submit(priority=priority).pk for priority in (1, 2, 3, 4))

    def listed(query):
        return [int(pk) for pk in re.findall(r'<tr id="job-(\d+)"', client.get(query).text)]

    with CaptureQueriesContext(connection) as queries:
        assert listed("/jobs/?sort=queue") == [first, second]
    assert not any(f"{first},{second},{third}" in str(query["sql"]) for query in queries)
    assert listed("/jobs/?sort=-queue") == [last, third]
    assert listed("/jobs/?sort=queue&page=3") == listed("/jobs/?sort=-queue&page=3") == [paused]
