"""Booking on a real farm of 500 jobs and 500 hosts, alone and while what-ifs run back to back."""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks.dashboard import booking_rate
from benchmarks.harness import real_farm, seconds, show
from benchmarks.studio import use_database
from tests.support.farm import Farm

JOBS = HOSTS = 500
ROUNDS, SUBMISSIONS = 9, 10
BOOKED_AFTER = """
    SELECT extract(epoch FROM granted_at - session.started_at)
    FROM farm_sessions_grant JOIN farm_sessions_session session ON session.id = session_id
    WHERE session_id = %s
"""


def fill() -> int:
    """Hosts that are busy on paper, with jobs whose frames take ten minutes. Returns the last."""
    from django.db import connection
    from django.db.models import F

    from layers.models import Layer
    from tests.support import ledger

    for index in range(HOSTS):
        ledger.add_host(f"node{index}", cores=16, memory=64 * 2**30, tags=["paper"])
    layer = {"frames": "1-100", "min_cores": 8, "tags": ["paper"]}
    jobs = [ledger.submit(layer, name=f"shot {index}") for index in range(JOBS)]
    ledger.finish(ledger.live_grants(), run_time=600)
    Layer.objects.update(timed=5, run_seconds=3000, run_seconds_squared=5 * 620**2)
    Layer.objects.update(millicore_seconds=F("run_seconds") * 8000)
    ledger.cycle()
    for grant in ledger.live_grants():
        ledger.report(grant, "started")
    ledger.cycle()
    # No agent will speak for these hosts.
    connection.cursor().execute("UPDATE farm_sessions_presence SET seen_at = now() + '1 hour'")
    connection.cursor().execute("VACUUM ANALYZE")
    return jobs[-1].pk


@contextmanager
def what_ifs(farm: Farm, job: int, took: list[float]) -> Iterator[None]:
    def ask_until_done() -> None:
        body = {"changes": [{"job": job, "priority": 90}]}
        while not done.is_set():
            took.append(seconds(partial(farm.post, "forecast/", body)))

    done = threading.Event()
    thread = threading.Thread(target=ask_until_done)
    thread.start()
    try:
        time.sleep(0.5)
        yield
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()


@contextmanager
def busy_loop() -> Iterator[None]:
    """What the machine alone takes from booking when anything else uses a core."""
    with subprocess.Popen(["nice", "-n", "19", sys.executable, "-c", "while True: pass"]) as loop:
        try:
            time.sleep(0.5)
            yield
        finally:
            loop.kill()


def booking_delay(farm: Farm) -> float:
    """Milliseconds from a submission to its grant."""
    delays = []
    for _ in range(SUBMISSIONS):
        job = farm.submit({"name": "true", "command": ["true"], "tags": ["bench"]}, priority=100)
        farm.wait_for_job(job["id"])
        delays.append(1000 * float(farm.sql(BOOKED_AFTER, [job["id"]])[0][0]))
    return statistics.median(delays)


def main() -> None:
    with real_farm() as farm:
        farm.stop()
        use_database(farm.home)
        from django.db import connection

        from farmsite.runtime.postgres import Cluster

        with Cluster(farm.home).running():
            job = fill()
            connection.close()
        farm.start()
        farm.add_agent("bench", cores=16)
        assert all(each["finish"] for each in farm.post("forecast/")["jobs"])
        took: list[float] = []
        alone, beside, control = [], [], []
        for _ in range(ROUNDS):
            alone.append((booking_delay(farm), booking_rate(farm)))
            with what_ifs(farm, job, took):
                beside.append((booking_delay(farm), booking_rate(farm)))
            with busy_loop():
                control.append((booking_delay(farm), booking_rate(farm)))
        arms = {"alone": alone, "beside what-ifs": beside, "beside a busy loop": control}
        for name, samples in arms.items():
            show(f"From submission to grant, {name}", [delay for delay, _ in samples], "ms")
            show(f"Booking, {name}", [rate for _, rate in samples], "frames/s")
        show("A what-if over REST, meanwhile", took, "s")
