"""Templates on a real farm: inputs that travel, shipped ones, their forms and a batch page."""

import subprocess

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.pages import watch_console

TRAVELLING = """
name: travels
params: {scene: {type: path}, note: {default: plain}, n: {type: int, default: 1}}
inputs: ["{param.scene}"]
layers:
  - name: copy
    command: cat {param.scene} > "out.{param.n}"; printf %s "{param.note}" >> out.{param.n}
    outputs: ["out.{param.n}"]
"""
SCENE = """
import bpy, os
scene = bpy.context.scene
scene.render.engine, scene.cycles.use_denoising = "CYCLES", False
scene.render.resolution_x, scene.render.resolution_y = 322, 182
bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("a b.blend"))
"""


@pytest.fixture(scope="module")
def farm(new_module_farm):
    """Its host looks for renderers."""
    farm = new_module_farm(agent=False)
    farm.add_agent("local", env={"FARM_PROBES": ""})
    return farm


def wait_for_tag(farm, tag):
    farm.wait_for(lambda: tag in str(farm.list("hosts/")))


def test_each_job_of_a_wedge_takes_its_own_inputs(farm):
    folder = farm.open_folder()
    (folder / "job.yaml").write_text(TRAVELLING)
    (scenes := folder / "scenes").mkdir()
    for name in ("a[1].ma", "a1.ma", "b c.ma"):
        (scenes / name).write_text(name)
    (scenes / "rows.csv").write_text("scene,n\na[1].ma,1\nb c.ma,2\n")
    note = "$(echo no) '\" {frame}"
    words = "submit", "../job.yaml", "--each-row=rows.csv", "-p", f"note={note}", "--wait"
    first = farm.cli(*words, cwd=scenes, check=True).stdout.split()[0]
    assert (folder / "out.1").read_text() == f"a[1].ma{note}"
    assert (folder / "out.2").read_text() == f"b c.ma{note}"
    assert [each["path"] for each in farm.list(f"jobs/{first}/files/?role=input")] == [
        "scenes/a[1].ma"
    ]
    farm.cli("template", "add", "travels", "job.yaml", cwd=folder, check=True)
    words = "submit", "--template=travels", "-p", f"scene={scenes}/a1.ma", "-p", "n=3", "--wait"
    farm.cli(*words, cwd=folder, check=True)
    assert (folder / "out.3").read_text() == "a1.maplain"


def test_a_blender_wedge_from_its_form_to_its_pictures(farm, page):
    folder, errors = farm.open_folder(), watch_console(page)
    subprocess.run(["blender", "-b", "--python-expr", SCENE], cwd=folder, check=True)
    wait_for_tag(farm, "blender")
    page.goto(farm.sign_in_url())
    page.goto(f"{farm.url}/submit/")
    page.get_by_role("link", name="blender", exact=True).click()
    typed = {"value-scene": "a b.blend", "value-frames": "1-2", "value-samples": "few"}
    for name, text in (typed | {"job-workdir": str(folder)}).items():
        page.fill(f"[name={name}]", text)
    expect(page.locator("#error-value-samples")).to_contain_text("not a whole number")
    page.fill("[name=value-samples]", "1")
    page.fill("[name=each]", "samples=1,8")
    page.check("[name=job-paused]")
    expect(page.locator("#preview")).to_contain_text("A batch of 2 jobs")
    page.click("#send")
    expect(page.locator("#region-heading")).to_contain_text("2 jobs, 2 paused")
    page.get_by_role("button", name="Resume").click()
    page.locator("#bulk-dialog .primary").click()
    expect(page.locator(".wedge img")).to_have_count(2, timeout=120_000)
    expect(page.locator(".wedge .values")).to_have_text(["samples 1", "samples 8"])
    page.click("#later")
    expect(page.locator(".wedge .tile").last).to_contain_text("frame 2")
    expect(page.locator(".wedge img")).to_have_count(2, timeout=120_000)
    assert Image.open(folder / "render/beauty_samples-8.0002.png").size == (322, 182)
    assert errors == []


def test_ffmpeg_makes_a_whole_movie_or_fails(farm):
    folder = farm.open_folder()
    for frame in (11, 12, 13, 14):
        Image.new("RGB", (33, 17), "red").save(folder / f"a.{frame:04}.png")
    wait_for_tag(farm, "ffmpeg")
    words = "submit", "-t", "ffmpeg", "-p", "pictures=a.%04d.png", "-p", "first=11", "--wait"
    farm.cli(*words, "-p", "count=3", "-p", "movie=a.mp4", cwd=folder, check=True)
    assert (folder / "a.mp4").stat().st_size
    short = farm.cli(*words, "-p", "count=5", "--max-retries=0", cwd=folder)
    assert short.returncode and "A picture is missing" in short.stderr
