"""What like layers say of the time that a layer's chunks will take."""

import pytest
from django.db import connection

from layers.actions.settings import update_job
from layers.history.finding import NEWEST
from layers.history.times import like_times
from layers.history.values import LikeSource
from layers.queries import history_sql
from tests.layers.history.past import new, ran, render, take
from tests.support.ledger import actor, add_host, change, cycle, live_grants, submit

SHOT = {"show": "ocean", "shot": "sh010"}


@pytest.fixture(autouse=True)
def host(checked):
    add_host()


def time_of(layer):
    return like_times([layer.pk]).get(layer.pk)


def about(seconds):
    return pytest.approx(seconds, rel=0.05)


def test_a_new_version_takes_what_the_last_did_and_says_which_that_was():
    old = ran(render(), 600, name="first try")
    like = time_of(new(render("sh010_v002", frames="1-50")))
    assert (like.seconds, like.millicores) == (about(600), 1000)
    assert like.source == LikeSource(old.pk, "render", old.job_id, "first try", "command")


def test_unlike_work_and_work_that_never_succeeded_say_nothing():
    ran({"command": ["nuke", "-x", "comp.nk"]})
    submit(render(), max_retries=0)
    cycle()
    take(live_grants(), 60, "failed")
    assert time_of(new(render())) is None


def test_the_closest_likeness_wins_and_is_the_least_doubted():
    layer = new(render("sh010_v009"), **SHOT)
    seen = []
    for scene, shot, seconds in [
        ("sh020_v001", "sh020", 100),
        ("lighting", "sh010", 200),
        ("sh010_v001", "sh010", 400),
    ]:
        ran(render(scene), seconds, show="ocean", shot=shot)
        seen.append(time_of(layer))
    ran(render("sh030_v001"), 800, show="ocean", shot="sh030")
    assert [(each.source.match, each.seconds) for each in [*seen, time_of(layer)]] == [
        ("similar", about(100)),
        ("shot", about(200)),
        ("command", about(400)),
        ("command", about(400)),
    ]
    assert seen[0].doubt > seen[1].doubt > seen[2].doubt


def test_recent_work_counts_most():
    ran(render("sh010_v001"), 100)
    newest = ran(render("sh010_v002"), 400)
    like = time_of(new(render("sh010_v003")))
    assert 250 < like.seconds < 400
    assert like.source.layer == newest.pk
    assert like.doubt > 0.5


def test_a_running_layer_counts_for_others_with_its_spread_but_not_for_itself():
    running = submit(render(frames="1-20")).layers.get()
    cycle()
    grants = live_grants()
    take(grants[:4], 100)
    take(grants[4:], 300)
    like = time_of(new(render("sh010_v002")))
    assert (like.seconds, like.deviation) == (about(200), about(100))
    assert time_of(running) is None


def test_times_are_scaled_for_chunks_and_cores_with_more_doubt():
    ran(render("sh010", "-s", "{start}", "-e", "{end}", min_cores=2), 100)

    def like(**settings):
        return time_of(new(render("sh010", "-s", "{start}", "-e", "{end}", **settings)))

    same, chunked = like(min_cores=2), like(min_cores=2, frames="1-10", chunk=5)
    wide, threadable = like(min_cores=4), like(min_cores=1, threadable=True)
    assert (chunked.seconds, wide.seconds) == (about(500), about(57))
    assert min(chunked.doubt, wide.doubt) > same.doubt
    assert (threadable.seconds, threadable.millicores) == (about(100), pytest.approx(2000))


def test_likeness_follows_edits():
    ran(render(), **SHOT)
    layer = new({"command": ["blender", "-b", "typo.blend"]})
    update_job(layer.job_id, SHOT, actor=actor())
    assert time_of(layer).source.match == "shot"
    change(layer, command=render()["command"])
    assert time_of(layer).source.match == "command"


def test_many_layers_take_two_queries_that_read_only_the_newest(django_assert_num_queries):
    submit(*(render(name=f"tile{number}") for number in range(200)))
    connection.cursor().execute("UPDATE layers_layer SET timed = 1, run_seconds = 5; ANALYZE")
    job = submit(*(render(name=f"tile{number}") for number in range(200, 220)))
    layers = list(job.layers.all())
    with django_assert_num_queries(2):
        assert len(like_times([layer.pk for layer in layers])) == 20

    askers = f'[{{"asker": 0, "but_layer": 0, "like_similar": {layers[0].like_similar}}}]'
    values = {"askers": askers, "for_time": True, "most": NEWEST}
    plan = connection.cursor().execute(f"EXPLAIN ANALYZE {history_sql.like_layers.text}", values)
    [scan] = [line for [line] in plan.fetchall() if "using layer_like_similar" in line]
    assert f"rows={NEWEST} loops=1" in scan
