"""The downloaded add-on in real Blender: the one on PATH, or with BPY_PYTHON, the bpy package."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from layers.jobfile.tokens import expand
from tests.support.database import clean_environment

HERE = Path(__file__).parent


def blender_program(folder):
    if not (python := os.environ.get("BPY_PYTHON")):
        return "blender"
    program = folder / "blender"
    words = shlex.join([python, str(HERE / "bpy_program.py")])
    program.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    program.chmod(0o755)
    return str(program)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shot")


@pytest.fixture(scope="module")
def report(farm, folder):
    download = farm.request("GET", "/plugins/farmsite_blender.zip", user="artist")
    (folder / "farmsite_blender.zip").write_bytes(download.content)
    (folder / "preferences").mkdir()
    blender = blender_program(folder)
    env = clean_environment() | {
        "BLENDER_USER_RESOURCES": str(folder / "preferences"),
        # Debian's Blender takes its standard library from the first python3 on the path.
        "PATH": f"/usr/bin:{os.environ['PATH']}",
        "FARM_URL": farm.url,
        "ARTIST_TOKEN": farm.token("artist"),
        "ARTIST_FOLDER": str(folder),
        "ARTIST_RENDERER": blender,
    }
    command = [blender, "-b", "--python-exit-code", "1", "-P", HERE / "artist.py"]
    run = subprocess.run(command, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads((folder / "report.json").read_text())


def test_the_operator_ends_in_pictures_and_a_movie(farm, folder, report):
    job = report["shot"]["id"]
    assert report["shot"]["state"] == "succeeded", farm.cli("logs", job).stdout
    out = folder / "Zoë's #1 out"
    names = [f"100% take.{number}.png" for number in ("-002", "000", "002", "004", "006")]
    assert sorted(picture.name for picture in out.glob("*.png")) == sorted(names)
    assert len({Image.open(out / name).tobytes() for name in names}) == 5  # The cube moves.
    probe = ["ffprobe", "-of", "json", "-show_streams", out / "100% take.-002-006x2.mp4"]
    [movie] = json.loads(subprocess.run(probe, capture_output=True).stdout)["streams"]
    assert (movie["nb_frames"], movie["avg_frame_rate"], movie["width"]) == ("5", "12/1", 34)


def test_the_job_has_the_panels_settings(farm, report):
    job = farm.get(f"jobs/{report['shot']['id']}/")
    assert (job["name"], job["user"], job["priority"]) == ("shot 10", "artist", 70)
    layers = {layer["name"]: layer for layer in farm.list(f"layers/?job={job['id']}")}
    assert {name: layer["frames"] for name, layer in layers.items()} == {
        "preview below 0": "-2",
        "preview": "2,6",
        "render": "0,4",
        "movie": "1",
    }
    assert layers["render"]["chunk"] == 2
    assert layers["preview"]["dispatch_order"] < layers["render"]["dispatch_order"]


def test_progress_is_followed_in_the_background(farm, report):
    job = report["shot"]["id"]
    assert report["at once"]["state"] in ("submitting", "active")
    assert report["at once"]["timer"]
    assert f"Job {job} succeeded: 5/5 done" in report["panel"]
    assert report["redraws again"] is None
    assert report["opened"] == f"{farm.url}/jobs/{job}/"
    assert not report["left behind"]


def test_declared_outputs_are_blenders_own_names(report):
    assert len(report["names"]) == 40
    for pattern, frame, own in report["names"]:
        assert expand(pattern, [frame]) == own
    assert report["views"] == ["_L.png", "_R.png"]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("unsaved", "Save the file first"),
        ("dirty", "unsaved changes"),
        ("default output", "Set an output path"),
        ("relative output", "Start the output path with //"),
        ("movie format", "Choose an image format"),
        ("no token", "FARM_TOKEN"),
    ],
)
def test_a_scene_that_cannot_go_says_why(report, case, words):
    assert words in report["refusals"][case]


def test_the_servers_refusal_is_shown(report):
    assert report["unknown pool"]["state"] == "refused"
    assert "nowhere" in report["unknown pool"]["note"]


def test_the_token_is_in_neither_the_scene_nor_the_job(farm, folder, report):
    scene = (folder / "plain.blend").read_bytes()
    assert b"100% take" in scene
    assert farm.token("artist").encode() not in scene
    assert farm.token("artist") not in json.dumps(farm.get(f"jobs/{report['shot']['id']}/"))
