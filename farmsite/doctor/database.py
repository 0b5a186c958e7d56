"""Checks of PostgreSQL and its schema."""

import os
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import Error, NotSupportedError, connection
from django.db.migrations.executor import MigrationExecutor

from farmsite import __version__
from farmsite.doctor.findings import Diagnosis, Health
from farmsite.home import database_url, socket_directory
from farmsite.runtime.database import first_line, unknown_migrations
from sessions.common.values.units import format_size
from sessions.common.wording import count_of

FACTS = """
    SELECT split_part(current_setting('server_version'), ' ', 1),
           pg_database_size(current_database()),
           current_setting('transaction_read_only')::bool,
           (SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL),
           current_setting('max_connections')::int
"""
CROWDED = 0.8  # Of max_connections.


def server() -> Iterator[Diagnosis]:
    try:
        connection.ensure_connection()
    except Error as error:
        yield _unreachable(error)
        return
    with connection.cursor() as cursor:
        cursor.execute("SET statement_timeout = '5s'")  # A migration may hold the tables.
        cursor.execute(FACTS)
        version, size, read_only, used, most = cursor.fetchone()
    if read_only:
        yield Diagnosis(
            Health.FAILED,
            f"PostgreSQL {version} answers, but is read-only.",
            "Point FARM_DATABASE_URL at the primary, or promote this replica.",
        )
    elif used > most * CROWDED:
        yield Diagnosis(
            Health.WARNING,
            f"PostgreSQL {version} has {used} of its {most} connections in use.",
            "Raise max_connections: a busy `farm web` takes about 30.",
        )
    else:
        yield Diagnosis(Health.OK, f"PostgreSQL {version} answers, and holds {format_size(size)}.")


def _unreachable(error: Exception) -> Diagnosis:
    home = settings.FARM_HOME
    if isinstance(error, NotSupportedError):
        fix = "Upgrade PostgreSQL."
    elif database_url():
        fix = "Start PostgreSQL, and check the address, name and password in FARM_DATABASE_URL."
    elif _is_forbidden(socket_directory(home)):
        fix = f"Run this as the account that owns {home}."
    elif os.path.exists(home / "postgres"):  # noqa: PTH110 (pathlib raises if it may not look)
        fix = f"Start `farm up`. If that is running, read {home / 'postgres.log'}."
    else:
        return Diagnosis(
            Health.FAILED,
            f"There is no farm in {home}.",
            "Start one with `farm up`, or set the FARM_HOME or FARM_DATABASE_URL of yours.",
        )
    return Diagnosis(Health.FAILED, f"Cannot connect: {first_line(error)}.", fix)


def _is_forbidden(folder: Path) -> bool:
    """Whether this account is refused entry to the folder, or to one above it."""
    try:
        folder.stat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return not os.access(folder, os.X_OK)


def migrations() -> Iterator[Diagnosis]:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if unknown := unknown_migrations(loader.applied_migrations, loader):
        yield Diagnosis(
            Health.FAILED,
            f"The database is from a newer Farmsite than this one ({__version__}): "
            f"it has the migration {'.'.join(max(unknown))}.",
            "Upgrade Farmsite here, or restore a backup from before the upgrade.",
        )
    elif not loader.applied_migrations:
        yield Diagnosis(
            Health.FAILED,
            "The database has no tables yet.",
            "Start `farm web` (or `farm up`), which makes them.",
        )
    elif pending := executor.migration_plan(loader.graph.leaf_nodes()):
        yield Diagnosis(
            Health.FAILED,
            f"The database lacks {count_of(len(pending), 'migration')}.",
            "Run `farm backup`, stop any older server processes, and start this release's: "
            "the first one migrates.",
        )
    else:
        yield Diagnosis(Health.OK, f"The schema is that of Farmsite {__version__}.")
