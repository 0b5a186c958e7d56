import pytest

from layers.actions.approval import approve_layer
from tests.layers.forecast.farms import finishes, forecast, frames, job_of, why_not
from tests.support.ledger import actor, add_host, cycle, finish, live_grants

pytestmark = pytest.mark.django_db


def on(layer, kind="whole", **more):
    return [{"layer": layer, "type": kind, **more}]


@pytest.mark.parametrize(
    ("depends", "minutes"),
    [
        (on("sim"), 40 + 30),
        (on("sim", "frame_by_frame"), 40 + 30),
        (on("sim", "previous_frame"), 30 + 30),
        (on("sim", "any_frame"), 10 + 30),
        (on("sim", frame=2), 20 + 30),
        (on("sim", frame=3, for_frame=1), 30 + 30),
        (on("sim", when="ended"), 40 + 30),
        (on("sim", when="failed"), 40),
    ],
)
def test_each_kind_lets_its_layer_start_when_it_should(depends, minutes):
    add_host(cores=16)
    sim = frames(4, "sim", depends=on("sim", "previous_frame"))
    assert finishes(job_of(sim, frames(4, minutes=30, depends=depends))) == [minutes]


@pytest.mark.parametrize(("kind", "minutes"), [("whole", 80), ("frame_by_frame", 50)])
def test_a_layer_trails_another_frame_by_frame(kind, minutes):
    add_host(cores=16)
    job = job_of(
        frames(4, "sim", max_per_host=1), frames(4, max_per_host=1, depends=on("sim", kind))
    )
    assert finishes(job) == [minutes]


def test_a_shorter_range_waits_only_for_its_own_frames():
    add_host(cores=16)
    sim = job_of(frames(20, "sim", max_per_host=1))
    comp = job_of(frames(4, chunk=2, depends=on("sim", "frame_by_frame", job=sim.pk)))
    assert finishes(sim, comp) == [200, 50]


def test_a_job_waits_for_another_and_names_it():
    add_host(cores=4)
    first = job_of(frames(8), name="first")
    second = job_of(frames(4, depends=[{"job": first.pk}]), priority=90)
    assert finishes(first, second) == [20, 30]
    assert forecast().jobs[second.pk].blocked_by == f"job {first.pk} (first)"


def test_dead_frames_stop_what_needs_them_and_start_the_clean_up():
    add_host(cores=2)
    job = job_of(
        frames(4),
        frames(1, "tell", minutes=5, depends=on("render", when="failed")),
        max_retries=0,
    )
    comp = job_of(frames(4, "comp", depends=on("render", "frame_by_frame", job=job.pk)), priority=1)
    after = job_of(frames(1, "sweep", depends=[{"job": job.pk, "when": "ended"}]))
    cycle()
    finish(live_grants()[:1], "failed")
    assert finishes(job, comp, after) == [25, None, 35]
    assert why_not(comp) == "comp waits for render, which has dead frames."


def test_an_approval_to_come_leaves_only_an_earliest_finish():
    add_host(cores=4)
    job = job_of(frames(4, "test"), frames(4, approval=True, depends=["test"]))
    behind = job_of(frames(1, depends=[{"job": job.pk}]))
    found = forecast().jobs[job.pk]
    assert (found.finish, found.why_not) == (None, "Its layer render needs approval.")
    assert found.earliest
    assert why_not(behind) == f"It waits for job {job.pk}, which is not moving."
    approve_layer(job.layers.get(name="render").pk, actor=actor())
    assert finishes(job, behind) == [20, 30]
