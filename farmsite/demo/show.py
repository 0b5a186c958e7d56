"""Submits the sample shot and its company as a user would, and waits for the shot."""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import yaml
from django.conf import settings
from django.db import connection

from farmsite.client import Client, FarmError
from farmsite.demo.company import MARK, add_company, clear_earlier_demos
from farmsite.home import local_login
from farmsite.runtime import StartError
from farmsite.runtime.up import RunningFarm, farm_command, say
from sessions.access.tokens import sign_in_path

HERE = Path(__file__).parent


def show_shot(farm: RunningFarm, *, stay: bool) -> None:
    say("Open this link to watch the shot render. It signs you in, once:")
    say(farm.url + sign_in_path(farm.admin))
    connection.close()

    folder = _new_shot_folder()
    _, token = local_login() or ("", "")
    client = Client(farm.url, token)
    common = {"workdir": str(folder), "metadata": MARK, "env": {"PYTHON": sys.executable}}
    try:
        clear_earlier_demos(client)
        shot = client.submit(yaml.safe_load((folder / "job.yaml").read_bytes()) | common)
        add_company(client, common)
    except FarmError as error:
        raise StartError(f"The demo's jobs could not be submitted: {error}") from None
    # Without these, the command uses the login that this farm has just left in its home.
    local = {k: v for k, v in os.environ.items() if k not in ("FARM_URL", "FARM_TOKEN")}
    wait = farm_command("wait", str(shot["id"]), env=local)()
    try:
        farm.supervisor.run_until(lambda: wait.poll() is not None)
    finally:
        wait.terminate()
        wait.wait()

    if wait.returncode == 0:
        say(f"The shot is done: {folder / 'shot.gif'}")
    elif not stay:
        raise StartError(
            "The sample shot did not finish: run `farm demo` and read its frames' logs."
        )
    if stay:
        say("The farm keeps running: try `farm jobs` in another terminal. Ctrl-C stops it.")
        farm.supervisor.run_for_ever()


def _new_shot_folder() -> Path:
    shots = settings.FARM_HOME / "demo"
    shots.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=shots))
    shutil.copy(HERE / "shot.py", folder)
    job = (HERE / "job.yaml").read_text(encoding="utf-8")
    job += f"env: {json.dumps({'PYTHON': sys.executable}, ensure_ascii=False)}\n"
    (folder / "job.yaml").write_text(job, encoding="utf-8")
    return folder
