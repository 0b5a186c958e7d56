"""A shot that is cut into farm layers has the pixels of one that is rendered whole at the desk."""

import json
import os
import subprocess

import numpy as np
import OpenImageIO as oiio
import pytest

from tests.plugins.desks import needs_5, submit_paused

needs_fluids = pytest.mark.skipif(bool(os.getenv("BPY_PYTHON")), reason="bpy has no working fluids")


class Studio:
    """The jobs of `cutting.py` wait, paused, for the test that looks at them."""

    def __init__(self, farm, folder):
        self.farm, self.folder = farm, folder
        self.report = submit_paused("cutting.py", farm, folder)
        self.jobs = self.report["jobs"]

    def layers(self, name):
        found = self.farm.list(f"layers/?job={self.jobs[name]}")
        return {layer["name"]: layer["frames"] for layer in found}

    def render(self, name):
        """Returns the folder of the farm's pictures."""
        farm, job, out = self.farm, self.jobs[name], self.folder / name / "out"
        if out.exists():
            return out
        farm.post(f"jobs/{job}/resume/")
        ended = farm.wait_for_job(job, timeout=300)
        dead = [frame for frame in farm.list(f"frames/?job={job}") if frame["state"] == "dead"]
        logs = "".join(farm.get(f"frames/{frame['id']}/log/")[-3000:] for frame in dead[:1])
        assert ended["state"] == "succeeded", logs
        assert bool(ended["inputs"]) == name.endswith("packed")
        if ended["inputs"]:
            fetched = self.folder / name / "fetched"
            farm.cli("fetch", job, "--to", fetched, check=True)
            [pictures] = fetched.rglob("out")
            pictures.rename(out)
        return out


@pytest.fixture(scope="module")
def studio(new_module_farm, tmp_path_factory):
    return Studio(new_module_farm(agent=False), tmp_path_factory.mktemp("cut"))


def read(path):
    """Each channel's type and pixels, and Cryptomatte's notes."""
    file, channels, notes = oiio.ImageInput.open(str(path)), {}, {}
    part = 0
    while file.seek_subimage(part, 0):
        spec, pixels = file.spec(), file.read_image("float")
        for index, name in enumerate(spec.channelnames):
            channels[name, str(spec.channelformat(index))] = pixels[..., index]
        notes |= {a.name: a.value for a in spec.extra_attribs if a.name.startswith("cryptomatte")}
        part += 1
    return channels, notes


def assert_equal_pictures(out, tolerance=0):
    desk = out.with_name("desk")
    names = sorted(path.name for path in desk.iterdir())
    assert sorted(path.name for path in out.iterdir() if path.suffix != ".mp4") == names
    for name in names:
        (ours, our_notes), (theirs, their_notes) = read(out / name), read(desk / name)
        assert (sorted(ours), our_notes) == (sorted(theirs), their_notes)
        assert any(np.ptp(pixels) for pixels in theirs.values())
        for channel, pixels in theirs.items():
            np.testing.assert_allclose(
                ours[channel], pixels, 0, tolerance, err_msg=f"{name} {channel}"
            )


@pytest.mark.parametrize(
    "name",
    [
        "tiles packed",
        "tiles with passes",
        "tiles of fog",
        "view layers",
        "view layers packed",
        "scenes",
        "scenes packed",
    ],
)
def test_the_farms_files_are_the_desks_to_the_last_bit(studio, name):
    assert_equal_pictures(studio.render(name))


@needs_5
def test_a_stitch_is_denoised_as_cycles_would(studio):
    assert_equal_pictures(studio.render("denoised"), tolerance=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "dynamics",
        "dynamics packed",
        "hair",
        "paint packed",
        pytest.param("liquid packed", marks=needs_fluids),
        pytest.param("zone packed", marks=needs_5),
    ],
)
def test_a_bake_on_the_farm_is_one_at_the_desk(studio, name):
    out = studio.render(name)
    assert_equal_pictures(out)
    first, last = (list(read(path)[0].values()) for path in sorted(out.iterdir()))
    assert not np.array_equal(first, last)  # Only simulations move.
    assert "bake" in studio.layers(name)


def test_each_view_layer_and_scene_has_its_farm_layer(studio):
    assert studio.layers("tiles packed") == {
        "render tiles ViewLayer": "1-6",
        "render tiles Zoë's set.001": "1-6",
        "render stitch": "3",
    }
    assert studio.layers("view layers") == {
        "render layer ViewLayer": "1-3",
        "render layer Zoë's set.001": "1-3",
        "render composite": "1-3",
    }
    assert studio.layers("scenes") == {"Scene render": "1-2", "Night render": "5-6"}


def test_the_rest_wait_for_the_test_frames_and_the_movie_for_all(studio):
    name = "view layers packed"
    movie = studio.render(name) / "0001-0004.mp4"
    assert studio.layers(name)["preview composite"] == "1,4"
    frames = studio.farm.list(f"frames/?job={studio.jobs[name]}")
    frames.sort(key=lambda frame: frame["started_at"])
    stages = [frame["layer_name"].split()[0] for frame in frames]
    assert stages == ["preview"] * 6 + ["render"] * 6 + ["movie"]
    probe = subprocess.check_output(
        ["ffprobe", "-v", "error", "-of", "json", "-show_streams", movie]
    )
    assert json.loads(probe)["streams"][0]["nb_frames"] == "4"


@pytest.mark.parametrize(
    ("name", "held"),
    [
        ("approval", {"render"}),
        ("approval of parts", {"render layer ViewLayer", "render layer Zoë's set.001"}),
    ],
)
def test_the_rest_are_held_until_the_test_frames_are_approved(studio, name, held):
    farm, job, out = studio.farm, studio.jobs[name], studio.folder / name / "out"

    def asking():
        return {each["name"] for each in farm.get(f"jobs/{job}/")["layers"] if each["asked_at"]}

    farm.post(f"jobs/{job}/resume/")
    farm.wait_for(lambda: asking() == held, 300)
    assert [file.stem for file in out.iterdir()] == ["0001"]
    farm.cli("approve", job, check=True)
    assert farm.wait_for_job(job, timeout=300)["state"] == "succeeded"
    assert sorted(file.stem for file in out.iterdir()) == ["0001", "0002"]


def test_the_panel_offers_each_option(studio):
    assert {"Bake First", "Tiles", "Split View Layers", "Include"} < set(studio.report["panel"])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("two frames", "Tiles are for one frame"),
        ("engine", "only Cycles"),
        ("guiding", "path guiding"),
        ("time limit", "time limit"),
        ("freestyle", "Freestyle"),
        ("stereo", "Stereoscopy"),
        ("denoised catcher", "use the compositor's Denoise node"),
        ("animated", 'view_layers["ViewLayer"].use is animated'),
        ("one path", "Two scenes would write"),
        ("hidden cloth", "Sheet of Sheet (a bake sees only what is enabled in the viewport"),
    ],
)
def test_what_would_differ_is_refused_with_its_cause(studio, name, words):
    assert words in studio.report["refusals"][name]
