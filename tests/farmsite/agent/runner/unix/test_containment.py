"""Frames in cgroups, and in process trees. Each agent sees only the cgroups that it is to use."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.farmsite.agent.server import processes_of
from tests.support.farm import is_alive

CGROUPS = Path("/sys/fs/cgroup")
IS_HYBRID = all(os.access(CGROUPS / name, os.W_OK) for name in ("memory", "cpu", "unified"))
HIDDEN = {"v1": "unified", "v2": "memory", "tree": ""}
# It has no parent, session or variable to be known by.
ESCAPE = "(setsid env -i sh -c 'sleep 600 & echo $! ready' &); "
HUNG_WORKDIR = """
import os, time
real = os.chdir
os.chdir = lambda path: time.sleep(600) if path == "/usr" else real(path)
"""

pytestmark = pytest.mark.skipif(
    not IS_HYBRID or subprocess.run(["unshare", "--mount", "true"]).returncode,
    reason="needs root, both versions of cgroups, and a mount namespace",
)


def start(server, kind, *flags, env=None):
    hide = f'mount -t tmpfs none {CGROUPS / HIDDEN[kind]} && exec "$@"'
    server.start_agent(*flags, env=env, prefix=["unshare", "--mount", "sh", "-c", hide, "sh"])
    containment = server.hellos[-1]["facts"]["containment"]
    assert containment == ("process tree" if kind == "tree" else "cgroup")


def groups_of(pid):
    lines = (line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines())
    return {name: CGROUPS / (name or "unified") / path[1:] for _, name, path in lines}


def figures(server, grant):
    return next(each for each in server.heartbeat()["processes"] if each["uuid"] == grant)


@pytest.mark.parametrize("kind", ["v1", "v2"])
def test_nothing_escapes_a_kill_and_no_group_is_left(server, kind):
    start(server, kind)
    neighbour = server.begin("echo ready; sleep 600")  # Or the orphan could only be this frame's.
    grant = server.begin(ESCAPE + "sleep 600")
    daemon = psutil.Process(int(server.log(grant).split()[0]))
    controller = "memory" if kind == "v1" else ""
    group = groups_of(daemon.pid)[controller]
    assert group.parent.parent == groups_of(os.getpid())[controller]
    server.stop(grant, grace=0)
    assert server.result(grant)["cause"] == "killed"
    assert not is_alive(daemon)
    assert not group.exists()
    assert processes_of(neighbour)
    server.end_agent(signal.SIGINT)
    server.wait_for(lambda: not group.parent.exists())


@pytest.mark.parametrize("kind", ["v1", "v2", "tree"])
def test_a_dead_parent_leaves_nothing(server, kind):
    start(server, kind)
    grant = server.begin(["env", "-i", "sh", "-c", "echo $$ ready; exec sleep 600"])
    process = psutil.Process(int(server.log(grant).split()[0]))
    made = set(groups_of(process.pid).values()) - set(groups_of(os.getpid()).values())
    assert bool(made) == (kind != "tree")
    server.agents[0].send_signal(signal.SIGSTOP)
    server.parent().kill()
    server.wait_for(lambda: not is_alive(process) and not any(g.parent.exists() for g in made))


@pytest.mark.parametrize("kind", ["v1", "v2", "tree"])
def test_usage_includes_a_daemon_which_ends_with_its_frame(server, kind):
    start(server, kind)
    hog = "import os; held = b'x' * (80 << 20); print(os.getpid(), 'ready')\nwhile True: pass"
    grant = server.begin(f'(setsid {sys.executable} -c "{hog}" &); sleep 600')
    daemon = psutil.Process(int(server.log(grant).split()[0]))
    server.wait_for(lambda: 80 << 20 < figures(server, grant)["memory"] < 120 << 20)
    server.wait_for(lambda: figures(server, grant)["cores"] > 0)
    server.stop(grant)
    assert server.result(grant)["cause"] == "killed"
    assert not is_alive(daemon)


def test_bookings_set_cpu_weights_and_the_order_of_the_kernels_kills(server):
    start(server, "v1")
    weights, scores = [], []
    for millicores, memory in ((500, 64 << 20), (3000, 1 << 30)):
        grant = server.begin("echo $$ ready; sleep 600", millicores=millicores, memory=memory)
        pid = int(server.log(grant).split()[0])
        server.wait_for(lambda grant=grant: figures(server, grant)["tree"])
        weights.append(int((groups_of(pid)["cpu"] / "cpu.shares").read_text()))
        scores.append(int(Path(f"/proc/{pid}/oom_score_adj").read_text()))
    assert weights == [500, 3000]
    assert (
        scores[0] > scores[1] > int(Path(f"/proc/{server.agents[0].pid}/oom_score_adj").read_text())
    )


def test_a_kill_by_the_kernel_is_blamed_on_memory_and_no_other_is(server):
    start(server, "v1")
    hog = f"exec {sys.executable} -c \"b'x' * (200 << 20)\""
    wait = "echo $$ ready; until [ -e go ]; do sleep 0.05; done; "
    greedy, other = (
        server.begin(wait + end, workdir=str(server.folder)) for end in (hog, "kill -9 $$")
    )
    group = groups_of(int(server.log(greedy).split()[0]))["memory"]
    assert group.parent.name.startswith("farmsite-")
    (group / "memory.swappiness").write_text("0")
    (group / "memory.limit_in_bytes").write_text(str(40 << 20))
    (server.folder / "go").touch()
    assert [server.result(grant)["cause"] for grant in (greedy, other)] == [
        "out_of_memory",
        "failed",
    ]


@pytest.mark.parametrize("kind", ["v1", "v2"])
def test_another_account_is_contained_and_enters_its_workdir_as_itself(server, kind):
    start(server, kind, "--run-as=nobody")
    assert b"/farmsite-" in server.run(["cat", "/proc/self/cgroup"])["log"]
    result = server.run(["true"], workdir=str(server.home))
    assert result["cause"] == "launch_failed"
    assert "missing or closed" in result["diagnostic"]


@pytest.mark.parametrize("kind", ["v1", "v2"])
def test_a_start_that_hangs_holds_up_no_other(server, kind):
    """A process waits as it enters its workdir, as it would for a file server."""
    (server.folder / "sitecustomize.py").write_text(HUNG_WORKDIR)
    start(server, kind, "--run-as=nobody", env={"PYTHONPATH": str(server.folder)})
    parent, hung = server.parent(), server.launch("sleep 600", workdir="/usr")
    neighbour = server.begin("echo $$ ready; sleep 600")
    server.stop(hung, grace=0)
    assert server.run("echo served")["log"] == b"served\n"
    assert server.result(hung)["cause"] == "killed"
    assert is_alive(psutil.Process(int(server.log(neighbour).split()[0])))
    assert is_alive(parent)
