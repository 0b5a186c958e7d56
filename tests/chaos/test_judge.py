"""Each of the judge's checks, shown able to fail on doctored evidence."""

import math

import pytest

from tests.chaos.claims import under_their_grants
from tests.chaos.judge import Attempt, Evidence, Output, judge
from tests.chaos.marks import Marks

# A run is named by its layer, its frame and its host: a1x is frame 1 of layer a, on host x.
IN_TURN = "+a1x -a1x +a2x -a2x +b1x -b1x +b2x -b2x"
A_AT_ONCE = "+a1x +a2y -a1x -a2y +b1x -b1x +b2x -b2x"
A1_TWICE_AT_ONCE = "+a1y +a1x .a1y -a1x +a2x -a2x +b1x -b1x +b2x -b2x"
A1 = ("job", "a", 1)


@pytest.fixture
def evidence(tmp_path):
    def of(story, *, fence=False, per=None, depends=None, cores=2):
        """`+` starts a run, `.` shows it alive and `-` ends it. The nth mark is made at n s."""
        kinds = {"+": "start", ".": "alive", "-": "end"}
        path = tmp_path / "marks"
        path.write_text(
            "".join(
                f"{kinds[sign]} {at} {layer}{frame}{host} job {layer} {frame} {host} 1\n"
                for at, (sign, layer, frame, host) in enumerate(story.split(), 1)
            )
        )
        runs = Marks(path).read_on().runs
        layers = [
            {"name": "a", "frames": "1-2", "limits": ["one"] if per else []},
            {"name": "b", "frames": "1-2", "depends": [{"layer": "a", "type": depends}]},
        ]
        if not depends:
            del layers[1]["depends"]
        return Evidence(
            jobs=[{"name": "job", "fence": fence, "layers": layers}],
            limits=[{"name": "one", "maximum": 1, "per": per}],
            cores=cores,
            runs=runs,
            states={run.frame: "succeeded" for run in runs.values()},
            flagged=set(),
            attempts={
                uuid: Attempt(run.frame, "succeeded" if run.finished else "host_lost")
                for uuid, run in runs.items()
            },
        )

    return of


def failed(evidence):
    return " ".join(judge(evidence))


def test_honest_evidence_passes(evidence):
    assert failed(evidence(IN_TURN, fence=True, per="frame", depends="whole", cores=1)) == ""


def test_a_frame_that_the_farm_forgot(evidence):
    assert failed(evidence("+a1x -a1x +a2x -a2x +b1x -b1x")) == "no_frame_lost"


def test_a_frame_that_is_still_waiting(evidence):
    doctored = evidence(IN_TURN)
    doctored.states[A1] = "waiting"
    assert failed(doctored) == "no_frame_lost"


def test_a_success_that_never_reached_its_end(evidence):
    doctored = evidence(IN_TURN.replace("-a1x", ""))
    doctored.attempts["a1x"].cause = "succeeded"
    assert failed(doctored) == "no_frame_lost"


def test_a_success_recorded_twice(evidence):
    assert failed(evidence(f"+a1y -a1y {IN_TURN}")) == "no_success_twice"


def test_a_grant_launched_twice(evidence):
    assert failed(evidence(f"+a1x {IN_TURN}")) == "no_needless_repeat"


def test_a_result_that_the_farm_mislaid(evidence):
    doctored = evidence(f"+a1y -a1y {IN_TURN}")
    doctored.attempts["a1y"].cause = "vanished"
    assert failed(doctored) == "no_needless_repeat"


@pytest.mark.parametrize(
    ("story", "depends", "finding"),
    [
        ("+a1x -a1x +b1x -b1x +a2x -a2x +b2x -b2x", "frame_by_frame", ""),
        ("+a1x -a1x +b1x -b1x +a2x -a2x +b2x -b2x", "whole", "dependencies_respected"),
        ("+a1x +b1x -a1x -b1x +a2x -a2x +b2x -b2x", "frame_by_frame", "dependencies_respected"),
    ],
)
def test_a_frame_that_began_early(evidence, story, depends, finding):
    assert failed(evidence(story, depends=depends)) == finding


@pytest.mark.parametrize(
    ("story", "per", "finding"),
    [
        (A_AT_ONCE, "host", "limits_kept"),
        (A_AT_ONCE.replace("y", "x"), "host", ""),
        (A_AT_ONCE.replace("y", "x"), "frame", "limits_kept"),
    ],
)
def test_a_limit_overshot(evidence, story, per, finding):
    assert failed(evidence(story, per=per)) == finding


@pytest.mark.parametrize(
    ("unheard", "fence", "finding"),
    [
        ((1.5, math.inf), False, ""),
        ((1.5, math.inf), True, "limits_kept silent_while_lost"),
        ((1.5, 2.5), None, ""),
        ((1.5, math.inf), None, "silent_while_lost"),
        ((2.5, math.inf), False, "limits_kept"),
        ((1.2, 1.5), False, "limits_kept"),
    ],
)
def test_a_run_leaves_a_limit_only_while_lost(evidence, unheard, fence, finding):
    doctored = evidence(A_AT_ONCE, per="frame", fence=fence)
    doctored.attempts["a1x"].unheard = [unheard]
    assert failed(doctored) == finding


def test_an_overbooked_host(evidence):
    assert failed(evidence(A_AT_ONCE, cores=1)) == ""
    assert failed(evidence(A_AT_ONCE.replace("y", "x"), cores=1)) == "hosts_not_overbooked"


def test_an_overlap_needs_a_flag(evidence):
    doctored = evidence(A1_TWICE_AT_ONCE)
    assert failed(doctored) == "overlaps_flagged"
    doctored.flagged.add(A1)
    assert failed(doctored) == ""


@pytest.mark.parametrize("fence", [None, True])
def test_no_flag_excuses_an_overlap_under_a_fence(evidence, fence):
    doctored = evidence(A1_TWICE_AT_ONCE, fence=fence)
    doctored.flagged.add(A1)
    assert failed(doctored) == "no_overlap_under_fence"


def test_leftovers_and_an_unclean_ledger(evidence):
    doctored = evidence(IN_TURN)
    doctored.leftovers, doctored.check_output = ["12 ['sleep'] was left running"], "exit 1"
    assert failed(doctored) == "no_process_left ledger_clean"


@pytest.mark.parametrize(
    ("slots", "losses", "finding"),
    [
        ("+a1x .a1x -a1x +a2y -a2y", [], ""),
        (".a1x -a1x", [], "slots_set_up_once"),
        ("+a1x -a1x .a1x", [], "slots_set_up_once"),
        ("+a1x +a2y -a1x -a2y", [], "slots_within_limits"),
        ("+a1x +a2y -a1x -a2y", [("x", 1.5)], ""),
    ],
)
def test_slots(evidence, slots, losses, finding):
    story = evidence(IN_TURN, per="frame")
    story.slots, story.losses = evidence(slots).runs, losses
    assert failed(story) == finding


def test_a_worker_that_ran_a_frame_twice_under_one_grant(evidence):
    story = evidence(f"+a1y -a1y {IN_TURN}")
    story.attempts["a1x"].host = story.runs["a1y"].host = "x"
    del story.attempts["a1y"]
    story.runs["a1y"].uuid = "worker-1-1"
    story.runs = under_their_grants(story.runs, story.attempts)
    assert failed(story) == "no_needless_repeat"


@pytest.fixture
def travelled(evidence):
    found = evidence(IN_TURN, depends="frame_by_frame")
    for layer in found.jobs[0]["layers"]:
        layer["env"] = {"PADDING": "3"}
    found.inputs, outputs = {"job": {"scene": "5c"}}, {}
    for number in (1, 2):
        first = outputs[f"a/{number}"] = Output.of(b"x 1\n5c  ./scene\n\n..%d" % number)
        seen = f"x 1\n5c  ./scene\n{first.sha256}  ./a/{number}\n\n..."
        outputs[f"b/{number}"] = Output.of(seen.encode())
    found.outputs = {"job": outputs}
    assert judge(found) == {}
    return found


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"writer": ("y", 1)}, "outputs_came_home"),
        ({"padding": 2}, "outputs_came_home"),
        ({"seen": {"scene": "5c"}}, "trees_exact"),
        ({"seen": {"scene": "5c", "a/1": "of a stale attempt"}}, "trees_exact"),
    ],
)
def test_a_wrong_file_is_found(travelled, change, check):
    vars(travelled.outputs["job"]["b/1"]).update(change)
    assert list(judge(travelled)) == [check]


def test_a_lost_output_and_a_retry_spent_on_a_transfer_are_found(travelled):
    del travelled.outputs["job"]["b/2"]
    travelled.attempts["unstarted"] = Attempt(A1, "launch_failed")
    assert list(judge(travelled)) == ["outputs_came_home", "no_retry_for_a_transfer"]


@pytest.mark.parametrize(
    ("story", "finding"),
    [
        ("+a1x -a1x +b1x -b1x +a2x -a2x +b1y -b1y", ""),
        ("+a1x -a1x +b1x -b1x +a2x -a2x", "no_frame_lost"),  # The old movie stands.
        ("+a1x -a1x +b1x -b1x +b1y -b1y +a2x -a2x", "dependencies_respected"),
        ("+b1x -b1x +a1x -a1x +a2x -a2x +b1y -b1y", "dependencies_respected"),
        ("+a1x -a1x +b1x -b1x +a2x -a2x +b1y -b1y +b1z -b1z", "no_success_twice"),
        ("+a1x .a1x .a1x .a1x +a1y -a1y +a2x -a2x +b1y -b1y", "ranges_followed"),
    ],
)
def test_a_range_that_changes_after_the_fourth_mark(evidence, story, finding):
    found = evidence(story, depends="whole")
    first, second = found.jobs[0]["layers"]
    first["was"], first["frames"], second["frames"] = "1-1", "2-2", "1-1"
    found.edits = {("job", "a"): 4.5}
    del found.states[A1]
    for uuid, attempt in found.attempts.items():
        attempt.booked_at = found.runs[uuid].began_at
    assert failed(found) == finding


@pytest.mark.parametrize(("at", "finding"), [(4.5, ""), (5.5, "approvals_awaited")])
def test_a_layer_that_needs_approval(evidence, at, finding):
    found = evidence(IN_TURN)
    found.jobs[0]["layers"][1]["approval"], found.approvals = True, {("job", "b"): at}
    assert failed(found) == finding
