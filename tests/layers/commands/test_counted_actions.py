"""A command does just what was counted, in frames, once."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from farmsite.wrangling.handover import Shift
from layers.actions.commands import count_command, queue_command
from layers.commands.queue import run_commands
from layers.forecaster.shared import forecast_of
from layers.models import Command, Frame, Job, Layer
from layers.models.selection import chunk_counts
from sessions.events import record_event
from sessions.models import Grant
from tests.support.ledger import (
    actor,
    add_host,
    command,
    cycle,
    finish,
    live_grants,
    run_to_end,
    running,
    state_of,
    states,
    submit,
)

pytestmark = pytest.mark.usefixtures("checked")

CHUNKED = {"frames": "1001-1022", "chunk": 5, "command": "render {start} {end}"}
COMP = {"name": "comp", "frames": "1-3", "depends": [{"layer": "render", "type": "frame_by_frame"}]}


def counts(job):
    job.refresh_from_db()
    return {state: count for state, count in job.counts.items() if count}


def count(verb, job, **arguments):
    return count_command(verb, job.pk, None, arguments, actor=actor())


def queue(verb, job, confirmation="", **arguments):
    return queue_command(verb, job.pk, None, arguments, actor=actor(), confirmation=confirmation)


def stale(*jobs):
    for job in jobs:
        run_commands(job.pk)
    frames = Frame.objects.filter(layer__job__in=jobs).order_by("pk")
    return [str(frame) for frame in frames if frame.is_stale]


def test_counts_are_of_frames_and_bookings_of_chunks():
    add_host(cores=2)
    job = submit(CHUNKED, max_retries=0)
    assert (counts(job), job.layers.get().demand.waiting) == ({"waiting": 22}, 5)
    cycle()
    assert counts(job) == {"waiting": 12, "running": 10}
    finish(live_grants()[:1], "failed")
    assert counts(job) == {"waiting": 7, "running": 10, "dead": 5}
    layer = job.layers.get()
    assert list(chunk_counts([layer])[layer.pk].values()) == [2, 0, 2, 0, 1, 0]
    assert count("kill-frames", job).count == command("kill-frames", job).changed == 10
    assert command("kill-frames", job).changed == 0
    assert command("reorder-frames", layer, range="1021", order="first").changed == 2
    assert count("eat-frames", job).count == command("eat-frames", job).changed == 5
    shift = Shift(timezone.now() - timedelta(hours=1), 10)
    assert (shift.eaten_frames, shift.eaten.rows[0].range) == (5, "1001-1005")


def test_an_estimate_goes_by_chunks_since_each_is_timed_whole():
    add_host(cores=1)
    job = submit(CHUNKED)
    Layer.objects.update(timed=1, run_seconds=3600, run_seconds_squared=3600**2)
    assert forecast_of(job).core_hours_left == pytest.approx(5)


def test_the_migration_turns_stored_counts_of_chunks_into_frames():
    job = submit(CHUNKED, {"name": "movie", "depends": ["render"]})
    command("eat-frames", job, range="1021-1022")
    Frame.objects.update(size=1)
    Layer.objects.update(chunk_count=0, waiting_chunks=0)
    Layer.objects.filter(name="render").update(waiting=4, eaten=1)
    Job.objects.update(waiting=4, eaten=1)
    migration = import_module("layers.migrations.0005_count_frames")
    migration.count_frames(apps, SimpleNamespace(connection=connection))
    assert counts(job) == {"waiting": 20, "depend": 1, "eaten": 2}


@pytest.mark.parametrize("verb", ["eat-frames", "mark-done-frames"])
def test_a_range_that_cuts_a_chunk_is_refused_with_those_that_work(verb):
    job = submit(CHUNKED)
    for ask in (count, queue):
        with pytest.raises(ValidationError, match=r"1011-1015 .* Choose 1011-1020 or 1016-1020"):
            ask(verb, job, range="1013-1020")
    assert command(verb, job, range="1011-1020").changed == 10


def test_a_cut_is_judged_again_when_the_command_is_applied():
    add_host()
    job = submit(CHUNKED)
    queued = queue("kill-frames", job, range="1003")
    cycle()
    run_commands(job.pk)
    queued.refresh_from_db()
    assert (queued.state, queued.error.endswith("Choose 1001-1005.")) == ("failed", True)
    assert not Grant.objects.filter(cause="killed").exists()


def test_a_confirmed_command_spares_what_came_later_and_is_queued_once():
    add_host(cores=2)
    job = submit({"frames": "1-4"}, max_retries=0)
    cycle()
    finish(live_grants(), "failed")
    counted = count("eat-frames", job)
    assert (counted.count, bool(counted.confirmation)) == (2, True)
    finish(live_grants(), "failed")
    first, again = (queue("eat-frames", job, counted.confirmation) for _ in range(2))
    run_commands(job.pk)
    assert first == again == Command.objects.get()
    assert states(job.layers.get()) == {1: "eaten", 2: "eaten", 3: "dead", 4: "dead"}
    other = submit()
    queue("mark-done-frames", other, counted.confirmation)
    run_commands(other.pk)
    assert counts(other) == {"waiting": 1}
    with pytest.raises(ValidationError, match="damaged"):
        queue("eat-frames", job, counted.confirmation[1:])


def test_a_retry_of_a_killed_job_counts_all_that_it_starts_again():
    add_host(cores=1)
    job = submit(CHUNKED)
    cycle()
    finish(live_grants())
    assert command("kill", job).changed == 5
    finish(live_grants(), "killed")
    assert command("retry-frames", job, state=["dead"]).changed == 0
    assert state_of(job) == "killed"
    assert count("retry-frames", job).count == command("retry-frames", job).changed == 17
    run_to_end()
    assert (state_of(job), counts(job)) == ("succeeded", {"succeeded": 22})


def test_a_retry_of_one_frame_of_a_killed_job_runs_only_that():
    add_host(cores=2)
    job = submit({"frames": "1-3"}, COMP)
    render, comp = job.layers.all()
    cycle()
    command("kill", job)  # Frames 1 and 2 have yet to stop.
    assert command("retry-frames", render, range="3").changed == 1
    finish(live_grants(), "killed")
    assert (state_of(job), running(render)) == ("active", [3])
    finish(live_grants())
    assert (state_of(job), live_grants()) == ("killed", [])
    assert "killed too" in command("retry-frames", comp, range="1").error
    assert command("retry-frames", job).changed == 5
    run_to_end()
    assert state_of(job) == "succeeded"


def test_a_retry_leaves_dependants_stale_in_every_job_and_one_retry_redoes_them():
    add_host()
    job = submit({"frames": "1-3"}, COMP)
    movie = submit({"name": "movie", "depends": [{"job": job.pk, "layer": "comp"}]})
    review = submit({"name": "review", "depends": [{"job": movie.pk}]})
    run_to_end()
    render = job.layers.get(name="render")
    asked = count_command("retry-frames", job.pk, render.pk, {"range": "2"}, actor=actor())
    assert (asked.count, asked.elsewhere, asked.stale) == (1, 0, 3)
    assert command("retry-frames", render, range="2").made_stale == 3
    run_to_end()
    assert stale(job, movie, review) == ["comp 2", "movie 1", "review 1"]

    redo = count("retry-frames", job, stale=True, dependants=True)
    assert (redo.count, redo.elsewhere, redo.stale) == (1, 2, 0)
    before = Grant.objects.latest("pk").pk
    queue("retry-frames", job, redo.confirmation, stale=True, dependants=True)
    assert stale(job, movie, review) == []
    run_to_end()
    redone = Grant.objects.filter(pk__gt=before).order_by("pk")
    assert [str(Frame.objects.get(pk=g.unit)) for g in redone] == ["comp 2", "movie 1", "review 1"]
    assert stale(job, movie, review) == []


def test_a_running_dependant_ends_stale_and_can_be_accepted():
    add_host()
    job = submit({"frames": "1-3"}, COMP)
    cycle()
    finish(live_grants())
    command("retry-frames", job.layers.get(name="render"), range="1")
    run_to_end()
    assert stale(job) == ["comp 1"]
    assert command("mark-done-frames", job, stale=True).changed == 1
    assert stale(job) == []


def test_the_handover_tells_what_the_farm_did_by_itself():
    host = add_host()
    submit()
    run_to_end()
    record_event("host_quarantined", "node is quarantined.", host_id=host.pk)
    by_farm = Shift(timezone.now() - timedelta(hours=1), 10).by_farm
    assert [event.message for event in by_farm.rows] == ["node is quarantined."]
