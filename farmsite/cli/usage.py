"""`farm usage`: the accounts."""

from functools import partial
from tempfile import TemporaryFile
from typing import Annotated, Any

import typer

from farmsite.cli.connection import connect
from farmsite.cli.errors import CliError
from farmsite.cli.options import (
    JsonOption,
    LimitOption,
    filter_option,
    query_of,
    split_commas,
    with_filters,
)
from farmsite.cli.terminal import Columns, print_list, print_log

GROUPS = ("show", "shot", "user", "pool", "host", "day")
WHEN = "a time, or a duration before now like 8h."
FILTERS = {
    "since": filter_option(str, help=f"The first day, like 2030-01-31; or {WHEN}"),
    "until": filter_option(str, help=f"The last day, which is included; or {WHEN}"),
    **{name: filter_option(list[str], help=f"Only this {name}; repeatable.") for name in GROUPS},
}
AMOUNTS: Columns = {
    "Core-hours": lambda row: f"{row['core_hours']:10,.2f}",
    "Wasted": lambda row: f"{row['wasted_core_hours']:6,.2f}",
    "GPU-hours": lambda row: f"{row['gpu_hours']:9,.2f}",
    "Frames": lambda row: f"{row['frames']:6,}",
}
LONGEST_WAIT = 3600  # The farm writes all of a CSV before it sends any.

app = typer.Typer()


@app.command()
@with_filters(FILTERS)
def usage(
    group_by: Annotated[
        list[str] | None,
        typer.Option("--group-by", "--by", help=f"Any of {','.join(GROUPS)}; none for one total."),
    ] = None,
    limit: LimitOption = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print every row as CSV.")] = False,
    as_json: JsonOption = False,
    **filters: Any,
) -> None:
    """Show the core-hours, GPU-hours and frames that were used, and what was wasted."""
    if csv and (as_json or limit):
        raise CliError("--csv prints every row. Give it without --json and --limit.")
    groups = [name for name in split_commas(group_by) if name]
    query = {"group_by": ",".join(groups), **query_of(filters)}
    with connect() as farm:
        if csv:
            farm.timeout = LONGEST_WAIT
            with TemporaryFile() as file:
                farm.download_to(file, "usage/", format="csv", **query)
                file.seek(0)
                print_log(iter(partial(file.read, 2**20), b""))
        else:
            columns = {name.capitalize(): partial(_label, name) for name in groups}
            print_list(
                "usage", farm.each("usage/", **query), {**columns, **AMOUNTS}, as_json, limit
            )


def _label(name: str, row: dict[str, Any]) -> str:
    return row[name] or "(none)"
