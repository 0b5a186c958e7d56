"""Runs a script in real Blender: the one on PATH, or with BPY_PYTHON, the bpy package."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.database import clean_environment

HERE = Path(__file__).parent
needs_5 = pytest.mark.skipif(not os.getenv("BPY_PYTHON"), reason="Blender 5: see scripts/test-bpy")


def blender_program(folder):
    if not (python := os.environ.get("BPY_PYTHON")):
        return "blender"
    program = folder / "blender"
    words = shlex.join([python, shutil.copy(HERE / "bpy_program.py", folder)])
    program.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    program.chmod(0o755)
    return str(program)


def run_at_desk(script, farm, folder, user):
    """Returns the script's report."""
    download = farm.request("GET", "/plugins/farmsite_blender.zip", user=user)
    (folder / "farmsite_blender.zip").write_bytes(download.content)
    (folder / "preferences").mkdir()
    blender = blender_program(folder)
    env = clean_environment() | {
        "BLENDER_USER_RESOURCES": str(folder / "preferences"),
        # Debian's Blender takes its standard library from the first python3 on the path.
        "PATH": f"/usr/bin:{os.environ['PATH']}",
        "FARM_URL": farm.url,
        "ARTIST_TOKEN": farm.token(user),
        "ARTIST_FOLDER": str(folder),
        "ARTIST_SCRIPTS": str(HERE),
        "ARTIST_RENDERER": blender,
    }
    command = [blender, "-b", "--python-exit-code", "1", "-P", HERE / script]
    run = subprocess.run(command, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads((folder / "report.json").read_text())


def submit_paused(script, farm, folder):
    """Gives the farm a host, and leaves the script's jobs paused with no frame started."""
    farm.add_agent("only", cores=2)
    host = f"hosts/{farm.host('only')['id']}/"
    farm.post(host + "lock/")
    report = run_at_desk(script, farm, folder, "admin")
    for job in report["jobs"].values():
        farm.patch(f"jobs/{job}/", {"max_retries": 0})
        farm.post(f"jobs/{job}/pause/")
    farm.post(host + "unlock/")
    return report
