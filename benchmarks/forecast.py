"""How long a forecast takes, with its reading and its range: `python -m benchmarks.forecast`."""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

from benchmarks import forecast_booking
from benchmarks.grown import Size, grow, make_models
from benchmarks.studio import HOSTS, JOBS, POOLS, fill_studio, host_facts, use_database
from benchmarks.tenfold import peak_megabytes

TARGET = 2.0
# Gives each layer a measured pace, and the running frames all manner of ages.
UNDER_WAY = """
UPDATE layers_layer SET timed = 20, run_seconds = 20 * seconds,
    run_seconds_squared = 22 * seconds ^ 2, millicore_seconds = 20 * seconds * min_millicores
FROM (SELECT id AS key, min_millicores, 60.0 + id * 7919 % 1200 AS seconds
      FROM farm_sessions_demand) pace
WHERE id = key AND timed = 0;
UPDATE farm_sessions_grant g SET granted_at = now() - make_interval(secs => g.id * 37 % 100 / 100.0
    * (SELECT run_seconds / timed FROM layers_layer WHERE id = g.demand_id))
WHERE ended_at IS NULL;
UPDATE farm_sessions_presence SET seen_at = now() + '1 year'
"""


def add_hosts(count: int) -> None:
    from tests.support.ledger import add_host

    for index in range(count):
        facts = host_facts(index) | {"millicores": (16, 32, 32, 64)[index // 4 % 4] * 1000}
        if index % 10 == 9:
            facts["working_hours"] = f"mon-fri {8 + index // 10 % 3:02}:00-18:00 UTC"
        add_host(cores=facts.pop("millicores") / 1000, **facts)


def fill_hosts() -> None:
    from django.db import connection

    from tests.support.ledger import cycle

    connection.cursor().execute("UPDATE farm_sessions_presence SET seen_at = now() + '1 year'")
    while cycle():
        pass


def a_busy_night() -> None:
    """A render and a comp in each job, in 20 pools, once three waves of frames have ended."""
    from tests.support.ledger import live_grants, report, submit

    dice = Random(1)
    add_hosts(500)
    fill_studio(0)
    for n in range(500):
        frames, cores = f"1-{dice.randint(60, 200)}", dice.choice([4, 4, 8])
        render = {"min_cores": cores, "min_memory": f"{dice.randint(2000, 3500 * cores)}M"}
        render["tags"] = dice.choice([["linux"], ["linux"], ["general"], ["bigmem|sim"]])
        comp = {"name": "comp", "min_cores": 2, "limits": [f"licence{n % 10}"]}
        comp["depends"] = [{"layer": "render", "type": dice.choice(["whole", "frame_by_frame"])}]
        layers = ({"frames": frames, **layer} for layer in (render, comp))
        submit(*layers, pool=f"pool{n % POOLS}", priority=dice.choice([50, 50, 70]))
    for _ in range(3):
        fill_hosts()
        for grant in live_grants():
            usual = 60 + grant.demand_id * 7919 % 1200
            report(grant, run_time=usual * dice.lognormvariate(0, 0.3))
    fill_hosts()


def many_hosts() -> None:
    add_hosts(HOSTS)
    fill_studio(JOBS)
    fill_hosts()


def grown(size: Size) -> None:
    make_models()
    grow(size)


FARMS: dict[str, tuple[str, Callable[[], None]]] = {
    "night": ("500 jobs on 500 hosts", a_busy_night),
    "frames": ("A job with 1,000,000 frames left", partial(grown, Size(frames=2_000_000))),
    "hosts": ("2,000 jobs on 5,000 hosts", many_hosts),
    "jobs": ("50,000 jobs on 1,000 hosts", partial(grown, Size(active_jobs=50_000))),
}


def measure(title: str, rounds: int) -> float:
    """The median seconds of a whole forecast."""
    from farmsite.runtime.processes import collect_garbage_rarely
    from layers.forecast.play import play
    from layers.forecast.reading import read_farm

    collect_garbage_rarely()  # As the server's processes do.
    timings = []
    for _ in range(rounds):
        began = time.perf_counter()
        farm = read_farm()
        read = time.perf_counter()
        forecast = play(farm)
        played = time.perf_counter()
        play(farm, ranges=False)
        timings.append((played - began, read - began, time.perf_counter() - played))
    whole, reading, central = map(statistics.median, zip(*timings, strict=True))
    frames = sum(layer.frames for layer in farm.layers.values())
    answered = sum(1 for job in forecast.jobs.values() if job.finish)
    print(
        f"{title}, {frames:,} frames to start: {whole:.2f} s, of which reading {reading:.2f} s; "
        f"a play without ranges {central:.2f} s; {peak_megabytes():.0f} MB; "
        f"{answered:,} of {len(forecast.jobs):,} jobs have a finish",
        flush=True,
    )
    return float(whole)


def run_farm(name: str, home: Path) -> float:
    use_database(home)
    from django.core.management import call_command
    from django.db import connection

    from benchmarks.tenfold import in_new_process
    from farmsite.runtime.postgres import Cluster

    title, fill = FARMS[name]
    with Cluster(home).running():
        call_command("migrate", verbosity=0)
        in_new_process(fill)
        connection.cursor().execute(UNDER_WAY)
        connection.cursor().execute("VACUUM ANALYZE")
        return in_new_process(measure, title, 5 if name == "night" else 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--farms", nargs="+", choices=FARMS, default=["night"])
    parser.add_argument("--booking", action="store_true", help="time booking beside what-ifs")
    options = parser.parse_args()
    if options.booking:
        forecast_booking.main()
        return 0
    print(f"Target: {FARMS['night'][0]} in under {TARGET:g} s.", flush=True)
    took = {}
    for name in options.farms:
        with (
            tempfile.TemporaryDirectory(prefix="farm-benchmark-") as home,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
        ):
            took[name] = process.submit(run_farm, name, Path(home)).result()
    return int(took.get("night", 0) >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
