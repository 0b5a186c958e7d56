"""`farm state`."""

import sys

import typer

from farmsite.cli.connection import connect
from farmsite.cli.options import JsonOption
from farmsite.cli.terminal import note, print_json, printable

app = typer.Typer()


@app.command()
def state(as_json: JsonOption = False) -> None:
    """Show the grants of every job, session and reservation: existing, additions and removals."""
    from sessions.rm_state.text import as_text

    with connect() as farm:
        found = farm.get("rm-state/")
    if as_json:
        print_json(found)
        return
    sys.stdout.write(printable(as_text(found["entries"])))
    if not found["entries"]:
        note("No job, session or reservation is open.")
