"""Sets Django up and brings its database to the current schema."""

import gc
import os
from collections.abc import Iterable

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from farmsite import __version__
from farmsite.home import database_url
from farmsite.runtime import StartError

MIGRATION_LOCK = 0x4641524C


def set_up_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "farmsite.settings"
    gc.disable()  # Imports leave next to no garbage, and looking for it is a fifth of their time.
    try:
        django.setup()
    finally:
        gc.freeze()
        gc.enable()


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")


def explain(error: Exception) -> str:
    """One line for a database that cannot be used."""
    cause = first_line(error)
    if database_url():
        return f"Cannot use the database: {cause}. Check FARM_DATABASE_URL and its server."
    if "connect" in cause:
        return (
            f"No database is running in {settings.FARM_HOME}: start `farm up`, "
            "or set FARM_HOME or FARM_DATABASE_URL."
        )
    return f"Cannot use the database: {cause}."


def unknown_migrations(
    applied: Iterable[tuple[str, str]], loader: MigrationLoader
) -> set[tuple[str, str]]:
    """Those that only a later release can have applied."""
    known = loader.disk_migrations
    return set(applied) - known.keys() - {old for one in known.values() for old in one.replaces}


def migrate() -> None:
    """Safe in processes that start together: one migrates while the others wait."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        apply_migrations()
    finally:
        connection.close()  # And with it the lock.


def apply_migrations() -> None:
    """The caller holds `MIGRATION_LOCK`."""
    from sessions.models import Pool

    executor = MigrationExecutor(connection)
    if unknown_migrations(executor.loader.applied_migrations, executor.loader):
        raise StartError(
            f"The database is from a newer Farmsite than this one ({__version__}): "
            "upgrade here, or restore a backup from before the upgrade."
        )
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, interactive=False)
    Pool.objects.get_or_create(name="default")
