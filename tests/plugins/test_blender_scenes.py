"""What the artist saw is what renders, or the job says that it is not."""

import json
import os
import shutil
import stat
import subprocess

import pytest
from PIL import Image

from layers.jobfile.ranges import parse_range
from layers.jobfile.tokens import expand_outputs
from tests.plugins.desks import needs_5, submit_paused

RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


class Studio:
    """Every scene of `scenes.py` is submitted, and meddled with, before any frame starts."""

    def __init__(self, farm, folder):
        self.farm, self.folder = farm, folder
        self.report = submit_paused("scenes.py", farm, folder)
        self.jobs, self.refusals = self.report["jobs"], self.report["refusals"]

    def render(self, name, state="succeeded"):
        """Returns its frames' logs."""
        job = self.jobs[name]
        self.farm.post(f"jobs/{job}/resume/")
        return self._wait(job, state)

    def retry(self, name):
        self.farm.cli("retry", self.jobs[name], "-f", "1", check=True)
        return self._wait(self.jobs[name], "succeeded")

    def colour(self, path):
        return Image.open(self.folder / path).convert("RGB").getpixel((0, 0))

    def written(self, name):
        files = (path for path in (self.folder / name).glob("*/**/*") if path.is_file())
        return {str(path.relative_to(self.folder / name)) for path in files}

    def declared(self, name):
        layers = self.farm.list(f"layers/?job={self.jobs[name]}")
        return {
            os.path.relpath(path, self.folder / name)
            for layer in layers
            for path in expand_outputs(layer["outputs"], parse_range(layer["frames"]))
        }

    def _wait(self, job, state):
        ended = self.farm.wait_for_job(job, timeout=240)["state"]
        frames = self.farm.list(f"frames/?job={job}")
        logs = "".join(self.farm.get(f"frames/{f['id']}/log/") for f in frames if f["attempts"])
        assert ended == state, logs
        return logs


@pytest.fixture(scope="module")
def studio(new_module_farm, tmp_path_factory):
    return Studio(new_module_farm(agent=False), tmp_path_factory.mktemp("shots"))


def test_a_later_save_changes_no_frame_and_relative_paths_resolve(studio):
    log = studio.render("snapshot")
    assert log.count("Persistent data is on.") == 1  # One Blender rendered both frames.
    assert [studio.colour(f"snapshot/out/000{n}.png") for n in (1, 2)] == [RED, RED]


def test_a_double_click_or_a_lost_answer_makes_one_job(studio):
    jobs = [job for job in studio.farm.list("jobs/") if job["workdir"].endswith("twice")]
    assert [job["id"] for job in jobs] == [studio.jobs["twice"]]


def test_a_snapshot_is_as_readable_as_its_scene(studio):
    files = (studio.folder / "twice").glob(".*")
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o664, 0o664]


def test_an_old_snapshot_goes_unless_a_job_needs_it(studio):
    jobs = [studio.farm.get(f"jobs/{studio.jobs[name]}/") for name in ("waiting", "gpu")]
    needed = {job["metadata"]["snapshot"] + end for job in jobs for end in ("", ".zip")}
    assert {path.name for path in (studio.folder / "tidying").glob(".*")} == needed


@pytest.mark.parametrize(("name", "colour"), [("trusted", WHITE), ("untrusted", RED)])
def test_scripts_run_if_they_ran_at_the_desk(studio, name, colour):
    studio.render(name)
    assert studio.colour(f"{name}/out/0001.png") == colour


@pytest.mark.parametrize("name", ["add-on", "namespace"])
def test_a_driver_that_the_host_cannot_evaluate_fails_the_frame(studio, name):
    log = studio.render(name, "failed")
    assert """the driver on nodes["Background"].inputs[0].default_value[1] of World""" in log
    assert not studio.written(name)


def test_a_driver_that_was_broken_at_the_desk_does_not(studio):
    studio.render("broken")
    assert studio.colour("broken/out/0001.png") == RED


def test_missing_files_and_unsaved_images_are_refused_by_name(studio):
    refusal = studio.refusals["missing"]
    assert "missing: //fire.002.png, //props.blend, //tile.1002.png, //wood.png." in refusal
    assert "edited images: painted." in refusal
    assert not list((studio.folder / "missing").glob(".*"))


def test_a_file_that_goes_or_changes_fails_the_frame_until_it_is_back(studio):
    log = studio.render("lost", "failed")
    assert "gone.png is missing" in log
    assert "repainted.png has changed" in log
    for copy, name in [("kept.png", "gone.png"), ("original.png", "repainted.png")]:
        shutil.copyfile(studio.folder / "lost" / copy, studio.folder / "lost" / name)
    studio.retry("lost")
    assert studio.colour("lost/out/0001.png") == RED


def test_unbaked_simulations_are_refused_by_name(studio):
    listed = studio.refusals["unbaked"].partition("Bake these simulations: ")[2]
    owners = {each.rpartition(" of ")[2] for each in listed.strip(".\n").split(", ")}
    assert owners == {"Flag", "Sparks", "Smoke", "Scene"}


def test_a_disk_cache_goes_with_the_snapshot(studio):
    studio.render("baked")
    desk, farm = (Image.open(studio.folder / f"baked/{name}/0012.png") for name in ("desk", "out"))
    assert farm.tobytes() == desk.tobytes()


def test_passes_are_declared_under_the_names_that_blender_writes(studio):
    studio.render("passes")
    assert studio.declared("passes") == studio.written("passes")
    assert {"passes/glow_0001_L.png", "passes/v.-01_R.png"} < studio.written("passes")


def test_a_pass_that_cannot_be_written_fails_the_frame(studio):
    studio.render("unwritable", "failed")
    assert "shot.blend/passes/glow_0001.png" in studio.declared("unwritable")


def test_overwrite_off_keeps_only_whole_pictures_and_a_retry_renders(studio):
    def colours():
        return [studio.colour(f"keeping/out/000{n}.png") for n in (1, 2, 3, 4)]

    studio.render("keeping")
    assert colours() == [BLUE, RED, RED, RED]
    os.truncate(studio.folder / "keeping/out/0002.png", 50)
    Image.new("RGB", (16, 16)).save(studio.folder / "keeping/out/0003.png")
    studio.farm.cli("retry", studio.jobs["keeping"], "-f", "1-4", check=True)
    studio.farm.wait_for_job(studio.jobs["keeping"], timeout=240)
    assert colours() == [BLUE, RED, RED, RED]


def test_a_picture_that_is_cut_short_is_known_in_each_format(studio):
    whole = studio.report["whole"]
    assert whole == {name: [True, False, False] for name in whole}


@pytest.mark.parametrize("name", ["movie", "linear movie"])
def test_the_movie_is_rec_709_and_has_the_artists_colours(studio, name):
    studio.render(name)
    movie = studio.folder / name / "out/0001-0001.mp4"
    probe = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", movie]
    [stream] = json.loads(subprocess.check_output(probe))["streams"]
    tags = [stream[f"color_{tag}"] for tag in ("space", "primaries", "transfer", "range")]
    assert tags == ["bt709", "bt709", "bt709", "tv"]
    as_a_player = "scale=in_color_matrix=bt709:flags=accurate_rnd+full_chroma_int,format=rgb24"
    play = ["ffmpeg", "-v", "error", "-i", movie, "-vf", as_a_player, "-f", "rawvideo", "-"]
    assert tuple(subprocess.check_output(play)[:3]) == pytest.approx((25, 204, 51), abs=2)


def test_a_host_with_another_version_of_blender_fails_the_frame(studio):
    assert "on this host, and was 9.9 at the desk" in studio.render("other Blender", "failed")


def test_the_desks_colour_configuration_goes_with_the_job(studio):
    config = studio.folder / "colour/config.ocio"
    assert studio.farm.get(f"jobs/{studio.jobs['ocio']}/")["env"] == {"OCIO": str(config)}
    config.unlink()
    assert str(config) in studio.render("ocio", "failed")


def test_a_host_renders_on_its_card_alone(studio):
    assert studio.report["devices"] == ["CUDA", True, False]


def test_the_scene_on_screen_is_the_one_rendered(studio):
    studio.render("second scene")
    [picture] = studio.declared("second scene")
    assert studio.colour(f"second scene/{picture}") == BLUE


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("pass in tmp", "The node File Output.001: Set an output path"),
        ("renamed", "not found in their libraries: Prop (//props.blend)"),
        ("single layer", "Render Single Layer"),
        pytest.param("nothing saved", "saves no pictures", marks=needs_5),
        pytest.param("unbaked zone", "Bake these simulations: Nodes of Swarm", marks=needs_5),
    ],
)
def test_other_scenes_that_would_differ_are_refused(studio, name, words):
    assert words in studio.refusals[name]


@needs_5
@pytest.mark.parametrize(
    ("name", "examples"),
    [
        ("cameras", {"out/shot_Camera_0001.png", "Scene/shot_File Output_Close_up0003.png"}),
        ("only passes", {"passes/glow_0001.png"}),
        ("zone", {"out/0002.png"}),
    ],
)
def test_blender_5_declares_what_it_writes(studio, name, examples):
    studio.render(name)
    assert examples <= studio.declared(name) == studio.written(name)


def test_a_gpu_scene_books_one_and_never_falls_back_to_the_cpu(studio):
    assert "lacks 1 GPU" in studio.report["gpu panel"]
    studio.farm.add_agent("cardless", cores=1, gpus=1, env={"CUDA_VISIBLE_DEVICES": "99"})
    assert "finds none that it can use" in studio.render("gpu", "failed")
