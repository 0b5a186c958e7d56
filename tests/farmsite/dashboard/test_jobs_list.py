import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from farmsite.dashboard.views.jobs.listing import COLUMNS
from layers.models import Job
from tests.support.ledger import actor, add_host, cycle, finish, live_grants, submit

pytestmark = pytest.mark.django_db


@pytest.fixture
def wrangler(client):
    client.force_login(actor().user)
    return client


def listed(client, query):
    return [
        int(key) for key in re.findall(r'<tr id="job-(\d+)"', client.get(f"/jobs/?{query}").text)
    ]


def test_queries_do_not_grow_with_the_jobs(wrangler):
    add_host(cores=2)
    counts = []
    for more in (2, 12):
        for _ in range(more):
            submit({"frames": "1-5"}, {"name": "comp", "depends": [{"layer": "render"}]})
        cycle()
        finish(live_grants())
        with CaptureQueriesContext(connection) as queries:
            assert "Waits for render" in wrangler.get("/jobs/").text
        counts.append(len(queries))
    assert counts[0] == counts[1] <= 30  # With a forecast, which a server plays apart.


def test_filters_and_sorts(wrangler):
    ann = submit(by=actor("ann", "artist"), priority=10, show="owl").pk
    due = submit(priority=90, deadline="2001-01-01T00:00Z").pk
    paused = submit(paused=True).pk
    assert listed(wrangler, "user=ann") == listed(wrangler, "show=owl") == [ann]
    assert listed(wrangler, "only=mine") == [paused, due]
    assert listed(wrangler, "due=past") == listed(wrangler, "due=12h") == [due]
    assert listed(wrangler, "state=paused") == [paused]
    assert listed(wrangler, "pool=none") == listed(wrangler, "only=pinned") == []
    assert listed(wrangler, "sort=queue") == [due, ann, paused]
    assert listed(wrangler, "sort=-priority") == [due, paused, ann]
    for sort in ("nonsense", *(column[0] for column in COLUMNS)):
        assert len(listed(wrangler, f"sort={sort}")) == 3


def test_bulk_states_its_count_and_names_what_was_refused(client):
    ann = actor("ann", "artist")
    own, other, _ = submit(by=ann), submit(), submit(by=ann, paused=True)
    client.force_login(ann.user)
    question = client.get("/jobs/bulk/pause/?state=active").text
    assert "Pause 1 job?" in question
    assert "Left alone: 1" in question
    assert "Not yours to change: 1" in question
    reply = client.post("/jobs/bulk/pause/", {"ids": f"{own.pk},{other.pk}"})
    assert f"Job {other.pk}: Only its owner" in reply.text
    assert "Paused 1 job." in reply.text
    assert list(Job.objects.filter(session__paused=False)) == [other]


@pytest.mark.parametrize("form", [{"priority": "101"}, {}, {"priority": "5", "ids": "1,x"}])
def test_bad_bulk_input_changes_nothing(wrangler, form):
    job = submit()
    assert wrangler.post("/jobs/bulk/priority/", {"ids": job.pk} | form).status_code == 400
    assert Job.objects.get().session.priority == 50


def test_a_ticked_job_that_the_filter_hides_is_left_alone(wrangler):
    owl, fox = submit(name="owl"), submit(name="fox")
    question = wrangler.get(f"/jobs/bulk/kill/?q=owl&ids={owl.pk},{fox.pk}").text
    assert f'name="ids" value="{owl.pk}"' in question
    assert "no longer listed: 1" in question
    assert "Nothing to do" in wrangler.get(f"/jobs/bulk/kill/?q=owl&ids={fox.pk}").text
