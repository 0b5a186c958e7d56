from datetime import datetime
from pathlib import Path
from string import Template
from typing import NamedTuple

from sessions.common.queries import Queries, Statement
from sessions.models.accounts import Total

FOLDER = Path(__file__).parents[1] / "sql"
sql = Queries(FOLDER / "accounts.sql", Queries(FOLDER / "charges.sql"))


class Extent(NamedTuple):
    earliest: datetime
    latest: datetime
    now: datetime


def filled(statement: Statement, **parts: str) -> Statement:
    """The parts are the code's own names and phrases, never what a user typed."""
    return Statement(Template(statement.text).substitute(parts))


def for_table(statement: Statement, table: type[Total]) -> Statement:
    return filled(statement, table=table._meta.db_table, labels=", ".join(table.labels))
