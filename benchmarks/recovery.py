"""How soon booking resumes once the database is back: `python -m benchmarks.recovery`."""

import signal
import time

import psutil

from benchmarks.harness import real_farm, show
from tests.support.farm import Farm

OUTAGES = (0, 0, 3, 10, 30)
TARGET_SECONDS = 5


def seconds_to_resume(farm: Farm, outage: float) -> float:
    """From the new postmaster's start, so with crash recovery, to a new grant's process."""
    supervisor = psutil.Process(farm.process.pid)
    postmaster = psutil.Process(farm.pids()["postgres"])
    supervisor.send_signal(signal.SIGSTOP)  # It would restart the database at once.
    try:
        for process in [postmaster, *postmaster.children()]:
            if process.is_running():
                process.kill()
        killed_at = time.time()
        time.sleep(outage)
    finally:
        supervisor.send_signal(signal.SIGCONT)
    farm.wait_for(lambda: farm.pids().get("postgres", postmaster.pid) != postmaster.pid)
    farm.wait_for(farm.is_healthy)
    query = (
        "SELECT min(started_at) - pg_postmaster_start_time() FROM farm_sessions_grant"
        " WHERE granted_at > to_timestamp(%s)"
    )
    return float(farm.wait_for(lambda: farm.sql(query, [killed_at])[0][0]).total_seconds())


def main() -> None:
    with real_farm() as farm:
        farm.add_agent("bench", cores=4)
        farm.submit({"name": "steady", "command": ["sleep", "0.2"], "frames": "1-20000"})
        samples = []
        for outage in OUTAGES:
            time.sleep(3)
            samples.append(seconds_to_resume(farm, outage))
        show("The database's return to a newly booked frame's start", samples, "s")
        others = farm.sql(
            "SELECT cause FROM farm_sessions_grant WHERE cause NOT IN ('', 'succeeded')"
        )
        assert not others, f"The outages cost attempts: {others}"
    assert max(samples) < TARGET_SECONDS


if __name__ == "__main__":
    main()
