"""A database, a backup and an agent's home that the first release made all open, whole."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.database import ROOT

RELEASE = "c248722"
LISTS = """
    jobs layers frames grants commands depends hosts limits pools sessions reservations audit
    events tokens host-shapes
""".split()  # noqa: SIM905
# They move with the clock, or with the connection.
VOLATILE = {"seen_at", "agent_version", "estimate", "core_hours_lost"}
PICTURE = "from PIL import Image; Image.new('RGB', (8, 8), 'red').save('a.{frame}.png'); print('é')"


def everything(farm):
    found = {name: farm.list(f"{name}/") for name in LISTS}
    for grant in found["grants"]:
        grant["log"] = farm.get(f"grants/{grant['id']}/log/")
    for frame in found["frames"]:
        picture = farm.request("GET", f"frames/{frame['id']}/thumbnail/")
        frame["picture"] = picture.content if picture.status_code == 200 else None
    for job in found["jobs"]:
        job["notes"] = farm.list(f"jobs/{job['id']}/notes/")
    return found


def missing(old, new, path=""):
    """Where `new` lacks something of `old`. It may hold more."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - VOLATILE:
            yield from missing(old[key], new.get(key, "absent"), f"{path}/{key}")
    elif isinstance(old, list) and old and isinstance(old[0], dict) and "id" in old[0]:
        by_id = {row["id"]: row for row in new}
        for row in old:
            yield from missing(row, by_id.get(row["id"]), f"{path}/{row['id']}")
    elif old != new:
        yield f"{path}: {old!r} became {new!r}"


def held(name):
    wait = f"echo before; until [ -e {name} ]; do sleep 0.1; done; echo after; echo x > {name}.txt"
    return {"name": name, "command": wait, "outputs": [f"{name}.txt"]}


def fill(farm):
    """One of everything, at rest. Returns the jobs' ids by name."""
    farm.post("pools/", {"name": "night", "weight": 2, "max_cores": 3})
    farm.post("limits/", {"name": "Arnold", "maximum": 5, "per": "host"})
    farm.post("limits/", {"name": "arnold", "maximum": 9})
    farm.post("reservations/", {"name": "review", "cores": 1, "memory": "1G"}, user="ada")
    farm.post("sessions/", {"name": "tool", "timeout": 3600}, user="ada")
    farm.patch(f"hosts/{farm.host('blade')['id']}/", {"tags": ["linux", "by-hand"]})
    jobs = {}

    def submit(name, *layers, **settings):
        jobs[name] = farm.submit(*layers, name=name, workdir=str(farm.folder), **settings)["id"]

    render = {"name": "render", "frames": "1-2", "command": [sys.executable, "-c", PICTURE]}
    render |= {"outputs": ["a.{frame}.png"], "limits": ["Arnold"], "env": {"B": "2"}}
    comp = {"name": "comp", "frames": "1-2", "command": "true"}
    comp |= {"depends": [{"layer": "render", "type": "frame_by_frame"}]}
    submit("done", render, comp, user="ada", show="demo", env={"A": "1"}, metadata={"v": 3})
    submit(
        "failed", {"name": "a", "command": "echo Error: no; exit 3"}, max_retries=1, pool="night"
    )
    chunks = {"name": "a", "frames": "1-7", "chunk": 3, "command": "echo {frames}"}
    submit("chunks", chunks, paused=True, fence=True)
    submit("killed", {"name": "a", "command": "true"}, paused=True)
    farm.post(f"jobs/{jobs['killed']}/kill/", {"reason": "wrong shot"})
    farm.post(f"jobs/{jobs['done']}/notes/", {"text": "approved"})
    for name in ("done", "failed", "killed"):
        farm.wait_for_job(jobs[name])
    submit("running", held("meanwhile"), held("afterwards"))
    running = f"grants/?job={jobs['running']}&state=existing"
    farm.wait_for(
        lambda: [farm.get(f"grants/{g['id']}/log/") for g in farm.list(running)] == ["before\n"] * 2
    )
    farm.wait_for(lambda: sum(bool(frame["picture"]) for frame in everything(farm)["frames"]) == 2)
    return jobs


@pytest.fixture(scope="module")
def left(new_module_farm, tmp_path_factory):
    """What the release leaves when it stops in mid-render, with its frames still running."""
    source = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, f"This test needs a clone that has the commit {RELEASE}."
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
    farm = new_module_farm(agent=False, seeded=False, env={"PYTHONPATH": str(source)})
    agent = farm.add_agent("blade", cores=8, share=None)
    assert "admins_only" not in farm.host("blade"), "This is not the release."
    jobs = fill(farm)
    stored = everything(farm)
    farm.cli("backup", farm.folder / "backup.zip", check=True)
    agent.send_signal(signal.SIGTERM)
    agent.wait()
    farm.stop()
    (farm.folder / "meanwhile").touch()
    farm.env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    yield SimpleNamespace(farm=farm, jobs=jobs, stored=stored, source=source)
    (farm.folder / "afterwards").touch()


def assert_holds_everything(farm, left):
    now = everything(farm)
    chunked = left.jobs["chunks"]
    [layer] = [one["id"] for one in now["layers"] if one["job"] == chunked]
    recounted = [f"/jobs/{chunked}", f"/jobs/{chunked}/layers/{layer}", f"/layers/{layer}"]
    kept = min(left.stored["limits"], key=lambda limit: limit["maximum"])
    assert len(now["limits"]) == 1  # Names that differ only in case are merged.
    assert sorted(missing(left.stored | {"limits": [kept]}, now)) == sorted(
        f"{path}/counts/waiting: 3 became 7" for path in recounted
    )
    assert farm.get("me/", user="ada")["name"] == "ada"
    farm.wait_for(lambda: not farm.sql("SELECT 1 FROM farm_sessions_uncountedgrant"))
    [demo], [night] = (farm.list(f"usage/?{only}") for only in ("show=demo", "pool=night"))
    assert (demo["frames"], demo["wasted_core_hours"]) == (4, 0)
    assert night["wasted_core_hours"] == night["core_hours"] > 0
    farm.cli("check", check=True)


def test_its_backup_restores(left, new_farm):
    farm = new_farm(start=False, agent=False, seeded=False)
    farm.cli("restore", left.farm.folder / "backup.zip", check=True)
    farm._tokens = dict(left.farm._tokens)
    assert_holds_everything(farm.start(), left)

    done = left.jobs["done"]
    again = farm.post(f"jobs/{done}/resubmit/", user="ada")["id"]
    like_layers = """
        SELECT old.name FROM layers_layer old JOIN layers_layer new USING (like_command)
        WHERE old.job_id = %s AND old.measured AND new.job_id = %s AND new.learns_memory"""
    assert sorted(farm.sql(like_layers, [done, again])) == [("comp",), ("render",)]


def test_its_database_and_its_agents_home_open(left):
    farm = left.farm.start()
    assert_holds_everything(farm, left)

    farm.add_agent("blade", cores=8)
    job = left.jobs["running"]
    farm.wait_for(lambda: farm.get(f"jobs/{job}/")["counts"]["succeeded"] == 1)
    (farm.folder / "afterwards").touch()
    assert farm.wait_for_job(job)["state"] == "succeeded"
    logs = [farm.get(f"grants/{one['id']}/log/") for one in farm.list(f"grants/?job={job}")]
    assert logs == ["before\nafter\n"] * 2

    farm.post(f"jobs/{left.jobs['chunks']}/resume/")
    assert farm.wait_for_job(left.jobs["chunks"])["counts"]["succeeded"] == 7
    farm.cli("check", check=True)


def test_its_agent_gets_only_admins_work(left):
    farm = left.farm
    farm.add_agent("old", share=None, env={"PYTHONPATH": str(left.source)})
    layer = {"name": "a", "command": "true", "tags": ["old"]}
    theirs, ours = farm.submit(layer, user="ada"), farm.submit(layer)
    assert farm.wait_for_job(ours["id"])["state"] == "succeeded"
    assert "old: upgrade its agent" in str(farm.get(f"jobs/{theirs['id']}/why/"))
