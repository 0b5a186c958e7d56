"""What each page, list and command costs at ten times the size: `python -m benchmarks.tenfold`."""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

from benchmarks.grown import Size, grow, make_models
from benchmarks.studio import use_database

SIZES = {
    "frames": (Size(frames=100_000), Size(frames=1_000_000)),
    "jobs": (Size(active_jobs=5_000), Size(active_jobs=50_000)),
    "history": (Size(ended_jobs=2_000), Size(ended_jobs=20_000)),
}
PAGES = """
/ /jobs/ /jobs/?sort=queue /jobs/?sort=finish /jobs/?sort=name /jobs/?state=failed /jobs/?q=shot+12
/jobs/{job}/ /jobs/{job}/?state=dead /jobs/{job}/?page=999999
/jobs/{job}/pictures/ /jobs/{job}/rush/ /hosts/ /hosts/1/ /limits/ /rm/ /rm/pools/1/ /handover/
/submit/ /tokens/ /plugins/ /metrics /healthz /admin/layers/job/ /admin/layers/layer/
/admin/layers/frame/ /admin/farm_sessions/grant/
"""
ROUTES = """
jobs/ jobs/?state=active jobs/?q=absent jobs/?ended_after={lately} jobs/?metadata=absent jobs/{job}/
jobs/{job}/why/ jobs/{job}/estimate/ jobs/{job}/boost/ layers/ layers/?job={job} layers/{job}/why/
layers/{job}/outputs/ layers/{job}/pictures/ frames/ frames/?state=running frames/?state=dead
frames/?stale=true frames/?host=node0001 frames/?changed_after={lately} frames/?job={job}
frames/?layer={job} frames/?job={job}&state=dead frames/?job={job}&range=400-450
frames/?job={job}&cursor=0_{middle}_{job}_0 frames/?job={job}&min_run_time=690 grants/
grants/?job={job} grants/?job={job}&cursor={attempt}
grants/?host=node0001 grants/?state=existing grants/?cause=failed
grants/?cause=preempted hosts/ hosts/1/ pools/ limits/ sessions/ sessions/?status=running events/
events/?kind=host_lost audit/ commands/ depends/ attention/ handover/ rm-state/
"""
BUFFERS = "SELECT blks_hit + blks_read FROM pg_stat_database WHERE datname = current_database()"
# One process does each statement, so that its CPU time is all of it. Nothing here is kept.
SETTINGS = {"max_parallel_workers_per_gather": 0, "autovacuum": "off", "fsync": "off"}

T = TypeVar("T")
Work = Callable[[Size], object]


class Cost(NamedTuple):
    python: float  # Milliseconds of CPU.
    postgres: float
    buffers: int  # Pages that PostgreSQL touched.
    memory: float  # Megabytes that Python's peak rose by.
    slowest: str  # The statement.


@cache
def signed_in() -> Any:
    from django.test import Client

    from tests.support.ledger import actor

    client = Client(headers={"host": "localhost"})
    client.force_login(actor("admin", "admin").user)
    return client


def get(path: str, size: Size) -> None:
    from django.utils import timezone

    lately = f"{timezone.now() - timedelta(hours=2):%Y-%m-%dT%H:%M:%SZ}"
    middle = size.frames // 2
    url = path.format(
        job=size.newest_job, middle=middle, attempt=size.middle_attempt, lately=lately
    )
    response = signed_in().get(url)
    assert response.status_code == (503 if path == "/healthz" else 200), (path, response)


def check(size: Size) -> None:
    from sessions.check import differences

    assert differences() == []


def submit(size: Size) -> None:
    from tests.support import ledger

    ledger.submit({"frames": f"1-{size.frames}"}, paused=True)


def cycles(size: Size) -> None:
    """Five, which each end 200 frames and refill their room."""
    from sessions.cycle.scheduler import Scheduler
    from sessions.models import Grant
    from tests.support import ledger

    scheduler = Scheduler()
    for _ in range(5):
        for grant in Grant.objects.filter(ended_at=None).order_by("host")[:200]:
            ledger.report(grant)
        ledger.keep_plans()
        scheduler.run_cycle(sweep=True)


def command(verb: str, size: Size, **arguments: str) -> None:
    from layers.models import Job
    from tests.support import ledger

    arguments = {key: text.format(last=size.frames) for key, text in arguments.items()}
    done = ledger.command(verb, Job.objects.get(pk=size.newest_job), **arguments)
    assert done.state == "done", done.error


def delete(size: Size) -> None:
    from layers.actions.deletion import delete_job, finish_deletion
    from layers.models import Job
    from tests.support import ledger

    if stopping := ledger.live_grants(Job(pk=size.newest_job)):
        ledger.finish(stopping, "killed")
    delete_job(size.newest_job, actor=ledger.actor())
    finish_deletion([size.newest_job])


def retention(due: int, size: Size) -> None:
    """An hourly run that finds this many jobs due."""
    from django.conf import settings

    from farmsite.retention import batches
    from sessions.models import Session

    settings.FARM_KEEP_JOBS = settings.FARM_KEEP_LOGS = 1
    first_kept = Session.objects.get(pk=due + 1)
    assert first_kept.ended_at
    list(batches(first_kept.ended_at))
    assert Session.objects.filter(pk__lte=due + 1).count() == 1


READS: dict[str, Work] = {
    **{path: partial(get, path) for path in PAGES.split()},
    **{route: partial(get, f"/api/v1/{route}") for route in ROUTES.split()},
    "farm check": check,
}
WRITES: dict[str, Work] = {
    "cycles": cycles,
    "submit": submit,
    "eat one": partial(command, "eat-frames", range="{last}"),
    "eat all": partial(command, "eat-frames", range="1-{last}"),
    "retry all": partial(command, "retry-frames", range="1-{last}"),
    "kill": partial(command, "kill"),
    "delete": delete,
    "retention, none due": partial(retention, 0),
    "retention, 20 due": partial(retention, 20),
}


def connect(database: str) -> Any:
    from django.db import connection

    connection.close()
    connection.settings_dict["NAME"] = database
    return connection.cursor()


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def measure(name: str, database: str, size: Size) -> Cost:
    """A read is timed on its second run, as in a web process that has served it before."""
    from django.db import connection

    from farmsite.runtime.processes import collect_garbage_rarely
    from layers.forecaster import shared
    from layers.forecaster.process import forecaster

    collect_garbage_rarely()  # As the server's processes do.
    connect(database)
    signed_in.cache_clear()
    get("/api/v1/me/", size)
    if name in READS and name != "farm check":
        # Another process plays whatever forecast it needs, as a web process's child does.
        forecaster.is_child = True
        shared.COSTS_HELD_FOR = 10**9  # Or it might grow old between the runs.
        in_new_process(READS[name], size)
    cursor = connect(database)
    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
    connection.close = lambda: None  # A what-if gives its connection back, and this one is metered.
    statements = [(0.0, "")]

    def timed(execute: Any, sql: str, parameters: Any, *rest: Any) -> Any:
        start = time.perf_counter()
        result = execute(sql, parameters, *rest)
        statements[0] = max(statements[0], (time.perf_counter() - start, sql))
        return result

    def meters() -> tuple[float, float, int]:
        cursor.execute("SELECT pg_stat_force_next_flush()")
        [buffers] = cursor.execute(BUFFERS).fetchone()
        return time.process_time() * 1000, int(backend.read_text().split()[0]) / 1e6, buffers

    resident = psutil.Process().memory_info().rss / 2**20
    if name in READS and name != "farm check":
        READS[name](size)
    before = meters()
    with connection.execute_wrapper(timed):
        (READS | WRITES)[name](size)
    python, postgres, buffers = (now - then for now, then in zip(meters(), before, strict=True))
    return Cost(python, postgres, int(buffers), peak_megabytes() - resident, statements[0][1])


def in_new_process(work: Callable[..., T], *arguments: object) -> T:
    """So that nothing finds caches, or freed memory, that other work left."""
    from django.db import connection

    connection.close()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()


def copy_database(source: str, name: str) -> None:
    cursor = connect("postgres")
    cursor.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
    cursor.execute(f"CREATE DATABASE {name} TEMPLATE {source} STRATEGY file_copy")


def build(database: str, size: Size) -> None:
    from django.core.management import call_command

    from sessions.models import Host

    if (database,) not in connect("postgres").execute("SELECT datname FROM pg_database"):
        connect("farmsite")
        call_command("migrate", verbosity=0)
        if not Host.objects.exists():
            make_models()
        copy_database("farmsite", "draft")
        connect("draft")
        grow(size)
        connect("postgres").execute(f"ALTER DATABASE draft RENAME TO {database}")
    connect(database)
    call_command("migrate", verbosity=0)


def compare(kind: str, names: list[str], *, statements: bool) -> None:
    sizes = dict(zip((f"{kind}_usual", f"{kind}_tenfold"), SIZES[kind], strict=True))
    for database, size in sizes.items():
        in_new_process(build, database, size)
    connect(database)
    signed_in.cache_clear()
    get("/submit/", size)  # Loads the code, which is no part of any measure.
    print(f"\n{kind:46}{'CPU, ms':>24}{'of it, PostgreSQL':>24}{'Buffers':>24}{'Python, MB':>24}")
    copies = {f"copy_{n}": size for n, size in enumerate(sizes.values())}
    first_write = next((name for name in names if name in WRITES), None)
    for name in names:
        if name == first_write:
            for source, copy in zip(sizes, copies, strict=True):
                copy_database(source, copy)
            sizes = copies
        costs = [in_new_process(measure, name, *each) for each in sizes.items()]
        figures = [(c.python + c.postgres, c.postgres, c.buffers, c.memory) for c in costs]
        cells = (f"{a:8.0f}{b:9.0f}{b / max(a, 1):6.1f}x" for a, b in zip(*figures, strict=True))
        print(f"{name:46}", *cells, sep="", flush=True)
        if statements:
            print("   ", " ".join(costs[1].slowest.split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grow", choices=SIZES, action="append", help="all three by default")
    parser.add_argument("--only", default="", metavar="REGEX", help="the measures to take")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the data for next time")
    parser.add_argument("--statements", action="store_true", help="print each one's slowest")
    options = parser.parse_args()
    with ExitStack() as cleanup:
        home = options.keep or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        use_database(home)
        from django.db import connection

        from farmsite.runtime.postgres import Cluster

        cleanup.enter_context(Cluster(home).running())
        cleanup.callback(connection.close)
        for setting, value in SETTINGS.items():
            connect("postgres").execute(f"ALTER SYSTEM SET {setting} = {value}")
        connect("postgres").execute("SELECT pg_reload_conf()")
        names = [name for name in READS | WRITES if re.search(options.only, name)]
        for kind in options.grow or SIZES:
            compare(kind, names, statements=options.statements)


if __name__ == "__main__":
    main()
