"""One forecast, shared through a real farm."""

import psutil


def forecasters(farm):
    children = psutil.Process(farm.pids()["web"]).children()
    return [each for each in children if "layers.forecaster.child" in each.cmdline()]


def test_an_answer_knows_what_was_just_done(farm):
    folder = farm.open_folder()
    command = f"until test -e {folder}/{{frame}}; do sleep 0.05; done"
    layer = {"name": "held-by-files", "frames": "1-50", "command": command}
    path = f"jobs/{farm.submit(layer, name='shared forecast', max_cores=1)['id']}/"

    def estimate():
        return farm.get(f"{path}estimate/")

    assert estimate()["why_not"] == "No frame of held-by-files has finished yet."
    (folder / "1").touch()
    farm.wait_for(lambda: farm.get(path)["counts"]["succeeded"])
    assert estimate()["core_hours_left"] is not None
    farm.post(f"{path}pause/")
    assert estimate()["why_not"] == "It is paused."

    # A killed process is replaced, and a stored forecast that is not signed is played again.
    [child] = forecasters(farm)
    child.kill()
    farm.sql("UPDATE layers_shared_forecast SET body = 'not signed', read_at = read_at + 0.001")
    assert estimate()["why_not"] == "It is paused."
    farm.post(f"{path}resume/")
    [job] = [job for job in farm.post("forecast/")["jobs"] if job["name"] == "shared forecast"]
    assert job["why_not"] != "It is paused."
    assert forecasters(farm) != [child]
    farm.post(f"{path}kill/")
