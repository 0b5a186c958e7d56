"""`farm check`: recomputes every stored counter and invariant of the ledger."""

from pathlib import Path

from django.db import connection, transaction

from sessions.common.queries import Queries
from sessions.providers import registry
from sessions.usage.counting import check_totals

FOLDER = Path(__file__).parent / "sql"
sql = Queries(FOLDER / "check.sql", Queries(FOLDER / "holders.sql"))


def differences() -> list[str]:
    """One line for each. It reads a single snapshot, so the farm may be running."""
    outermost = not connection.in_atomic_block
    with transaction.atomic():
        if outermost:
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        found = sql.run_all() + check_totals()
        for provider in registry.values():
            found += provider.check()
    return found + [line for provider in registry.values() for line in provider.check_storage()]
