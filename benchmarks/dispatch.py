"""How fast frames start and finish on one agent: `python -m benchmarks.dispatch`."""

import time

import psutil

from benchmarks.harness import real_farm, show
from tests.support.farm import Farm

FRAMES = 2000


def milliseconds_to_start(farm: Farm) -> float:
    """From before the request until the process itself reads the clock."""
    time.sleep(0.3)
    submitted = time.time()
    job = farm.submit({"name": "clock", "command": ["date", "+%s.%N"]})
    time.sleep(0.2)
    farm.wait_for_job(job["id"])
    [frame] = farm.list(f"frames/?job={job['id']}")
    return (float(farm.get(f"frames/{frame['id']}/log/")) - submitted) * 1000


def frames_per_second(farm: Farm) -> float:
    submitted = time.time()
    job = farm.submit(
        {"name": "true", "command": ["true"], "frames": f"1-{FRAMES}", "min_memory": "1M"}
    )
    while farm.get(f"jobs/{job['id']}/")["state"] == "active":
        time.sleep(1)
    [(ended, attempts, units)] = farm.sql(
        "SELECT s.ended_at, count(*), count(DISTINCT unit) FILTER (WHERE cause = 'succeeded')"
        " FROM farm_sessions_session s JOIN farm_sessions_grant g ON g.session_id = s.id"
        " WHERE s.id = %s GROUP BY s.id",
        [job["id"]],
    )
    assert attempts == units == FRAMES
    return FRAMES / (ended.timestamp() - submitted)


def main() -> None:
    with real_farm() as farm:
        agent = psutil.Process(farm.add_agent("bench", cores=16).pid)
        show("Submission to process start", [milliseconds_to_start(farm) for _ in range(21)], "ms")
        show("2,000 frames of true", [frames_per_second(farm) for _ in range(3)], "frames/s")
        print(f"The agent's memory afterwards: {agent.memory_info().rss / 2**20:.0f} MB")


if __name__ == "__main__":
    main()
