"""An idle farm, and the largest job there can be: `python -m benchmarks.extremes`."""

import time
from pathlib import Path

from benchmarks.harness import cpu_seconds, real_farm, seconds
from tests.support.farm import Farm

IDLE_SECONDS = 60


def idle(farm: Farm) -> None:
    time.sleep(10)
    before = cpu_seconds(farm)
    time.sleep(IDLE_SECONDS)
    used = {
        role: 100 * (now - before[role]) / IDLE_SECONDS for role, now in cpu_seconds(farm).items()
    }
    parts = ", ".join(f"{role} {percent:.1f}" for role, percent in used.items())
    print(f"An idle farm uses {sum(used.values()):.1f}% of a core: {parts}")


def million(farm: Farm) -> None:
    def done() -> int:
        return farm.get(f"jobs/{other['id']}/")["counts"]["succeeded"]

    other = farm.submit({"name": "small", "command": ["sleep", "0.1"], "frames": "1-5000"})
    before = done()
    layer = {"name": "huge", "command": ["true"], "frames": "1-1000000"}
    took = seconds(lambda: farm.submit(layer, paused=True))
    status = Path(f"/proc/{farm.pids()['web']}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    print(
        f"Submitting 1,000,000 frames: {took:.1f} s, the web process peaking at {peak:.0f} MB, "
        f"while another job ran {done() - before} frames"
    )


def main() -> None:
    with real_farm() as farm:
        farm.add_agent("bench", cores=4)
        farm.wait_for_job(farm.submit({"name": "first", "command": ["true"]})["id"])
        idle(farm)
        million(farm)


if __name__ == "__main__":
    main()
