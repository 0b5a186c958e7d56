"""The accounts, over a year of a 1,000-host farm: `python -m benchmarks.usage`."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import seconds
from benchmarks.studio import fill_studio, host_facts, use_database

HOSTS, JOBS, USERS = 1000, 200, 150
DETAIL = "farm_sessions_hostworktotal"
# Each day 400 shots of 8 shows are worked on, each by 3 users in their pools, and 7 are new.
# Each host works on 30 of them.
HISTORY = f"""
INSERT INTO {DETAIL} (day, host_id, show, shot, user_id, pool_id,
                      core_seconds, gpu_seconds, wasted_core_seconds, frames)
SELECT %(day)s, host, 'show' || shot %% 8, 'sh' || shot, 1 + (shot * 7 + turn %% 3 * 50) %% {USERS},
       1 + (shot + turn) %% 6, 40000 + host, 0, 900 * (turn %% 4), 17
FROM generate_series(1, {HOSTS}) host, generate_series(0, 29) n,
     LATERAL (SELECT abs(hashint4(host * 1000 + %(number)s)) %% 1200 + n * 37 AS pick) picked,
     LATERAL (SELECT %(number)s * 7 + pick %% 400 AS shot, pick / 400 %% 3 AS turn) work
"""
ROLL_UP = f"""
INSERT INTO {{table}} (day, {{labels}}, core_seconds, gpu_seconds, wasted_core_seconds, frames)
SELECT day, {{labels}}, sum(core_seconds), sum(gpu_seconds), sum(wasted_core_seconds), sum(frames)
FROM {DETAIL} WHERE day = %(day)s GROUP BY day, {{labels}}
"""
# Yesterday's attempts, three for each frame that waits.
ATTEMPTS = f"""
WITH ended AS (
    INSERT INTO farm_sessions_grant (uuid, session_id, demand_id, unit, host_id, millicores, memory,
                                     state, process, cause, granted_at, ended_at)
    SELECT gen_random_uuid(), job_id, layer_id, frame.id, 1 + frame.id %% {HOSTS}, 4000, 0,
           'ended', 'running', 'succeeded', at - interval '19 min', at
    FROM layers_frame frame JOIN layers_layer layer ON layer.id = layer_id, generate_series(0, 2) n,
         LATERAL (SELECT %(start)s + (frame.id * 3 + n) * interval '280 ms' AS at) ending
    ORDER BY at
    RETURNING id
)
INSERT INTO farm_sessions_uncountedgrant SELECT id FROM ended
"""
QUESTIONS = """
    group_by= group_by=show group_by=shot group_by=user group_by=pool group_by=host group_by=day
    group_by=day,show group_by=day,shot group_by=day,user group_by=day,pool group_by=day,host
    group_by=show,shot group_by=show,user group_by=show,pool group_by=user,pool group_by=shot,user
    group_by=host,pool group_by=host,show
    group_by=host,user group_by=user,host group_by=host,shot group_by=shot,host
    group_by=host&show=show1 group_by=host&shot=sh400 group_by=host&user=user7
    group_by=shot&host=node0007 group_by=day,host&format=csv
"""


def fill(days: int) -> None:
    from django.db import connection

    from sessions.access.models import User
    from sessions.cycle.scheduler import Scheduler
    from sessions.models.accounts import TOTALS
    from sessions.usage.counting import count_all
    from sessions.usage.days import DAY, Calendar, midnight, today
    from sessions.usage.queries import sql
    from tests.support.ledger import add_host

    cursor, first = connection.cursor(), today() - days * DAY
    cursor.execute("SET synchronous_commit = off")
    User.objects.bulk_create(User(username=f"user{n}") for n in range(USERS))
    start, end = midnight(first), midnight(today())
    sql.store_days(latest=end, **Calendar.covering(start, end).parameters)
    for number in range(days - 1):
        day = {"day": first + number * DAY, "number": number}
        cursor.execute(HISTORY, day)
        for table in TOTALS[:-1]:
            labels = ", ".join(table.labels)
            cursor.execute(ROLL_UP.format(table=table._meta.db_table, labels=labels), day)
    for facts in map(host_facts, range(HOSTS)):
        add_host(cores=facts.pop("millicores") / 1000, **facts)
    cursor.execute("UPDATE farm_sessions_presence SET seen_at = now() + '1 year'")
    fill_studio(JOBS)
    attempts = cursor.execute(ATTEMPTS, {"start": end - DAY}).rowcount
    cursor.execute("ANALYZE farm_sessions_grant, farm_sessions_uncountedgrant")
    print(f"Counting: {attempts / seconds(lambda: list(count_all())):,.0f} grants/s")
    scheduler = Scheduler()
    while scheduler.run_cycle():
        pass
    cursor.execute("VACUUM ANALYZE")
    for table in TOTALS:
        [size] = cursor.execute(
            "SELECT pg_total_relation_size(%s)", [table._meta.db_table]
        ).fetchone()
        print(f"{table.__name__}: {table.objects.count():,} rows, {size / 2**20:,.0f} MB")


def measure(days: int) -> None:
    from django.test import Client

    from sessions.usage.days import DAY, midnight, today
    from sessions.usage.totals import core_hours_by_pool
    from tests.support.ledger import actor

    browser = Client(SERVER_NAME="localhost")
    browser.force_login(actor().user)

    def get(url: str) -> None:
        response: Any = browser.get(url)
        assert response.status_code == 200, response.content
        assert response.getvalue()

    def show(name: str, action: Callable[[], object]) -> None:
        print(f"{statistics.median(seconds(action) for _ in range(3)) * 1000:8,.0f} ms  {name}")

    since = f"since={today() - days * DAY}"
    noon = f"since={midnight(today()) - timedelta(hours=12):%Y-%m-%dT%H:%MZ}"
    for query in QUESTIONS.split():
        show(query, partial(get, f"/api/v1/usage/?{query}&{since}"))
    show("By show, since noon yesterday", partial(get, f"/api/v1/usage/?group_by=show&{noon}"))
    show("The page, for 30 days", partial(get, "/usage/"))
    for group in ("show", "host"):
        show(f"The page, by {group}", partial(get, f"/usage/?group_by={group}&{since}"))
    show("The pools' use in 31 days", partial(core_hours_by_pool, today() - 30 * DAY))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365, help="of history")
    days = parser.parse_args().days
    with tempfile.TemporaryDirectory(prefix="farm-benchmark-") as home:
        use_database(Path(home))
        from django.core.management import call_command

        from farmsite.runtime.postgres import Cluster

        with Cluster(Path(home)).running():
            call_command("migrate", verbosity=0)
            fill(days)
            measure(days)


if __name__ == "__main__":
    main()
