"""Seeded nights, forecast and then run cycle by cycle with the same frame times."""

from dataclasses import replace
from statistics import median

import pytest

from layers.forecast import playback
from layers.forecast.changes import JobChange, changed
from layers.forecast.farm import Farm, LayerLeft, Pace
from layers.forecast.play import play
from sessions.planner.views import (
    DemandView,
    HostView,
    LimitView,
    PoolView,
    SessionView,
    Shape,
    Size,
    Snapshot,
)
from tests.layers.forecast.nights import GB, NOW, random_farm, real_finishes


def errors(farm):
    jobs = play(farm, ranges=False).jobs
    real = real_finishes(farm)
    return [abs(jobs[key].finish.timestamp() - at) / (at - NOW) for key, at in real.items()]


@pytest.mark.parametrize("seed", range(20))
def test_a_small_farm_is_played_exactly(seed):
    farm = random_farm(seed, hosts=2 + seed % 3, jobs=6, frames=24, spread=0.3 * (seed % 2))
    assert play(farm).exact
    assert max(errors(farm)) < 1e-4


@pytest.mark.parametrize(("hosts", "jobs", "frames"), [(8, 20, 60), (30, 40, 160)])
def test_a_larger_farm_is_played_nearly(hosts, jobs, frames):
    farm = random_farm(1, hosts=hosts, jobs=jobs, frames=frames, spread=0.3)
    assert not play(farm, ranges=False).exact
    assert median(errors(farm)) < 0.05


def test_a_change_leaves_alone_the_jobs_on_other_hosts():
    farm = random_farm(2, hosts=30, jobs=40, frames=160, spread=0.3)
    snapshot, size = farm.snapshot, Size(8000, 8 * GB)
    apart = replace(
        snapshot,
        hosts=[*snapshot.hosts, HostView(99, "mac", size, shell="cmd")],
        pools={**snapshot.pools, 9: PoolView(9, "own")},
        sessions={**snapshot.sessions, 99: SessionView(99, 9)},
        demands={
            **{
                k: d._replace(shape=d.shape._replace(shell="sh"))
                for k, d in snapshot.demands.items()
            },
            990: DemandView(990, 99, Shape(Size(1000, GB), shell="cmd"), 0),
        },
    )
    own = LayerLeft(990, 99, "render", 200, 200, pace=Pace(300, 0.3))
    farm = replace(farm, snapshot=apart, layers={**farm.layers, 990: own})
    before, after = play(farm).jobs, play(changed(farm, [JobChange(40, {"priority": 99})])).jobs
    assert after[40].finish < before[40].finish
    assert after[99] == before[99]


def one_layer(chunks, seconds, need, *, hosts=200, limit=None, **demand):
    views = [HostView(key, f"node{key}", Size(32_000, 64 * GB)) for key in range(1, hosts + 1)]
    shape = Shape(need, whole_host=demand.pop("whole_host", False))
    snapshot = Snapshot(
        NOW,
        views,
        {1: PoolView(1, "default")},
        {1: SessionView(1, 1)},
        {1: DemandView(1, 1, shape, 0, limit_ids=(1,) if limit else (), **demand)},
        {1: limit} if limit else {},
    )
    return Farm(snapshot, {1: LayerLeft(1, 1, "render", chunks, chunks, pace=Pace(seconds))})


@pytest.mark.parametrize(
    ("need", "more", "at_once"),
    [
        (Size(4000, GB), {}, 1600),
        (Size(12_000, GB), {}, 400),
        (Size(1000, 40 * GB), {}, 200),
        (Size(1, GB), {"whole_host": True}, 200),
        (Size(1000, GB), {"max_per_host": 3}, 600),
        (Size(4000, GB), {"limit": LimitView(1, "nuke", 7)}, 7),
        (Size(4000, GB), {"limit": LimitView(1, "nuke", 7, per_host=True)}, 56),
    ],
)
def test_a_million_frames_are_packed_as_single_hosts_would_hold_them(need, more, at_once):
    job = play(one_layer(1_000_000, 10, need, **more), ranges=False).jobs[1]
    assert job.finish.timestamp() - NOW == pytest.approx(10_000_000 / at_once, rel=0.06)


def test_hosts_played_as_one_do_not_fit_a_larger_frame():
    job = play(one_layer(10_000, 10, Size(1000, 65 * GB))).jobs[1]
    assert job.why_not == "Nothing open to it can run render."


def test_jobs_past_the_effort_allowed_say_so(monkeypatch):
    monkeypatch.setattr(playback, "MOST_EFFORT", 150_000)
    jobs = play(random_farm(1, hosts=30, jobs=40, frames=160)).jobs.values()
    assert any(job.finish for job in jobs)
    assert all(job.finish or "the forecast looks only" in job.why_not for job in jobs)
    assert not all(job.finish for job in jobs)


def test_a_drivers_requests_keep_the_room_that_they_get():
    farm = one_layer(16, 600, Size(4000, GB), hosts=1)
    snapshot = farm.snapshot
    request = DemandView(2, 2, Shape(Size(8000, GB)), 2, kind="request")
    shared = replace(
        snapshot,
        sessions={**snapshot.sessions, 2: SessionView(2, 1, kind="driver", priority=90)},
        demands={**snapshot.demands, 2: request},
    )
    jobs = play(replace(farm, snapshot=shared)).jobs
    assert {key: job.finish.timestamp() - NOW for key, job in jobs.items()} == {1: 2400}
