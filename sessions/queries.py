"""Named, set-based SQL, kept in an app's ``sql/`` folder."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import orjson
from django.db import connection


class Queries:
    """The statements of one file, each under a ``-- name: NAME`` line.

    Calling ``queries.NAME(**parameters)`` runs one and returns its rows. A list parameter is sent
    as an array, which the statement casts: ``%(ids)s::bigint[]``.
    """

    def __init__(self, path: Path) -> None:
        parts = re.split(r"^-- name: (\w+)\n", path.read_text(), flags=re.MULTILINE)
        self._statements = dict(zip(parts[1::2], parts[2::2], strict=True))

    def __getattr__(self, name: str) -> Callable[..., list[tuple[Any, ...]]]:
        if name.startswith("_"):
            raise AttributeError(name)
        statement = self._statements[name]

        def run(**parameters: Any) -> list[tuple[Any, ...]]:
            with connection.cursor() as cursor:
                cursor.execute(statement, parameters)
                return cursor.fetchall() if cursor.cursor.rownumber is not None else []

        return run


def int_array(values: Iterable[int]) -> str:
    """An array literal: psycopg adapts a long list many times more slowly."""
    return "{" + ",".join(map(str, values)) + "}"


def json_rows(rows: Sequence[Any]) -> str:
    """Rows for ``json_to_recordset``."""
    return orjson.dumps(rows).decode()
