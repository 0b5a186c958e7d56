"""Sets Django up and brings its database to the current schema."""

import gc
import os

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

MIGRATION_LOCK = 0x4641524C


def set_up_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "farmsite.settings"
    gc.disable()  # Imports leave next to no garbage, and looking for it is a fifth of their time.
    try:
        django.setup()
    finally:
        gc.freeze()
        gc.enable()


def explain(error: Exception) -> str:
    """One line for a database that cannot be used."""
    cause = str(error).partition("\n")[0].rstrip(".")
    if os.environ.get("FARM_DATABASE_URL"):
        return f"Cannot use the database: {cause}. Check FARM_DATABASE_URL and its server."
    if "connect" in cause:
        return (
            f"No database is running in {settings.FARM_HOME}: start `farm up`, "
            "or set FARM_HOME or FARM_DATABASE_URL."
        )
    return f"Cannot use the database: {cause}."


def migrate() -> None:
    """Safe in processes that start together: one migrates while the others wait."""
    from sessions.models import Pool

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)
        Pool.objects.get_or_create(name="default")
    finally:
        connection.close()  # And with it the lock.
