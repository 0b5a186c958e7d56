"""The downloaded add-on in real Blender, from its panel to a movie."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest
from PIL import Image

from layers.jobfile.tokens import expand
from tests.plugins.desks import run_at_desk


@pytest.fixture(scope="module")
def folder():
    """Open to all, like a shared disk: an artist's frames may run as another account."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


@pytest.fixture(scope="module")
def report(farm, folder):
    return run_at_desk("artist.py", farm, folder, "artist")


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


def test_an_untouched_priority_is_left_to_the_pool(report):
    assert "priority" not in report["untouched settings"]


def test_a_job_asks_for_the_artists_blender_unless_told_otherwise(report):
    own = "blender-{}.{}".format(*report["version"].split("."))
    assert report["tags"] == {"": [own], "9.1": ["blender-9.1"], "any": []}


def test_progress_is_followed_in_the_background(farm, report):
    job = report["shot"]["id"]
    assert report["at once"]["state"] in ("submitting", "active")
    assert report["at once"]["timer"]
    assert f"Job {job} succeeded: 6/6 done" in report["panel"]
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
    assert report["after a refusal"] == []  # No snapshot is left.


def test_blender_must_allow_online_access(report):
    has_the_setting = tuple(map(int, report["version"].split(".")[:2])) >= (4, 2)
    assert ("Allow Online Access" in report["refusals"]["offline"]) == has_the_setting


def test_the_token_is_in_neither_the_scene_nor_the_job(farm, folder, report):
    scene = (folder / "plain.blend").read_bytes()
    assert b"100% take" in scene
    assert farm.token("artist").encode() not in scene
    assert farm.token("artist") not in json.dumps(farm.get(f"jobs/{report['shot']['id']}/"))
