"""CSV in which users' text stays text."""

import csv
from collections.abc import Iterable
from typing import IO, Any

UTF8_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}"  # Without it, Excel does not read UTF-8.


def write_csv(file: IO[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_plain, row) for row in rows)


def _plain(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
