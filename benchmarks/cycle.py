"""The scheduler and PostgreSQL alone, on a large studio's tables: `python -m benchmarks.cycle`."""

import argparse
import statistics
import tempfile
import time
import uuid
from pathlib import Path

from benchmarks.studio import HOSTS, JOBS, host_facts, submit_jobs, use_database

# In place of the web process: acknowledge what was just booked, and finish the oldest grants.
REPORT = """
INSERT INTO farm_sessions_report (grant_id, session_id, kind, result, received_at)
SELECT id, session_id, 'started', NULL, now() FROM farm_sessions_grant
WHERE id > %(acknowledged)s
UNION ALL
SELECT id, session_id, 'ended', '{"cause": "succeeded", "run_time": 9}'::jsonb, now()
FROM farm_sessions_grant WHERE id > %(finished)s AND id <= %(finished)s + %(batch)s
"""
MORE_FRAMES = """
INSERT INTO layers_frame (layer_id, number, frames, position, state, changed_at)
SELECT id, n, n, n, 'waiting', now() FROM layers_layer, generate_series(501, 5000) n ORDER BY id, n;
UPDATE layers_layer SET waiting = waiting + 4500, range = '1-5000';
UPDATE layers_job SET waiting = waiting + 4500, state = 'active';
UPDATE farm_sessions_session SET status = 'running', ended_at = NULL;
UPDATE farm_sessions_demand SET waiting = waiting + 4500
"""
OLD_ATTEMPTS = """
INSERT INTO farm_sessions_grant (id, uuid, session_id, demand_id, unit, host_id, millicores, memory,
                                 state, process, cause, granted_at, started_at, ended_at)
SELECT -(id * 2500 + n), lpad(to_hex(id * 2500 + n), 32, '0')::uuid, session_id, id, n, n, 4000, 0,
       'ended', 'running', 'succeeded', at, at, at
FROM farm_sessions_demand, generate_series(1, 2500) n,
     LATERAL (SELECT now() - make_interval(secs => 6000000 - id * 2500 - n) AS at) a
ORDER BY id, n
"""
BATCH = 2000


class Studio:
    def __init__(self) -> None:
        from django.core.management import call_command
        from django.db import connection
        from django.utils import timezone

        from sessions.cycle.scheduler import Scheduler
        from sessions.models import Host, Presence

        call_command("migrate", verbosity=0)
        submit_jobs()
        hosts = Host.objects.bulk_create(Host(state="up", **host_facts(n)) for n in range(HOSTS))
        Presence.objects.bulk_create(
            Presence(host=host, connection=uuid.uuid4(), seen_at=timezone.now()) for host in hosts
        )
        self.cursor = connection.cursor()
        self.scheduler = Scheduler()
        self.acknowledged = self.finished = 0
        self.swept_at = 0.0
        while self.cycle(0):
            pass

    def cycle(self, batch: int) -> bool:
        from sessions.queries import keep_plans

        keep_plans()
        places = {"acknowledged": self.acknowledged, "finished": self.finished, "batch": batch}
        self.cursor.execute(REPORT, places)
        self.cursor.execute("SELECT coalesce(max(id), 0) FROM farm_sessions_grant")
        self.acknowledged = self.cursor.fetchone()[0]
        self.finished += batch
        if sweep := time.monotonic() - self.swept_at > 1:
            self.swept_at = time.monotonic()
        return self.scheduler.run_cycle(sweep=sweep)

    def measure(self, name: str, cycles: int = 20) -> float:
        self.cursor.execute("UPDATE farm_sessions_presence SET seen_at = now()")
        self.cursor.execute("VACUUM ANALYZE")
        self.cursor.execute("CHECKPOINT")
        self.cycle(BATCH)
        booked, times = self.acknowledged, []
        for _ in range(cycles):
            start = time.perf_counter()
            self.cycle(BATCH)
            times.append(time.perf_counter() - start)
        rate, median = (self.acknowledged - booked) / sum(times), statistics.median(times)
        print(
            f"{name}: {rate:,.0f} frames/s; a cycle of {BATCH:,} takes {median * 1000:.0f} ms",
            flush=True,
        )
        return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the larger tables")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="farm-benchmark-") as folder:
        use_database(Path(folder))
        from farmsite.runtime.postgres import Cluster
        from farmsite.runtime.processes import collect_garbage_rarely
        from sessions.check import differences

        with Cluster(Path(folder)).running():
            studio = Studio()
            collect_garbage_rarely()  # As `farm scheduler` does.
            base = studio.measure(f"{JOBS:,} jobs, 1,000,000 frames")
            larger = {
                "5,000,000 finished attempts": OLD_ATTEMPTS,
                "and 10,000,000 frames": MORE_FRAMES,
            }
            for name, statement in () if options.quick else larger.items():
                studio.cursor.execute(statement)
                print(f"  {studio.measure(name) / base:.2f} times the first")
            assert differences() == []


if __name__ == "__main__":
    main()
