from math import exp
from random import Random

import pytest

from layers.forecast.farm import HostKind
from layers.forecast.pace import Timing, measure, stragglers
from layers.forecast.reading import read_farm
from layers.forecast.speeds import host_speeds
from layers.history.values import LikeSource, LikeTime
from sessions.models import Grant, Slot
from tests.layers.forecast.farms import finishes, frames
from tests.support.ledger import add_host, cycle, finish, live_grants, submit

SOURCE = LikeSource(1, "render", 1, "sh010", "command")


def pace_of(finished, running=(), place=0.5, like=None):
    return measure(finished, running, place=place, chunks_left=100, chunk_frames=1, like=like)


def test_the_first_frames_to_finish_are_not_taken_for_the_usual():
    dice = Random(1)
    times = [600 * dice.lognormvariate(0, 0.4) for _ in range(200)]
    finished = [Timing(dice.random() / 2, each) for each in times if each < 450]
    running = [Timing(dice.random() / 2, 450) for each in times if each >= 450]
    assert pace_of(finished).seconds < 400
    assert pace_of(finished, running).seconds == pytest.approx(sum(times) / 200, rel=0.15)


def test_a_shot_that_grows_heavier_is_expected_to_stay_so():
    pace = pace_of([Timing(n / 100, 100 * exp(n / 100)) for n in range(50)])
    assert 100 * exp(0.5) < pace.seconds < 100 * exp(0.75)
    assert pace.drift > 0


def test_slow_first_frames_do_not_promise_ever_quicker_ones():
    times = [10.6, 10.5, 10.4] + [10.05] * 16
    pace = pace_of([Timing(n / 180, each) for n, each in enumerate(times)], place=19 / 180)
    assert pace.seconds == pytest.approx(10.05, rel=0.05)


def test_a_frame_that_hangs_is_flagged_and_slows_no_other():
    pace = pace_of([Timing(n / 100, 100) for n in range(20)], [Timing(0, 9000)])
    assert pace.overdue
    assert pace.seconds == pytest.approx(100)


@pytest.mark.parametrize(
    ("finished", "running", "least", "most"),
    [
        ([], [], 595, 605),
        ([], [Timing(0, 900)] * 10, 1000, 2000),
        ([Timing(0, 500)], [], 500, 600),
        ([Timing(0, 10)], [], 9.9, 10.1),
    ],
)
def test_like_work_gives_way_to_a_layers_own_frames(finished, running, least, most):
    pace = pace_of(finished, running, place=0, like=LikeTime(600, 120, 0.15, 1000, SOURCE))
    assert least < pace.seconds < most
    assert pace.borrowed_from == (None if finished else SOURCE)


def test_like_work_that_is_far_out_and_doubted_leaves_the_spread_alone():
    like = LikeTime(1, 0.3, 3, 1000, None)
    pace = pace_of([Timing(0, 960), Timing(0.01, 1220)], [Timing(0.02, 400)], place=0.02, like=like)
    assert pace.spread < 0.4
    assert pace.seconds == pytest.approx(1100, rel=0.15)


def test_speeds_come_from_layers_that_ran_on_several_kinds():
    old, new, other = (HostKind(cores, 64, 0) for cores in (8000, 16_000, 32_000))
    mixed = [[(old, 2 * seconds)] * 50 + [(new, seconds)] * 50 for seconds in (10, 900)]
    speeds = host_speeds([*mixed, [(other, 5000)] * 50])
    assert speeds[new] / speeds[old] == pytest.approx(2, rel=0.05)
    assert other not in speeds


@pytest.mark.django_db
def test_a_warm_slot_pays_for_its_start_once():
    add_host(cores=1, capabilities=["slots"])
    job = submit(frames(6, setup=["load"]))
    cycle()
    finish(live_grants(), run_time=900)
    finish(live_grants(), run_time=300)
    Slot.objects.update(start_seconds=600)
    assert Grant.objects.filter(slot__isnull=False).count() == 3
    assert finishes(job) == [20]
    add_host("cold", cores=1, capabilities=["slots"])
    assert finishes(job) == [15]


@pytest.mark.django_db
def test_attempts_that_failed_are_expected_again():
    add_host(cores=1)
    job = submit(frames(20))
    cycle()
    for _ in range(2):
        finish(live_grants(), "failed", run_time=300)
        finish(live_grants(), run_time=600)
    assert read_farm().layers[job.layers.get().pk].pace.retries == 1
    assert finishes(job) == [pytest.approx(18 * 15, rel=0.03)]


@pytest.mark.django_db
@pytest.mark.parametrize(("failures", "least", "most"), [(1, 0.02, 0.08), (5, 0.85, 1)])
def test_a_layer_that_fails_far_more_than_the_farm_is_believed(failures, least, most):
    add_host(cores=20)
    submit(frames(41))
    cycle()
    for _ in range(2):
        finish(live_grants(), run_time=600)
    job = submit(frames(60, min_cores=19))
    cycle()
    for cause in ["failed", "succeeded"] * failures + ["succeeded"] * (10 - failures):
        finish([one for one in live_grants() if one.session_id == job.pk], cause, run_time=600)
    assert least < read_farm().layers[job.layers.get().pk].pace.retries <= most


@pytest.mark.django_db
def test_frames_that_die_are_expected_to_use_their_retries():
    add_host(cores=1)
    job = submit(frames(44), max_retries=2)
    cycle()
    for cause in ["succeeded"] * 3 + ["failed"] * 3:
        finish(live_grants(), cause, run_time=600)
    assert finishes(job) == [pytest.approx(10 * 60, rel=0.03)]


def test_stragglers_are_counted_over_the_farm_and_left_out_of_a_layers_mean():
    seconds = [100] * 49 + [300]
    assert stragglers([seconds, [7] * 50, [1, 900]]) == (0.01, 3)
    pace = pace_of([Timing(n / 100, each) for n, each in enumerate(seconds)])
    assert (pace.seconds, pace.spread) == (pytest.approx(100), 0)


@pytest.mark.parametrize("seed", range(5))
def test_any_times_give_a_pace_within_reason(seed):
    dice = Random(seed)
    for _ in range(400):
        usual, spread = 10 ** dice.uniform(-3, 5), dice.choice([0, 0.01, 0.3, 3])
        finished, running = (
            [
                Timing(dice.choice([0, dice.random()]), scale * dice.lognormvariate(0, spread))
                for _ in range(dice.choice([0, 1, 2, 5, 40]))
            ]
            for scale in (usual, usual * dice.choice([0, 0.5, 1.01, 1000]))
        )
        past = 10 ** dice.uniform(-3, 5)
        like = LikeTime(past, past * dice.choice([0, 0.3]), dice.choice([0.15, 3]), 1000, None)
        like = dice.choice([None, like])
        if pace := pace_of(finished, running, dice.random(), like):
            seen = [each.seconds for each in (*finished, *running)] + [past] * bool(like)
            assert 0 < pace.seconds < 10 * max(*seen, 0.001)
            assert 0 <= pace.doubt <= 1.2


@pytest.mark.django_db
@pytest.mark.parametrize(("uneven", "parts"), [(1, [0.05, 0, 0]), (2, [0.033] * 3)])
def test_one_layers_stragglers_are_not_expected_of_the_others(uneven, parts):
    add_host(cores=3)
    jobs = [submit(frames(30), max_cores=1) for _ in range(3)]
    cycle()
    for turn in range(20):
        for place, grant in enumerate(sorted(live_grants(), key=lambda each: each.session_id)):
            finish([grant], run_time=3000 if turn == 9 and place < uneven else 600)
    layers = read_farm().layers
    assert [layers[job.layers.get().pk].pace.stragglers for job in jobs] == parts
