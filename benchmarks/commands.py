"""Commands and dependencies on large layers: `python -m benchmarks.commands`."""

import time
from functools import partial

from benchmarks.harness import real_farm, seconds, show
from tests.support.farm import Farm

FRAMES = "1-100000"


def layer(name: str, frames: str, **settings: object) -> dict[str, object]:
    return {"name": name, "command": ["true"], "frames": frames, **settings}


def time_command(farm: Farm, path: str, body: dict[str, str], bystander: int) -> None:
    def booked() -> int:
        return farm.get(f"jobs/{bystander}/")["counts"]["succeeded"]

    before, start = booked(), time.perf_counter()
    command = farm.post(path, body)
    while (command := farm.get(f"commands/{command['id']}/"))["state"] in ("queued", "running"):
        time.sleep(0.1)
    took = time.perf_counter() - start
    assert command["changed"] == 100_000, command
    print(f"{path.split('/')[2]}: {took:.1f} s, while another job ran {booked() - before} frames")


def main() -> None:
    with real_farm() as farm:
        farm.add_agent("bench", cores=4)
        job = farm.submit(layer("big", FRAMES), paused=True)
        path = f"layers/{job['layers'][0]['id']}"
        accept = partial(farm.post, f"{path}/eat-frames/")
        show("A command is accepted", [seconds(accept) * 1000 for _ in range(21)], "ms")

        bystander = farm.submit(layer("small", "1-5000", command=["sleep", "0.1"]))["id"]
        everything = {"range": FRAMES}
        time_command(farm, f"{path}/eat-frames/", everything, bystander)
        time_command(farm, f"{path}/retry-frames/", everything, bystander)
        time_command(farm, f"{path}/reorder-frames/", everything | {"order": "reverse"}, bystander)
        farm.post(f"jobs/{bystander}/kill/")

        for count in (10_000, 100_000):
            depends = [{"layer": "a", "type": "frame_by_frame"}]
            pair = layer("a", f"1-{count}"), layer("b", f"1-{count}", depends=depends)
            took = seconds(partial(farm.submit, *pair, paused=True))
            print(f"Submitting two layers of {count:,} joined frame by frame: {took:.1f} s")


if __name__ == "__main__":
    main()
