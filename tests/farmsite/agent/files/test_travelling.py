"""Travelling jobs on a real `farm up`, with agents that reach it through cables."""

import io
import os
import random
import signal
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from farmsite.runtime.processes import spawn
from tests.chaos.proxy import Cable
from tests.support.farm import FARM, Farm
from tests.support.files import files_on, sha, upload_to

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change account")
NOT_ROOT = ["unshare", "--map-user=4242", "--map-group=4242"] if os.geteuid() == 0 else []
MB = 2**20
LISTING = "find . -type f | sort | xargs"


class Studio:
    def __init__(self, farm):
        self.farm = farm
        self.cable = Cable(farm.port)
        self.home = farm.folder / "agent-near"
        self.start_agent()

    def start_agent(self):
        env = {"FARM_URL": self.cable.url, "FARM_PROBES": "none"}
        self.agent = self.farm.add_agent("near", tags="near", cache_size="20M", env=env)

    def submit(self, files, *layers, user="admin", **job):
        inputs = upload_to(self.farm, files, user)
        layers = [{"name": "a", "tags": ["near"], "min_memory": "16M", **each} for each in layers]
        job = {"max_retries": 0, "workdir": "/nowhere", **job}
        return self.farm.submit(*layers, inputs=inputs, user=user, **job)["id"]

    def attempts(self, job):
        return sorted(self.farm.list(f"grants/?job={job}"), key=lambda each: each["id"])

    def outputs(self, job):
        assert self.farm.wait_for_job(job)["state"] == "succeeded", self.attempts(job)
        return files_on(self.farm, job, "output")

    def failure(self, job):
        self.farm.wait_for_job(job)
        return "{cause}: {diagnostic}".format(**self.attempts(job)[-1])

    def wait_for_transfer(self, job, phase):
        def moving():
            found = [each for each in self.attempts(job) if each["phase"] == phase]
            return found and found[0]["transfer"]["done"] and found[0]

        return self.farm.wait_for(moving)


@pytest.fixture(scope="module")
def shared_studio():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)  # So that only the agent's care keeps a frame out.
        with closing(Farm(name, agent=False, env={"FARM_STOP_GRACE": "1"})) as farm:
            studio = Studio(farm.start())
            with closing(studio.cable):
                yield studio


@pytest.fixture
def studio(shared_studio):
    cable = shared_studio.cable
    cable.allowance, cable.bytes_a_second = lambda: 10**12, 10**12
    cable.transfers_cut = cable.bytes_moved = 0
    return shared_studio


def png(colour):
    Image.new("RGB", (8, 8), colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def test_frames_share_one_fetch_and_cannot_spoil_the_cache(studio):
    scene = random.randbytes(6 * MB)
    script = b"#!/bin/sh\nsha256sum scene maps/wood empty; echo spoilt | tee scene >>maps/wood"
    files = {"scene": scene, "maps/wood": b"oak", "empty": b"", "bin/render": script}
    layer = {"command": "bin/render >out/{frame}", "frames": "1-8", "outputs": ["out/{frame}"]}
    outputs = studio.outputs(studio.submit(files, layer))
    due = "".join(f"{sha(files[name])}  {name}\n" for name in ("scene", "maps/wood", "empty"))
    assert outputs == {f"out/{frame}": due.encode() for frame in range(1, 9)}
    assert 6 * MB < studio.cable.bytes_moved < 7 * MB
    studio.farm.wait_for(lambda: not any((studio.home / "private").iterdir()))

    (studio.home / "cache" / sha(b"oak")).unlink()
    assert studio.outputs(studio.submit(files, layer)) == outputs
    assert studio.cable.bytes_moved < 7 * MB


def test_cuts_lose_no_bytes_and_no_retry_and_transfers_are_not_timed(studio):
    scene = random.randbytes(4 * MB)
    studio.cable.allowance, studio.cable.bytes_a_second = lambda: MB, MB
    layer = {"command": "cp scene copy", "outputs": ["copy"], "timeout": "2s", "timeout_llu": "2s"}
    job = studio.submit({"scene": scene}, layer)
    assert studio.wait_for_transfer(job, "fetch")["transfer"]["total"] == 4 * MB
    [*_, reason] = studio.farm.get(f"jobs/{job}/why/")["reasons"]
    assert reason["code"] == "transfer"
    assert reason["message"].startswith("1 frame is fetching files: ")
    studio.wait_for_transfer(job, "upload")
    studio.cable.bytes_a_second = MB / 10
    assert "running (upload: " in studio.farm.cli("frames", job).stdout
    studio.cable.bytes_a_second = 100 * MB
    assert studio.outputs(job) == {"copy": scene}
    [attempt] = studio.attempts(job)
    assert (attempt["phase"], attempt["transfer"]) == (None, None)
    assert studio.cable.transfers_cut >= 6
    assert studio.cable.bytes_moved < 9.5 * MB


def test_an_upload_outlives_its_agent_and_its_server(studio):
    studio.cable.bytes_a_second = MB
    command = "echo ran; head -c 5000000 /dev/zero >big"
    job = studio.submit({}, {"command": command, "outputs": ["big"]})
    studio.wait_for_transfer(job, "upload")
    studio.agent.kill()
    studio.agent.wait()
    studio.start_agent()
    os.kill(studio.farm.pids()["web"], signal.SIGKILL)
    studio.cable.bytes_a_second = 100 * MB
    studio.farm.wait_for(lambda: not studio.farm.is_healthy())
    studio.farm.wait_for(studio.farm.is_healthy)
    assert studio.outputs(job) == {"big": bytes(5_000_000)}
    [attempt] = studio.attempts(job)
    assert studio.farm.get(f"grants/{attempt['id']}/log/").split() == ["ran"]


@pytest.mark.parametrize("phase", ["fetch", "upload"])
def test_a_kill_ends_a_transfer_and_its_outputs_never_show(studio, phase):
    studio.cable.bytes_a_second = MB / 2
    files = {"scene": random.randbytes(9 * MB)} if phase == "fetch" else {}
    job = studio.submit(files, {"command": "head -c 9000000 /dev/urandom >a", "outputs": ["a"]})
    studio.wait_for_transfer(job, phase)
    studio.farm.post(f"jobs/{job}/kill/")
    studio.farm.wait_for(lambda: studio.attempts(job)[0]["cause"] == "killed")
    assert files_on(studio.farm, job, "output") == {}
    studio.farm.wait_for(lambda: not any((studio.home / "private").iterdir()))


def test_a_frame_gets_just_what_it_waits_for_and_a_worker_keeps_one_tree(studio):
    sim = {"name": "sim", "frames": "1-3", "outputs": ["sim/{frame}"]}
    sim["command"] = "echo $FARM_ATTEMPT >sim/{frame}"
    work = f"seen=$({LISTING}); echo $seen $(cat sim/*) >out/$f; pwd >out/$f.tree; echo FARM_DONE"
    render = {"name": "render", "frames": "1-3", "outputs": ["out/{frame}", "out/{frame}.tree"]}
    render |= {"command": f"while read f _; do {work}; done", "worker": True, "max_per_host": 1}
    render["depends"] = [{"layer": "sim", "type": "frame_by_frame"}]
    job = studio.submit({"scene": b"1"}, sim, render)
    outputs = studio.outputs(job)
    assert [outputs[f"out/{n}"] for n in (1, 2, 3)] == [
        b"./scene ./sim/%d 1\n" % n for n in (1, 2, 3)
    ]
    assert len({outputs[f"out/{n}.tree"] for n in (1, 2, 3)}) < 3

    sim_id = studio.farm.get(f"jobs/{job}/")["layers"][0]["id"]
    studio.farm.post(f"layers/{sim_id}/retry-frames/", {"range": "2", "dependants": True})
    studio.farm.wait_for(
        lambda: files_on(studio.farm, job, "output")["out/2"] == b"./scene ./sim/2 2\n"
    )

    later = {"command": f"seen=$({LISTING}); echo $seen >seen", "outputs": ["seen"]}
    later["depends"] = [{"job": job, "layer": "sim"}]
    assert studio.outputs(studio.submit({}, later)) == {"seen": b"./sim/1 ./sim/2 ./sim/3\n"}


@as_root
def test_owners_who_share_an_account_cannot_reach_each_others_files(studio):
    farm, board = studio.farm, studio.farm.open_folder()
    farm.add_agent("shared", tags="shared", run_as="daemon", probes="none")
    holds = (
        f"cp plate $FARM_SCRATCH; cp plate $TMPDIR/copy; cd {board}; "
        "echo $OLDPWD/plate $FARM_SCRATCH/plate $TMPDIR/copy /proc/$$/cwd/plate >new; "
        f"cd -; mv {board}/new {board}/paths; until [ -e {board}/go ]; do sleep 0.1; done; "
        f"cat $(cat {board}/paths) >seen"
    )
    layer = {"tags": ["shared"], "outputs": ["seen"]}
    hers = studio.submit({"plate": b"plate "}, layer | {"command": holds}, user="ada")
    farm.wait_for((board / "paths").exists)
    look = {"command": f"cat $(cat {board}/paths) >seen 2>&1; true"}
    seen = studio.outputs(studio.submit({}, layer | look, user="bo"))["seen"]
    assert seen.count(b"Permission denied") == 4
    in_place = {"name": "a", "tags": ["shared"], "min_memory": "16M", **look}
    farm.wait_for_job(farm.submit(in_place, user="bo", workdir=str(board))["id"])
    assert (board / "seen").read_text().count("Permission denied") == 4
    (board / "go").touch()
    assert studio.outputs(hers) == {"seen": b"plate " * 4}


def add_sandboxing_agent(farm):
    login = {"FARM_URL": farm.url, "FARM_TOKEN": farm.agent_token, "DISPLAY": ""}
    flags = ["--name=boxed", "--tags=boxed", "--probes=none", f"--home={farm.folder}/agent-boxed"]
    command = [*NOT_ROOT, FARM, "agent", *flags]
    farm.extras.append(spawn(command, when_orphaned=signal.SIGINT, env=farm.env | login))


@pytest.mark.parametrize("host", [pytest.param("near", marks=as_root), "boxed"])
def test_an_artists_frame_reaches_only_its_tree_and_its_pictures_are_read(studio, host):
    farm, home = studio.farm, studio.farm.folder / f"agent-{host}"
    if host == "boxed":
        add_sandboxing_agent(farm)

    def run(command, outputs, files=None, **layer):
        layer |= {"command": command, "outputs": outputs, "tags": [host]}
        return studio.submit(files or {}, layer, user="ada")

    files = {"in/1.png": png("red"), "in/2.png": png("black")}
    job = run("mv in/{frame}.png out/", ["out/{frame}.png"], files, frames="1-2")
    assert studio.outputs(job) == {"out/1.png": png("red"), "out/2.png": png("black")}
    frame = farm.list(f"frames/?job={job}")[0]
    farm.wait_for(
        lambda: farm.request("GET", f"frames/{frame['id']}/thumbnail/").status_code == 200
    )
    pictures = f"layers/{frame['layer']}/pictures/"
    farm.wait_for(lambda: farm.list(pictures)[1]["mark"])
    assert farm.list(pictures)[1]["mark"]["kind"] == "black"
    assert not any(each["checking"] for each in farm.list(pictures))

    search = (
        f"cat {home}/cache/* {home}/secret >seen 2>/dev/null; ls .. >>seen 2>/dev/null; echo >>seen"
    )
    assert len(studio.outputs(run(search, ["seen"]))["seen"].split()) <= 1  # Its own tree.
    for command in (f"ln -s {home}/secret out", f"mkdir out; ln -s {home}/secret out/leak"):
        job = run(command, ["out"])
        assert studio.failure(job).startswith("missing_output")
        assert files_on(farm, job, "output") == {}
    job = run("mkdir -p out/deep; echo 1 >out/deep/a; ln -s $PWD/out/deep/a out/b", ["out"])
    assert studio.outputs(job) == {"out/deep/a": b"1\n", "out/b": b"1\n"}


def test_a_cache_keeps_to_its_cap_and_a_job_past_it_goes_to_another_host(studio):
    for _ in range(3):
        studio.outputs(studio.submit({"scene": random.randbytes(8 * MB)}, {"command": "true"}))
    assert (
        16 * MB <= sum(each.stat().st_size for each in (studio.home / "cache").iterdir()) <= 20 * MB
    )
    failure = studio.failure(studio.submit({"scene": bytes(21 * MB)}, {"command": "true"}))
    assert failure == (
        "no_space: Its files take 21 MB, and this host's cache holds 20 MB. "
        "Raise the agent's --cache-size."
    )
    # A batch job's agent, which the planner tries last as it is the larger.
    studio.farm.add_agent(
        "burst", "--ephemeral", tags="burst", cores=64, memory="99G", probes="none"
    )
    job = studio.submit({"scene": bytes(21 * MB)}, {"command": "true", "tags": ["near|burst"]})
    studio.outputs(job)
    assert [each["cause"] for each in studio.attempts(job)] == ["no_space", "succeeded"]

    files = {"scene": random.randbytes(2 * MB)}
    studio.outputs(studio.submit(files, {"command": "true", "tags": ["burst"]}))
    held = "SELECT 1 FROM farm_sessions_host WHERE %s = ANY(cached)"
    studio.farm.wait_for(lambda: studio.farm.sql(held, [sha(files["scene"])[:12]]))
    job = studio.submit(files | {"new": b"1"}, {"command": "true", "tags": ["near|burst"]})
    studio.outputs(job)
    assert studio.attempts(job)[0]["host"] == "burst"


@as_root
def test_a_full_disk_is_named_and_frames_take_turns_on_a_small_one(studio):
    farm, home = studio.farm, studio.farm.folder / "small"
    home.mkdir()
    login = {"FARM_URL": farm.url, "FARM_TOKEN": farm.agent_token}
    agent = f"{FARM} agent --name=small --tags=small --cores=4 --probes=none --cache-size=1G"
    script = f"mount -t tmpfs -o size=30M disk {home} && exec {agent} --home={home}"
    command = ["unshare", "--mount", "sh", "-c", script]
    how = {"env": farm.env | login, "stderr": subprocess.DEVNULL}
    farm.extras.append(spawn(command, when_orphaned=signal.SIGINT, **how))
    layer = {"command": "true", "tags": ["small"]}
    failure = studio.failure(studio.submit({"scene": bytes(16 * MB)}, layer))
    assert failure.startswith(f"no_space: Its files need 32 MB on the disk that holds {home}/cache")
    studio.outputs(studio.submit({"scene": bytes(10 * MB)}, layer | {"frames": "1-3"}))
