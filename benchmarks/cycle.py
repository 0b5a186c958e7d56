"""The scheduler and PostgreSQL alone, on a large studio's tables: `python -m benchmarks.cycle`."""

import argparse
import multiprocessing
import statistics
import tempfile
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.harness import seconds
from benchmarks.studio import HOSTS, JOBS, fill_studio, host_facts, use_database

T = TypeVar("T")

# In place of the web process: acknowledge what was just booked, and finish the oldest grants.
REPORT = """
INSERT INTO farm_sessions_report (grant_id, session_id, kind, result, received_at)
SELECT id, session_id, 'started', NULL, now() FROM farm_sessions_grant
WHERE id > %(acknowledged)s
UNION ALL
SELECT id, session_id, 'ended', '{"cause": "succeeded", "run_time": 9}'::jsonb, now()
FROM farm_sessions_grant WHERE id > %(finished)s AND id <= %(finished)s + %(batch)s
"""
HEARTBEATS = "UPDATE farm_sessions_presence SET seen_at = now()"
MORE_FRAMES = """
INSERT INTO layers_frame (layer_id, number, frames, position, state, changed_at)
SELECT id, n, n, n, 'waiting', now() FROM layers_layer, generate_series(501, 5000) n ORDER BY id, n;
UPDATE layers_layer SET waiting = waiting + 4500, waiting_chunks = waiting_chunks + 4500,
                        chunk_count = 5000, range = '1-5000';
UPDATE layers_job SET waiting = waiting + 4500, state = 'active';
UPDATE farm_sessions_session SET status = 'running', ended_at = NULL;
UPDATE farm_sessions_demand SET waiting = waiting + 4500
"""
OLD_ATTEMPTS = """
INSERT INTO farm_sessions_grant (id, uuid, session_id, demand_id, unit, host_id, millicores, memory,
                                 state, process, cause, granted_at, started_at, ended_at)
SELECT -(id * 2500 + n), lpad(to_hex(id * 2500 + n), 32, '0')::uuid, session_id, id, -n, n, 4000, 0,
       'ended', 'running', 'succeeded', at, at, at
FROM farm_sessions_demand, generate_series(1, 2500) n,
     LATERAL (SELECT now() - make_interval(secs => 6000000 - id * 2500 - n) AS at) a
ORDER BY id, n
"""
BATCH, ROUNDS = 2000, 20
CALM_CYCLES = 50


class Tables(NamedTuple):
    name: str
    hosts: int = HOSTS  # The jobs are in proportion.
    growth: str = ""


USUAL, SMALL = Tables("1,000,000 frames"), Tables("A tenth of the hosts and jobs", HOSTS // 10)
LARGER = [
    Tables("Ten times the frames", growth=MORE_FRAMES),
    Tables("5,000,000 finished attempts", growth=OLD_ATTEMPTS),
]


class Studio:
    def __init__(self, size: int) -> None:
        from django.db import connection
        from django.utils import timezone

        from sessions.cycle.scheduler import Scheduler
        from sessions.models import Host, Presence

        hosts = Host.objects.bulk_create(Host(state="up", **host_facts(n)) for n in range(size))
        Presence.objects.bulk_create(
            Presence(host=host, connection=uuid.uuid4(), seen_at=timezone.now()) for host in hosts
        )
        self.cursor = connection.cursor()
        self.scheduler = Scheduler()
        self.acknowledged = self.finished = 0
        while self.cycle(0):
            pass

    def cycle(self, batch: int) -> bool:
        from sessions.common.queries import keep_plans

        keep_plans()
        places = {"acknowledged": self.acknowledged, "finished": self.finished, "batch": batch}
        self.cursor.execute(REPORT, places)
        self.acknowledged = self.newest_grant()
        self.finished += batch
        return self.scheduler.run_cycle(sweep=True)

    def busy_turn(self) -> tuple[int, float]:
        """How many frames a cycle booked, and in how many seconds."""
        before, took = self.newest_grant(), seconds(lambda: self.cycle(BATCH))
        return self.newest_grant() - before, took

    def calm_turn(self) -> float:
        """The mean seconds of a sweeping cycle, on a full farm with no news."""
        self.cycle(0)
        sweep = partial(self.scheduler.run_cycle, sweep=True)
        return statistics.fmean(seconds(sweep) for _ in range(CALM_CYCLES))

    def newest_grant(self) -> int:
        self.cursor.execute("SELECT coalesce(max(id), 0) FROM farm_sessions_grant")
        return int(self.cursor.fetchone()[0])


def run_studio(home: Path, tables: Tables, line: Connection) -> None:
    """A process and a cluster of its own. It takes each turn that the line names."""
    use_database(home)
    from django.core.management import call_command

    from farmsite.runtime.postgres import Cluster
    from farmsite.runtime.processes import collect_garbage_rarely
    from sessions.check import differences

    with Cluster(home).running():
        call_command("migrate", verbosity=0)
        fill_studio(JOBS * tables.hosts // HOSTS)
        studio = Studio(tables.hosts)
        for statement in filter(None, (tables.growth, "VACUUM ANALYZE", "CHECKPOINT")):
            studio.cursor.execute(statement)
        collect_garbage_rarely()  # As `farm scheduler` does.
        line.send("ready")
        while turn := line.recv():
            studio.cursor.execute(HEARTBEATS)
            line.send(turn(studio))
        assert differences() == []


def take_turns(turn: Callable[[Studio], T], lines: Sequence[Connection]) -> list[list[T]]:
    """By farm. In turns, so that the machine's drift touches them alike; the first warms up."""
    results: list[list[T]] = [[] for _ in lines]
    for _ in range(ROUNDS + 1):
        for line, own in zip(lines, results, strict=True):
            line.send(turn)
            own.append(line.recv())
    return [own[1:] for own in results]


def median_ratio(times: Sequence[float], others: Sequence[float]) -> float:
    return statistics.median(one / other for one, other in zip(times, others, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the larger tables")
    compared = [USUAL] if parser.parse_args().quick else [USUAL, *LARGER]
    context = multiprocessing.get_context("spawn")
    with ExitStack() as cleanup:
        lines, processes = {}, []
        for tables in (SMALL, *compared):
            home = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="farm-benchmark-"))
            lines[tables], theirs = context.Pipe()
            process = context.Process(target=run_studio, args=(Path(home), tables, theirs))
            process.start()
            theirs.close()
            processes.append(process)
            cleanup.callback(process.join)
            cleanup.callback(lines[tables].close)
        assert all(line.recv() == "ready" for line in lines.values())
        small, large = take_turns(Studio.calm_turn, [lines[SMALL], lines[USUAL]])
        busy = take_turns(Studio.busy_turn, [lines[tables] for tables in compared])
        for line in lines.values():
            line.send(False)
    print(
        f"With no news, a cycle takes {statistics.median(small) * 1000:.1f} ms at {SMALL.hosts} "
        f"hosts and {statistics.median(large) * 1000:.1f} ms at {HOSTS:,}: "
        f"{median_ratio(large, small):.2f} times as long"
    )
    for tables, turns in zip(compared, busy, strict=True):
        booked, times = zip(*turns, strict=True)
        ratio = median_ratio(times, [took for _, took in busy[0]])
        print(
            f"{tables.name}: {sum(booked) / sum(times):,.0f} frames/s; a cycle takes "
            f"{statistics.median(times) * 1000:.0f} ms, {ratio:.2f} times the first"
        )
    assert not any(process.exitcode for process in processes)


if __name__ == "__main__":
    main()
