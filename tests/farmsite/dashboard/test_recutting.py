"""A running job is changed through a real farm, from the command line and from its page."""

from playwright.sync_api import expect

RENDER = """for n in $(seq {start} {end}); do
  while [ $n -gt 4 ] && [ ! -e go ]; do sleep 0.1; done
  echo $n >> made
done"""


def test_a_running_layer_is_changed_by_farm_set_and_on_its_page(farm, signed_in, tmp_path):
    page, layer = signed_in, {"name": "render", "frames": "1-12", "chunk": 4, "command": RENDER}
    movie = {"name": "movie", "command": "sort -n made > movie", "depends": ["render"]}
    job = farm.submit(layer, movie, workdir=str(tmp_path))["id"]

    def counts():
        return farm.get(f"jobs/{job}/")["counts"]

    farm.wait_for(lambda: (counts()["succeeded"], counts()["running"]) == (4, 8))
    asked = farm.cli("set", str(job), "-l", "render", "frames=2-6", "--dry-run", check=True)
    assert "Stops 8 frames now running; 2 of them will start again. Drops 7" in asked.stdout
    assert counts()["running"] == 8
    farm.cli("set", str(job), "-l", "render", "frames=2-6", check=True)
    farm.wait_for(lambda: counts()["running"] == 2 and farm.host("local")["used_cores"] == 1)
    (tmp_path / "go").touch()
    assert farm.wait_for_job(job)["state"] == "succeeded"

    page.goto(f"{farm.url}/jobs/{job}/")
    page.get_by_title("Range and chunk of render").click()
    dialog = page.locator("#recut")
    dialog.get_by_label("Range", exact=True).fill("2-x")
    dialog.get_by_label("Range", exact=True).press("Enter")
    expect(dialog).to_contain_text("is not a frame range")
    dialog.get_by_label("Range", exact=True).fill("2-8")
    dialog.get_by_role("button", name="See what changes").click()
    expect(dialog).to_contain_text("Adds 2 frames. Redoes 1 frame", use_inner_text=True)
    dialog.get_by_role("button", name="Change", exact=True).click()
    expect(dialog).to_be_hidden()
    farm.wait_for(lambda: counts()["succeeded"] == 8)
    farm.wait_for_job(job)
    assert (tmp_path / "movie").read_text().split() == [str(n) for n in range(1, 9)]

    page.get_by_title("Range and chunk of render").click()
    dialog.get_by_label("Range", exact=True).fill("2-7")
    dialog.get_by_label("Keep what was made").check()
    dialog.get_by_role("button", name="See what changes").click()
    dialog.get_by_role("button", name="Change", exact=True).click()
    expect(dialog).to_be_hidden()
    assert farm.get(f"jobs/{job}/")["stale"] == 1
    kept = farm.cli("set", str(job), "-l", "render", "frames=2-6", "--keep-stale", "--dry-run")
    assert "Drops 1 frame" in kept.stdout and "Redoes" not in kept.stdout
    farm.cli("check", check=True)
