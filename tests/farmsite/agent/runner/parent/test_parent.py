"""The frames' parent: what it does without an agent, and what follows its own death."""

import os
import signal
import stat
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.farmsite.agent.server import processes_of
from tests.support.farm import is_alive

WAIT = "echo ready; until [ -e go ]; do sleep 0.05; done; echo done"
BUSY = "mkdir $FARM_SCRATCH/a; setsid sleep 600 & echo $FARM_SCRATCH ready; sleep 600"


def test_a_list_runs_with_no_shell_around_it(host, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    log = host.run(["sh", "-c", "echo $PPID"])["log"]
    assert int(log) == host.parent().pid
    log = host.run(["printenv", "PWD"], workdir=str(tmp_path / "link"))["log"]
    assert log.decode().strip() == str(tmp_path / "real")


def test_a_script_with_no_first_line_still_runs(host, tmp_path):
    (tmp_path / "script").write_text('echo "$1"')
    (tmp_path / "script").chmod(0o755)
    assert host.run(["./script", "a b"], workdir=str(tmp_path))["log"] == b"a b\n"


def test_only_the_agents_account_can_reach_it(host):
    [folder] = (host.home / "parents").iterdir()
    assert (stat.S_IMODE(folder.stat().st_mode), folder.stat().st_uid) == (0o700, os.geteuid())
    assert (folder / "socket").is_socket()
    assert not host.parent().net_connections("inet")


def test_it_and_an_idle_agent_are_small(server):
    agent = psutil.Process(server.start_agent().pid)
    assert b"FARM_AGENT_CONFIG" not in server.run(["env"])["log"]
    processes = [agent, server.parent(), *server.parent().children()]
    assert sum(process.memory_info().rss for process in processes) < 60_000_000


def test_scratch_is_private_and_goes_with_its_frame(host):
    fill = "cd $FARM_SCRATCH; ls; stat -c %a .; pwd; mkdir -p a/b; touch a/b/c; chmod 0 a/b a"
    first, second = (host.run(fill)["log"].decode().split() for _ in range(2))
    assert first[0] == second[0] == "700"
    assert first[1] != second[1]
    host.wait_for(lambda: not Path(first[1]).exists() and not Path(second[1]).exists())


def test_shared_scratch_loses_only_what_has_not_changed_for_a_week(server):
    for name in ("old", "new"):
        (server.home / "scratch" / name).mkdir(parents=True)
        (server.home / "scratch" / name / "file").touch()
    later = time.time() + 8 * 24 * 3600
    os.utime(server.home / "scratch/new/file", (later, later))
    (server.folder / "sitecustomize.py").write_text(f"import time\ntime.time = lambda: {later}\n")
    server.start_agent(env={"PYTHONPATH": str(server.folder)})
    server.wait_for(lambda: not (server.home / "scratch/old").exists())
    assert (server.home / "scratch/new/file").exists()


def test_timeouts_hold_while_no_agent_runs(server):
    server.start_agent()
    polite = "trap 'exit 0' TERM; echo ready; sleep 600 & wait"
    late, silent = server.begin(polite), server.begin(polite)
    limits = [(late, 2, 0), (silent, 0, 2)]
    server.order(timeouts=[{"uuid": u, "timeout": a, "timeout_llu": b} for u, a, b in limits])
    server.heartbeat()
    parent = server.parent()
    server.end_agent()
    server.wait_for(lambda: not is_alive(parent))
    assert not processes_of(late, silent)
    server.start_agent()
    assert [server.result(grant)["cause"] for grant in (late, silent)] == ["timeout"] * 2
    assert "silent" in server.result(silent)["diagnostic"]


def test_an_earlier_parent_finishes_its_frames_and_gets_no_more(server):
    server.start_agent()
    grant, earlier = server.begin(WAIT, workdir=str(server.folder)), server.parent()
    server.end_agent(signal.SIGTERM)
    server.start_agent(env={"NEW": "yes"})
    assert server.run("echo $NEW $PPID")["log"].split() == [b"yes", b"%d" % server.parent().pid]
    (server.folder / "go").touch()
    assert (server.result(grant)["cause"], server.log(grant)) == ("succeeded", b"ready\ndone\n")
    server.wait_for(lambda: not is_alive(earlier))


@pytest.mark.parametrize("others", ["alive", "agent killed", "all killed", "an earlier parent"])
def test_its_frames_die_with_it_and_use_no_retry(server, others):
    server.start_agent()
    grant, parent = server.begin(BUSY), server.parent()
    scratch = Path(server.log(grant).split()[0].decode())
    if others != "alive":
        server.end_agent()
    if others == "an earlier parent":
        server.start_agent()
    if others == "all killed":
        [guard] = [each for each in parent.children() if "farmsite-guard" in each.cmdline()]
        guard.kill()
    parent.kill()
    if others == "agent killed":
        server.wait_for(lambda: not processes_of(grant) and not scratch.exists())
    if others.endswith("killed"):
        server.start_agent()
    assert server.result(grant)["cause"] == "host_lost"
    assert "parent" in server.result(grant)["diagnostic"]
    assert not processes_of(grant)
    assert not scratch.exists()
    assert server.run("echo again")["log"] == b"again\n"
    assert len(list((server.home / "parents").iterdir())) == 1


def test_a_launch_that_had_not_started_costs_no_retry_when_the_agent_dies(server):
    server.start_agent()
    running = server.begin(WAIT, workdir=str(server.folder), millicores=4000)
    queued = server.launch("echo started")
    phases = {each["uuid"]: each["phase"] for each in server.heartbeat()["processes"]}
    assert phases == {running: "run", queued: "queue"}
    server.end_agent()
    server.start_agent()
    assert (server.result(queued)["cause"], server.log(queued)) == ("host_lost", b"")


def test_a_launch_that_the_parent_had_not_read_runs_once(server):
    server.start_agent()
    parent = server.parent()
    parent.suspend()
    try:
        grant = server.launch("echo once")
        server.wait_for(lambda: grant in server.started)
        server.end_agent()
        server.start_agent(wait=False)
    finally:
        with suppress(psutil.NoSuchProcess):
            parent.resume()
    assert (server.result(grant)["cause"], server.log(grant)) == ("succeeded", b"once\n")
