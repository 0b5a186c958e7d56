"""Workers, setup and teardown, with real processes."""

import os
import sys
from pathlib import Path

import pytest

from tests.farmsite.agent.server import Slot, is_paused, processes_of

PID = "while read a b c; do echo $$; echo FARM_DONE; done"


def loop(body):
    return f"while read frame end step; do {body}; done"


def causes(*results):
    return [result["cause"] for result in results]


def test_one_process_renders_many_frames_and_each_has_its_own_log(host):
    body = 'echo "$$ [$frame $end $step] ${FARM_FRAME-unset}"; cat $FARM_CHUNK_ENV; echo FARM_DONE'
    slot = Slot(host, f"echo loading; sleep 0.2; {loop(body)}; echo bye", worker=True)
    first, second = slot.run(), slot.run()
    pid = first["log"].split()[1]
    assert first["log"] == f"loading\n{pid} [1 1 1] unset\nFARM_FRAME=1\n"
    assert second["log"] == f"{pid} [2 2 1] unset\nFARM_FRAME=2\n"
    assert 0.2 <= first["start_time"] <= first["run_time"]
    assert (first.get("warm"), second.get("warm"), second.get("start_time")) == (None, True, None)
    assert (second["cause"], second["exit_code"]) == ("succeeded", 0)
    assert second["peak_memory"] > 0
    assert slot.uuid in host.heartbeat()["slots"]
    assert slot.close() == ""
    assert slot.uuid not in host.heartbeat()["slots"]


@pytest.mark.parametrize(
    "answer",
    [
        r"printf 'FARM_DONE\r\n'",
        "echo 'FARM_DONE '",
        r"printf '50%%\rFARM_DONE\n'",
        r"printf '\033[0mFARM_DONE\n'",
        "printf FARM_; sleep 0.05; echo DONE",
        "set -x; echo FARM_DONE; { set +x; } 2>&-",
        r"printf 'FARM_DONE\n> '",
    ],
)
def test_answers_that_count(host, answer):
    slot = Slot(host, loop(answer), worker=True)
    first, second = slot.run(), slot.run()
    assert (*causes(first, second), second["warm"]) == ("succeeded", "succeeded", True)
    slot.close()


@pytest.mark.parametrize(
    ("misdeed", "cause", "words"),
    [
        ("echo FARM_FAILED no such camera", "failed", "answered FARM_FAILED: no such camera."),
        ("echo FARM_FAILED; exit 1", "failed", "The worker answered FARM_FAILED."),
        ("kill -SEGV $$", "failed", "ended before it answered. Died of signal 11"),
        ("exit 0", "failed", "ended before it answered. Exited with 0."),
        (r"printf 'FARM_DONE\nFARM_DONE\n'", "failed", "answered twice"),
        ("echo 100%FARM_DONE", "failed", "'100%FARM_DONE', but an answer must be a whole line"),
        ("printf FARM_DONE", "failed", "'FARM_DONE', but an answer must be a whole line"),
        ("sleep 600", "timeout", "The worker had not answered"),
        ("trap 'echo FARM_DONE' TERM; sleep 600", "timeout", "The worker had not answered"),
        ("echo FARM_DONE", "missing_output", "out is missing"),
        ("echo bad thing; echo FARM_DONE", "failed", "matched the rule"),
    ],
)
def test_a_bad_frame_costs_only_itself_and_closes_its_slot(host, misdeed, cause, words):
    body = f"echo $$; if [ $frame = 2 ]; then {misdeed}; else echo FARM_DONE; fi"
    slot = Slot(host, loop(body), worker=True)
    rules = [{"pattern": "bad thing", "action": "fail", "reason": "", "delay": 0}]
    first = slot.run()
    bad = slot.run(
        timeout=0.3 if cause == "timeout" else 0,
        outputs=["out"] if cause == "missing_output" else [],
        log_rules=rules,
    )
    assert not processes_of(slot.uuid)
    third = slot.run()
    assert causes(first, bad, third) == ["succeeded", cause, "succeeded"]
    assert words in bad["diagnostic"]
    assert first["log"].split()[0] == bad["log"].split()[0] != third["log"].split()[0]
    slot.close()


@pytest.mark.parametrize("delay", [0, 0.02, 0.3])
def test_a_second_answer_never_passes_for_the_next_frames(host, tmp_path, delay):
    body = f"[ $frame = 1 ] || sleep 600; echo FARM_DONE; sleep {delay}; echo FARM_DONE"
    slot = Slot(host, loop(body), worker=True, timeout=1)
    results = [slot.run(), slot.run()]
    assert results[1]["cause"] != "succeeded"
    assert any("must answer each line once" in each["diagnostic"] for each in results)
    slot.close()


@pytest.mark.parametrize("start", ["", "read line; echo FARM_DONE; "])
def test_a_worker_that_answers_for_each_frame_of_a_chunk_fails_that_chunk(host, start):
    body = "for n in $(seq $frame $end); do sleep 0.1; echo FARM_DONE; done"
    slot = Slot(host, start + loop(body), worker=True)
    assert not start or slot.run()["cause"] == "succeeded"
    launch = slot.new_launch()
    launch["warm"]["line"] = "2 4 1"
    host.order(launch=[launch])
    assert "answered twice" in host.result(launch["uuid"])["diagnostic"]
    slot.close()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux shows what a process waits for.")
def test_a_frame_is_not_done_while_its_worker_works_on_after_answering(host, tmp_path):
    body = "echo FARM_DONE; sleep 1.2; touch $frame"
    slot = Slot(host, loop(body), worker=True, workdir=str(tmp_path))
    for frame in "12":
        assert (slot.run()["cause"], (tmp_path / frame).exists()) == ("succeeded", True)
    slot.close()


def test_a_worker_that_waits_in_an_event_loop_stays_warm(host):
    code = "import select\nwhile select.select([0], [], []) and input(): print('FARM_DONE')"
    slot = Slot(host, [sys.executable, "-c", code], worker=True)
    first, second = slot.run(), slot.run()
    assert (*causes(first, second), second["warm"]) == ("succeeded", "succeeded", True)
    slot.close()


@pytest.mark.parametrize(
    ("command", "cause", "words"),
    [
        ("echo FARM_DONE; sleep 600", "failed", "answered before it read this line"),
        (["true"], "failed", "ended before it read its line. Exited with 0."),
        (["no-such-worker"], "launch_failed", "Cannot run 'no-such-worker'"),
        ("sleep 600", "timeout", "The worker had not read its line."),
    ],
)
def test_a_worker_that_never_reads(host, command, cause, words):
    result = Slot(host, command, worker=True).run(timeout=0.5)
    assert result["cause"] == cause
    assert words in result["diagnostic"]


def test_a_worker_that_leaves_after_an_answer_costs_no_frame(host):
    slot = Slot(host, "read line; echo $line; echo FARM_DONE; sleep 0.1; exit 3", worker=True)
    results = [slot.run() for _ in range(3)]
    assert causes(*results) == ["succeeded"] * 3
    assert results[2]["log"].endswith("3 3 1\n")
    assert not results[2].get("warm")
    slot.close()


def test_a_worker_that_leaks_starts_afresh(host):
    code = (
        "import sys, time\nkept = []\nfor line in sys.stdin:\n"
        "    kept.append(b'x' * (15 << 20)); time.sleep(0.15); print('FARM_DONE')"
    )
    slot = Slot(host, [sys.executable, "-c", code], worker=True, memory=30 << 20)
    results = [slot.run() for _ in range(5)]
    [leaky] = [n for n, each in enumerate(results[:4]) if "set restart_after" in each["log"]]
    assert causes(*results) == ["succeeded"] * 5
    assert results[leaky]["peak_memory"] > results[leaky + 1]["peak_memory"] + (15 << 20)
    slot.close()


def test_restart_after_and_an_edit_each_give_a_fresh_slot(host):
    slot = Slot(host, PID, worker=True, warm={"restart_after": 2})
    pids = [slot.run()["log"] for _ in range(3)]
    slot.warm["revision"] = "2"
    pids += [slot.run()["log"], slot.run()["log"]]
    assert [pids.index(pid) for pid in pids] == [0, 0, 2, 3, 3]
    slot.close()


def test_setup_and_teardown_run_once_around_the_frames(host, tmp_path):
    warm = {
        "setup": "echo up; sleep 600 & echo DAEMON=$! >> $FARM_ENV; echo 1 > $FARM_SCRATCH/n",
        "teardown": "kill -0 $DAEMON && cp $FARM_SCRATCH/n saved",
    }
    command = "echo $FARM_FRAME $DAEMON $FARM_SCRATCH; echo x >> $FARM_SCRATCH/n; sleep 600 &"
    slot = Slot(host, command, warm=warm, workdir=str(tmp_path))
    first, second = slot.run(), slot.run()
    frame, daemon, scratch = second["log"].split()
    assert (first["log"], frame) == (f"up\n1 {daemon} {scratch}\n", "2")
    assert (first["start_time"] > 0, second["warm"]) == (True, True)
    assert [each.pid for each in processes_of(slot.uuid, second["uuid"])] == [int(daemon)]
    assert slot.close() == ""
    assert (tmp_path / "saved").read_text() == "1\nx\nx\n"
    host.wait_for(lambda: not Path(scratch).exists())


@pytest.mark.parametrize(
    ("warm", "words"),
    [
        ({"setup": "exit 4"}, "The setup failed. Exited with 4."),
        ({"setup": ["no-such-setup"]}, "The setup failed. Cannot run"),
        ({"setup": "echo export A=b >> $FARM_ENV"}, "is not NAME=VALUE: line 1"),
        ({"setup": "ln -sf /etc/os-release $FARM_ENV"}, "FARM_ENV was replaced"),
        ({"setup": "sleep 600"}, "Its setup had not ended."),
        ({"teardown": "exit 5", "restart_after": 1}, "The teardown failed. Exited with 5."),
        ({"teardown": "sleep 600", "restart_after": 1}, "The teardown ran for more than 0.5 s."),
    ],
)
def test_a_failed_setup_or_teardown_fails_its_frame(host, warm, words):
    slot = Slot(host, "echo ran", warm=warm, timeout=0.5)
    result = slot.run()
    assert result["cause"] != "succeeded"
    assert words in result["diagnostic"]
    assert ("ran" in result["log"]) == ("setup" not in warm)
    assert slot.close() == ""


def test_a_teardown_that_fails_after_the_last_result_is_told_with_the_closing(host):
    slot = Slot(host, ["true"], warm={"teardown": "echo cannot unmount; exit 1"})
    assert slot.run()["cause"] == "succeeded"
    assert slot.close() == "The teardown failed. Exited with 1. cannot unmount"


def test_a_launch_with_no_slot_has_one_to_itself(host):
    result = host.run(PID, warm={"revision": "1", "line": "1 1 1", "teardown": "echo down"})
    assert (result["cause"], result["log"].split()[1:]) == ("succeeded", [b"down"])
    assert not processes_of(result["uuid"])


def test_a_killed_frame_takes_its_worker_with_it_and_is_torn_down(host):
    slot = Slot(host, loop("echo ready; sleep 600"), worker=True, warm={"teardown": "echo down"})
    [grant] = slot.launch()
    host.wait_for(lambda: b"ready" in host.log(grant))
    host.stop(grant)
    assert (host.result(grant)["cause"], host.log(grant)[-5:]) == ("killed", b"down\n")
    assert not processes_of(slot.uuid)
    slot.close()


def test_a_slot_keeps_its_gpu(host):
    command = loop("echo $FARM_GPUS; echo FARM_DONE")
    one, other = (Slot(host, command, worker=True, gpus=1) for _ in range(2))
    logs = [each.run()["log"] for each in (one, other, other, one)]
    assert logs == ["0\n", "1\n", "1\n", "0\n"]
    one.close()
    other.close()


def test_a_frame_outlives_its_agent_and_an_idle_slot_is_torn_down(server):
    server.start_agent()
    body = "echo ready; until [ -e go ]; do sleep 0.05; done; echo $frame >> ran; echo FARM_DONE"
    shared = {"worker": True, "workdir": str(server.folder)}
    busy = Slot(server, loop(body), warm={"teardown": "echo down >> ran"}, **shared)
    idle = Slot(server, PID, warm={"teardown": "touch down"}, **shared)
    idle.run()
    [grant] = busy.launch()
    server.wait_for(lambda: b"ready" in server.log(grant))
    server.end_agent()
    server.wait_for((server.folder / "down").exists)
    server.start_agent()
    [behind] = busy.launch()
    (server.folder / "go").touch()
    assert causes(server.result(grant), server.result(behind)) == ["succeeded"] * 2
    assert (server.folder / "ran").read_text() == "1\ndown\n2\n"
    assert (busy.close(), idle.close()) == ("", "")
    server.wait_for(lambda: [each.name for each in (server.home / "frames").iterdir()] == ["lease"])


def test_a_slot_whose_parent_dies_costs_no_retry(server):
    server.start_agent()
    busy = Slot(server, loop("echo ready; sleep 600"), worker=True)
    idle = Slot(server, PID, worker=True)
    first, [grant] = idle.run(), busy.launch()
    server.wait_for(lambda: b"ready" in server.log(grant))
    server.parent().kill()
    assert server.result(grant)["cause"] == "host_lost"
    assert not processes_of(busy.uuid, idle.uuid)
    second = idle.run()
    assert (second["cause"], second["log"] != first["log"]) == ("succeeded", True)


def test_a_lapse_pauses_the_whole_slot(server):
    server.host_timeout = 2
    server.start_agent()
    body = "echo ready; until [ -e go ]; do sleep 0.05; done; echo FARM_DONE"
    fence = {"fence": True, "pause": True, "workdir": str(server.folder)}
    slots = [Slot(server, loop(body), worker=True, warm={"setup": "sleep 600 &"}, **fence)]
    slots.append(Slot(server, loop(body), worker=True, warm=slots[0].warm, **fence))
    [wanted], [unwanted] = (slot.launch() for slot in slots)
    server.wait_for(lambda: all(b"ready" in server.log(each) for each in (wanted, unwanted)))
    server.confirms = False
    server.wait_for(lambda: is_paused(*server.grants))
    (server.folder / "go").touch()
    server.stop(unwanted)
    assert server.result(unwanted)["cause"] == "killed"
    assert not processes_of(slots[1].uuid)
    server.confirms, server.wanted = True, {wanted}
    assert server.result(wanted)["cause"] == "succeeded"
    assert slots[0].run()["warm"]


@pytest.mark.skipif(os.geteuid() != 0, reason="--run-as needs root")
def test_a_slot_runs_as_its_frames_account(server):
    server.start_agent("--run-as=nobody")
    warm = {"setup": "echo WHO=$(id -un) >> $FARM_ENV"}
    body = "echo $WHO $(id -un) $(cat $FARM_CHUNK_ENV); echo FARM_DONE"
    slot = Slot(server, f"{loop(body)} < /dev/stdin", worker=True, warm=warm)
    assert [slot.run()["log"], slot.run()["log"]][1] == "nobody nobody FARM_FRAME=2\n"
