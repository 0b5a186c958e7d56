"""`farm doctor`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from farmsite.cli.errors import CliError
from farmsite.cli.options import JsonOption
from farmsite.cli.server import PANEL, django_ready
from farmsite.cli.terminal import print_json, say
from farmsite.doctor.findings import Diagnosis, Health

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def doctor(
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on a warning too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check the server, and say how to fix what is wrong; exit 1 on any failure."""
    findings = []
    for check, finding in _examine():
        findings.append({"check": check, **finding._asdict()})
        if not as_json:
            say(f"{finding.status:9}{check:12}{finding.message}")
            if finding.fix:
                say(f"{'':21}Fix: {finding.fix}")
    found = {each["status"] for each in findings}
    worst = next((each for each in (Health.FAILED, Health.WARNING) if each in found), Health.OK)
    if as_json:
        print_json({"status": worst, "checks": findings})
    raise typer.Exit(int(worst == Health.FAILED or (strict and worst == Health.WARNING)))


def _examine() -> Iterator[tuple[str, Diagnosis]]:
    try:
        with django_ready(migrated=False):
            from farmsite.doctor.examination import examine
    except CliError as error:
        fix = "Correct that in the environment. Nothing else can be checked until then."
        yield "settings", Diagnosis(Health.FAILED, str(error), fix)
        return
    yield "settings", Diagnosis(Health.OK, "Every FARM_* variable can be read.")
    yield from examine()
