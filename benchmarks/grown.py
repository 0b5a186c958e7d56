"""Builds a studio of any size in SQL, by copying a few jobs that were really submitted."""

from datetime import timedelta
from typing import Any, NamedTuple

from benchmarks.studio import POOLS, fill_studio, host_facts

HOSTS, MODELS = 1000, 20 * POOLS
ENDED_JOB_FRAMES, ACTIVE_JOB_FRAMES = 500, 20
BETWEEN_JOBS = timedelta(minutes=6)  # The same for any history, so a longer one is only older.

SESSION, DEMAND, LIMITS = (f"farm_sessions_{n}" for n in ("session", "demand", "demand_limits"))
JOB, LAYER, FRAME, GRANT = "layers_job", "layers_layer", "layers_frame", "farm_sessions_grant"

# Each job has one layer, of the same id. Its first `ran` frames have had an attempt.
PLAN = """
CREATE TEMP TABLE plan AS
SELECT n, 1 + n %% %(models)s AS model, frames, ran, failed, ran - failed AS worked, ended, began,
       sum(frames) OVER (ORDER BY n) - frames AS before,
       CASE WHEN NOT ended THEN 'active' WHEN failed > 0 THEN 'failed' ELSE 'succeeded' END outcome
FROM generate_series(1, %(last)s) n,
LATERAL (SELECT n <= %(ended)s AS ended) a,
LATERAL (SELECT CASE WHEN ended THEN %(ended_frames)s WHEN n = %(last)s THEN %(frames)s
                     ELSE %(active_frames)s END AS frames) b,
LATERAL (SELECT CASE WHEN ended THEN frames ELSE frames / 2 END AS ran) c,
LATERAL (SELECT CASE WHEN n %% 50 = 0 OR n = %(last)s THEN 1 + ran / 100 ELSE 0 END AS failed,
    now() - make_interval(secs => 3600 + greatest(%(ended)s - n, 0) * %(between)s) AS began) d
"""
COUNTS = {"waiting": "frames - ran", "succeeded": "worked", "dead": "failed"}
COPIES = {
    SESSION: {
        "id": "n",
        "name": "'shot ' || n",
        "status": "replace(replace(outcome, 'active', 'running'), 'succeeded', 'successful')",
        "started_at": "began",
        "ended_at": "CASE WHEN ended THEN began + interval '30 min' END",
        "deadline": "CASE WHEN n % 10 = 0 THEN began + interval '12 hours' END",
    },
    DEMAND: {"id": "n", "session_id": "n", "waiting": "frames - ran"},
    JOB: {"id": "n", "state": "outcome", "show": "'show' || n % 7", **COUNTS},
    LAYER: {
        "id": "n",
        "job_id": "n",
        "range": "'1-' || frames",
        "chunk_count": "frames",
        "waiting_chunks": "frames - ran",
        "timed": "worked",
        "run_seconds": "worked * 600.0",
        "run_seconds_squared": "worked * 370000.0",
        "millicore_seconds": "worked * 2400000.0",
        **COUNTS,
    },
}
ROWS = f"""
INSERT INTO {LIMITS} (demand_id, limit_id)
SELECT n, limit_id FROM plan JOIN model_{LIMITS} ON demand_id = model;

INSERT INTO {FRAME} (id, layer_id, number, frames, position, state, attempts, grant_id, changed_at)
SELECT before + i, n, i, i, i - 1,
       CASE WHEN i <= worked THEN 'succeeded' WHEN i <= ran THEN 'dead' ELSE 'waiting' END,
       (i <= ran)::int, CASE WHEN i <= ran THEN before + i END, began
FROM plan, generate_series(1, frames) i;

INSERT INTO {GRANT} (id, uuid, session_id, demand_id, unit, host_id, millicores, memory, state,
                     process, cause, run_time, peak_memory, granted_at, started_at, ended_at)
SELECT before + i, lpad(to_hex(before + i), 32, '0')::uuid, n, n, before + i,
       1 + (before + i) % {HOSTS}, 4000, 8589934592, 'ended', 'running',
       CASE WHEN i <= worked THEN 'succeeded' ELSE 'failed' END, 500 + i % 200, 1073741824,
       began, began, began + interval '10 min' + i * interval '1 ms'
FROM plan, generate_series(1, ran) i;

INSERT INTO farm_sessions_uncountedgrant SELECT id FROM {GRANT};

INSERT INTO farm_sessions_event (at, kind, message, session_id, announced)
SELECT began + interval '30 min', 'job_' || outcome, 'It ended.', n, true FROM plan WHERE ended;

SELECT setval(pg_get_serial_sequence(name, 'id'), (SELECT sum(frames) FROM plan))
FROM unnest(ARRAY['{SESSION}', '{DEMAND}', '{FRAME}', '{GRANT}']) name
"""
WRITTEN_COLUMNS = """
SELECT column_name FROM information_schema.columns WHERE table_name = %s AND is_generated = 'NEVER'
"""
PLAIN_INDEXES = f"""
SELECT indexname, indexdef FROM pg_indexes
WHERE tablename IN ('{FRAME}', '{GRANT}') AND indexname NOT IN (SELECT conname FROM pg_constraint)
"""


class Size(NamedTuple):
    frames: int = 1000  # Of the newest job, which is half done.
    active_jobs: int = 200
    ended_jobs: int = 200

    @property
    def newest_job(self) -> int:
        return self.ended_jobs + self.active_jobs

    @property
    def middle_attempt(self) -> int:
        """The id of one halfway through the newest job's."""
        older = self.ended_jobs * ENDED_JOB_FRAMES + (self.active_jobs - 1) * ACTIVE_JOB_FRAMES
        return older + self.frames // 4


def make_models() -> None:
    """The hosts, pools and limits, and the jobs that `grow` copies."""
    from tests.support.ledger import add_host

    for index in range(HOSTS):
        facts = host_facts(index)
        add_host(cores=facts.pop("millicores") / 1000, **facts)
    fill_studio(MODELS)


def grow(size: Size) -> None:
    """Replace the jobs of `make_models` with this many, and fill the hosts with their frames."""
    from django.db import connection

    from sessions.cycle.scheduler import Scheduler
    from sessions.usage.counting import count_all

    cursor = connection.cursor()
    for table in (*COPIES, LIMITS):
        cursor.execute(f"CREATE TEMP TABLE model_{table} AS TABLE {table}")
    cursor.execute(f"TRUNCATE {SESSION}, {FRAME} CASCADE")
    cursor.execute(
        PLAN,
        {
            "models": MODELS,
            "last": size.newest_job,
            "ended": size.ended_jobs,
            "frames": size.frames,
            "ended_frames": ENDED_JOB_FRAMES,
            "active_frames": ACTIVE_JOB_FRAMES,
            "between": BETWEEN_JOBS.total_seconds(),
        },
    )
    for table, changes in COPIES.items():
        _copy(cursor, table, changes)
    indexes = dict(cursor.execute(PLAIN_INDEXES).fetchall())  # Quicker to build afterwards.
    cursor.execute(f"DROP INDEX {', '.join(indexes)}; {ROWS}; {';'.join(indexes.values())}")
    # No agent will speak for these hosts.
    cursor.execute("UPDATE farm_sessions_presence SET seen_at = now() + '1 year'; ANALYZE")
    list(count_all())
    scheduler = Scheduler()
    while scheduler.run_cycle(sweep=False):
        pass
    cursor.execute(
        f"UPDATE {GRANT} SET state = 'existing', process = 'running', started_at = now() "
        "WHERE ended_at IS NULL"
    )
    cursor.execute("VACUUM ANALYZE")


def _copy(cursor: Any, table: str, changes: dict[str, str]) -> None:
    columns = [name for [name] in cursor.execute(WRITTEN_COLUMNS, [table]).fetchall()]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(changes.get(column, f'original."{column}"') for column in columns)
    cursor.execute(
        f"INSERT INTO {table} ({names}) SELECT {values} "
        f"FROM plan JOIN model_{table} original ON original.id = model ORDER BY n"
    )
