"""A layer's range, chunk and pause change while it runs."""

import pytest
from rest_framework.exceptions import PermissionDenied, ValidationError

from layers.actions.dependencies import add_dependency
from layers.actions.unblocking import unblock_frames
from layers.commands.queue import run_commands
from layers.dependencies.outside import UpstreamJobs
from layers.launch.revisions import started_with
from layers.models import Frame, Layer
from layers.provider import LayerProvider
from layers.why.jobs import why_job
from sessions.common.errors import Conflict
from sessions.models import Event, Grant, Session
from tests.support.ledger import (
    actor,
    add_host,
    change,
    command,
    cycle,
    finish,
    live_grants,
    recut,
    run_to_end,
    running,
    state_of,
    states,
    submit,
)

pytestmark = pytest.mark.usefixtures("checked", "two_cores")

SPAN = ["render", "{start}", "{end}"]


@pytest.fixture
def two_cores(db):
    return add_host(cores=2)


def one_layer(frames, **settings):
    return submit({"frames": frames, "command": SPAN, **settings}).layers.get()


def chunks(layer):
    return dict(layer.frames.order_by("number").values_list("frames", "state"))


def stale(layer):
    return [frame.frames for frame in layer.frames.order_by("number") if frame.is_stale]


def on(layer, kind, **more):
    return [{"layer": layer, "type": kind, **more}]


def test_finished_work_is_kept_and_the_rest_follows_the_range(wrangler):
    layer = one_layer("1-6")
    cycle()
    finish(live_grants())
    path, body = f"layers/{layer.pk}/", {"frames": "2-3,6-8"}
    counted = wrangler.call("patch", path, body | {"preview": True}, expect=200)
    assert counted["effects"] == [
        "Adds 2 frames.",
        "Stops 1 frame now running.",
        "Drops 3 frames, of which 1 had succeeded; their files stay.",
    ]
    assert list(states(layer)) == [1, 2, 3, 4, 5, 6]
    assert {grant.cause for grant in live_grants()} == {""}
    body["confirmation"] = counted["confirmation"]
    assert wrangler.call("patch", path, body, expect=200)["frames"] == "2-3,6-8"
    assert [grant.cause for grant in live_grants()] == ["", "killed"]
    run_to_end()
    assert states(layer) == dict.fromkeys([2, 3, 6, 7, 8], "succeeded")
    assert set(layer.frames.values_list("attempts", flat=True)) == {1}
    assert Grant.objects.count() == 7  # The dropped frames' attempts stay in the accounts.
    recut(layer, frames="1-9")
    wrangler.call("patch", path, body, expect=200)  # A repeat does nothing.
    assert len(states(layer)) == 9


def test_a_confirmation_is_for_that_change_of_that_range(wrangler):
    layer = one_layer("1-6")
    path = f"layers/{layer.pk}/"
    counted = wrangler.call("patch", path, {"frames": "1-3", "preview": True}, expect=200)
    signed = {"confirmation": counted["confirmation"]}
    wrangler.refusal("patch", path, {"frames": "1-2"} | signed)
    recut(layer, frames="1-60")
    wrangler.refusal("patch", path, {"frames": "1-3"} | signed, expect=409)
    assert len(states(layer)) == 60


@pytest.mark.parametrize("body", [{"frames": "x"}, {"frames": ""}, {"chunk": 0}, {"chunk": 2}])
def test_a_bad_change_loses_nothing(wrangler, body):
    layer = one_layer("1-3", command=["render", "{frame}"])
    wrangler.refusal("patch", f"layers/{layer.pk}/", {"min_cores": 2} | body)
    assert list(chunks(layer)) == ["1", "2", "3"]


def test_a_job_stays_within_its_most_frames():
    job = submit({"frames": "1-2"}, {"name": "other"})
    with pytest.raises(ValidationError, match="at most 1,000,000"):
        recut(job.layers.first(), frames="1-1000000")


def test_a_new_chunk_recuts_only_what_has_not_finished(wrangler):
    layer = one_layer("1-16", chunk=4)
    cycle()
    finish(live_grants()[:1])
    assert recut(layer, chunk=1).recut == 4
    waiting = dict.fromkeys(["13", "14", "15", "16"], "waiting")
    assert chunks(layer) == {"1-4": "succeeded", "5-8": "running", "9-12": "running", **waiting}
    [found] = wrangler.read_all("frames/", layer=layer.pk, range="3")
    assert found["frames"] == "1-4"
    with pytest.raises(ValidationError):  # A retry of 1-4 would render only frame 1.
        change(layer, command=["render", "{frame}"])


def test_a_cut_finished_chunk_keeps_its_frames_and_its_attempt(wrangler):
    layer = one_layer("1-8", chunk=8, outputs=["a.{frame}.png"])
    run_to_end()
    recut(layer, frames="1-3,6-7")
    assert chunks(layer) == {"1-3": "succeeded", "6-7": "succeeded"}
    assert state_of(layer.job) == "succeeded"
    [attempt] = wrangler.read_all(f"frames/{layer.frames.get(number=6).pk}/attempts/")
    assert attempt["command"] == ["render", "1", "8"]
    command("retry-frames", layer, range="6-7")
    cycle()
    [started] = started_with(live_grants()).values()
    assert started.command == ["render", "6", "7"]


def test_a_file_that_holds_a_whole_cut_chunk_is_made_again():
    layer = one_layer("1-8", chunk=4, outputs=["a.{start}-{end}.mov"])
    run_to_end()
    assert recut(layer, frames="1-6").redone == 2
    assert chunks(layer) == {"1-4": "succeeded", "5-6": "waiting"}
    assert state_of(layer.job) == "active"


def test_a_cut_running_chunk_starts_again_only_once_its_process_has_gone():
    layer = one_layer("1-8", chunk=8)
    cycle()
    assert recut(layer, frames="1-5").stopped == 8
    cycle()
    [old] = live_grants()
    assert chunks(layer) == {"1-5": "depend"}
    assert "a dropped chunk to stop" in why_job(layer.job).summary
    finish([old], "killed")
    assert chunks(layer) == {"1-5": "running"}


def test_dependants_follow_and_ended_jobs_are_only_marked_stale():
    job = submit(
        {"frames": "1-2"},
        {"name": "comp", "frames": "1-2", "depends": on("render", "frame_by_frame")},
        {"name": "movie", "depends": ["comp"]},
    )
    render, comp, movie = job.layers.all()
    other = submit({"frames": "2-3", "depends": on("render", "frame_by_frame", job=job.pk)})
    later = submit({"depends": [{"job": job.pk}]})
    run_to_end()
    run_to_end()
    assert recut(render, frames="1-4").stale == 2
    run_commands(later.pk)
    assert (stale(other.layers.get()), stale(later.layers.get())) == (["3"], ["1"])
    assert stale(comp) == stale(movie) == []
    recut(comp, frames="1-4")
    recut(other.layers.get(), frames="2-4")
    assert states(movie) == {1: "depend"}
    cycle()
    assert (running(render), running(comp)) == ([3, 4], [])
    finish(live_grants()[1:])
    cycle()
    assert states(comp)[3] == "depend"
    assert "depend" not in (states(comp)[4], states(other.layers.get())[4])


def test_a_simulation_closes_its_gap_and_starts_again_after_a_new_start():
    layer = one_layer("3-6", depends=on("render", "previous_frame"))
    cycle()
    finish(live_grants())
    recut(layer, frames="3,5-6")
    finish(live_grants(), "killed")
    assert running(layer) == [5]
    recut(layer, frames="2-3,5-6")
    finish(live_grants(), "killed")
    assert states(layer) == {2: "running", 3: "depend", 5: "depend", 6: "depend"}


def test_frames_that_were_told_the_last_frame_are_redone_when_it_changes():
    layer = one_layer("1-4", chunk=2, command="slate {frames} of $FARM_LAST_FRAME")
    run_to_end()
    assert recut(layer, frames="0-4").remade == 0
    assert recut(layer, frames="0-3").remade == 3
    assert chunks(layer) == {"0": "waiting", "1-2": "waiting", "3": "waiting"}


def shot(**settings):
    movie = {"name": "movie", "command": "encode 0001 0003", "depends": ["render"]}
    return submit({"frames": "1-3"}, movie, {"name": "mail", "depends": ["movie"]}, **settings)


@pytest.mark.parametrize("frames", ["1-4", "1-2"])
def test_the_movie_of_the_old_range_is_made_again_before_the_job_succeeds(frames):
    render, movie, mail = shot().layers.all()
    run_to_end()
    report = recut(render, frames=frames)
    assert (report.remade, report.stale, state_of(render.job)) == (2, 0, "active")
    assert "Redoes 2 frames made from the old range, in movie, mail." in report.effects
    assert "The command of movie seems to name the old range: set it too." in report.effects
    run_to_end()
    order = Grant.objects.order_by("pk").values_list("demand", flat=True)
    assert list(order[5:]) == [render.pk] * (frames == "1-4") + [movie.pk, mail.pk]
    assert state_of(render.job) == "succeeded"


def test_a_running_movie_starts_again_in_an_active_job_that_the_editor_may_change():
    ann, layer = actor("ann", "artist"), one_layer("1-2")
    Session.objects.filter(pk=layer.job_id).update(user=ann.user)
    hers = submit({"depends": [{"job": layer.job_id}]}, by=ann).layers.get()
    his = submit({"depends": [{"job": layer.job_id}]}, by=actor("bob", "artist")).layers.get()
    cycle()
    finish(live_grants())
    cycle()
    report = recut(layer, by=ann, frames="1-3")
    run_commands(his.job_id)
    assert (report.remade, report.stale, stale(his)) == (1, 1, ["1"])
    finish(live_grants(hers))  # Its success comes too late to count.
    assert (states(hers), running(layer)) == ({1: "depend"}, [3])


def test_a_movie_that_was_lost_with_its_host_is_not_adopted_after_a_new_range():
    render, movie, _ = shot().layers.all()
    for _ in range(3):
        cycle()
        finish(live_grants(render))
    [lost] = live_grants(movie)
    change(movie, paused=True)
    finish([lost], "host_lost")
    assert LayerProvider().may_adopt(lost.unit, lost.pk)
    recut(render, frames="1-2")
    assert not LayerProvider().may_adopt(lost.unit, lost.pk)


def test_a_frame_that_was_marked_done_is_not_replaced():
    render, movie, _ = shot().layers.all()
    command("mark-done-frames", movie)
    assert recut(render, frames="1-4").stale == 1
    assert states(movie) == {1: "succeeded"}


def test_keep_stale_keeps_the_movie_and_the_jobs_end_says_so(wrangler):
    render, movie, _ = shot().layers.all()
    run_to_end()
    path, body = f"layers/{render.pk}/", {"frames": "1-4", "keep_stale": True}
    counted = wrangler.call("patch", path, body | {"preview": True}, expect=200)
    assert (counted["remade"], counted["stale"]) == (0, 2)
    body["confirmation"] = counted["confirmation"]
    wrangler.call("patch", path, body | {"keep_stale": False}, expect=400)
    wrangler.call("patch", path, body, expect=200)
    run_to_end()
    assert stale(movie) == ["1"]
    ending = Event.objects.filter(kind="job_succeeded").latest("pk")
    assert ending.message == "Job job succeeded, with 2 stale frames."


def test_waiting_for_a_frame_that_goes_is_waiting_for_its_layer():
    layer = one_layer("1-4")
    waiter = submit({"depends": [{"job": layer.job_id, "layer": "render", "frame": 4}]})
    recut(layer, frames="1-3")
    assert waiter.depends.values_list("on_layer", "on_frame").get() == (layer.pk, None)


def test_a_job_being_linked_to_the_old_chunks_is_refused():
    layer, waiter = one_layer("1-4"), one_layer("1-4")
    entry = {"type": "frame_by_frame", "job": layer.job_id, "layer": "render"}
    add_dependency(entry, waiter.job_id, waiter.pk, actor=actor())
    upstream = UpstreamJobs([entry])
    recut(layer, frames="1-3")
    with pytest.raises(Conflict, match="just changed"):
        upstream.lock_and_catch_up(waiter.job_id)


def test_a_wranglers_cut_and_pause_hold_against_the_owner(artist):
    owner = actor(artist.user.username)
    layer = submit({"frames": "1-9"}, by=owner).layers.get()
    recut(layer, frames="1-4", paused=True)
    recut(layer, by=owner, frames="1-3")
    for undo in ({"frames": "1-5"}, {"paused": False}):
        with pytest.raises(PermissionDenied, match="holds until"):
            recut(layer, by=owner, **undo)


def test_a_killed_job_stays_killed():
    layer = one_layer("1-2")
    command("kill", layer.job)
    assert "stays killed" in recut(layer, frames="1-4").effects[-1]
    cycle()
    assert live_grants() == []


def test_a_paused_layer_starts_nothing_and_says_so(wrangler):
    job = submit({"frames": "1-3", "paused": True}, {"name": "other"})
    layer = Layer.objects.get(name="render")
    run_to_end()
    assert Frame.objects.filter(state="succeeded").get().layer.name == "other"
    [reason] = wrangler.read(f"layers/{layer.pk}/why/")["reasons"]
    assert (reason["code"], reason["message"]) == ("paused", "It is paused")
    wrangler.call("patch", f"layers/{layer.pk}/", {"paused": False}, expect=200)
    cycle()
    change(layer, paused=True)
    run_to_end()
    assert list(states(layer).values()) == ["succeeded", "succeeded", "waiting"]
    assert state_of(job) == "active"


@pytest.mark.parametrize("kind", ["frame_by_frame", "previous_frame", "whole"])
def test_a_frame_that_was_unblocked_stays_so_and_added_frames_wait(kind):
    waits = {"name": "comp", "frames": "2-5", "depends": [{"layer": "render", "type": kind}]}
    job = submit({"frames": "1-6"}, waits, paused=True)
    render, comp = job.layers.all()
    unblock_frames(job.pk, [comp.frames.get(number=3).pk], actor=actor())
    recut(render, frames="1-7")
    recut(comp, frames="2-7")
    assert [number for number, state in states(comp).items() if state != "depend"] == [3]
