"""`farm run`: one command on the farm, as if it ran here."""

import shlex
import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from farmsite.cli.connection import connect
from farmsite.cli.errors import CliError
from farmsite.cli.options import JsonOption, absolute_workdir, parse_variable
from farmsite.cli.terminal import log_text, note, print_json, print_log, printable
from farmsite.client import Client, DriverSession, Resource, Unreachable, WaitTimeout

SESSION_TIMEOUT = 120  # How long a command outlives a `farm run` that was killed outright.
EXPLAIN_AFTER = 1.0
EXPLAIN_EVERY = 5.0
COULD_NOT_START = 127
SIGNALLED = 128

app = typer.Typer()


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="What to run.")],
    cores: Annotated[str, typer.Option(help="Cores to book.")] = "1",
    memory: Annotated[str, typer.Option(help="Memory to book, like 4G.")] = "256M",
    gpus: Annotated[int, typer.Option(help="GPUs to book.")] = 0,
    tags: Annotated[list[str] | None, typer.Option(help="Tags a host needs: a,b.")] = None,
    host: Annotated[str, typer.Option(help="Run on this host and no other.")] = "",
    pool: Annotated[str, typer.Option(help="The pool to book in.")] = "default",
    priority: Annotated[
        int | None, typer.Option("--priority", "-p", help="0-100, higher first. Usually 50.")
    ] = None,
    reservation: Annotated[int | None, typer.Option(help="A reservation of yours, by id.")] = None,
    workdir: Annotated[str, typer.Option(help="Where it runs.")] = ".",
    env: Annotated[
        list[str] | None, typer.Option("--env", "-e", help="NAME=VALUE; repeatable.")
    ] = None,
    shell: Annotated[bool, typer.Option("--shell", help="Run it in the host's shell.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run one command on the farm. Shows its output and exits with its status; Ctrl-C stops it."""
    request = {
        "command": " ".join(command) if shell else command,
        "cores": cores,
        "memory": memory,
        "gpus": gpus,
        "tags": tags or [],
        "only_host": host,
        "workdir": absolute_workdir(workdir, Path.cwd()),
        "env": dict(map(parse_variable, env or [])),
    }
    name = " ".join(printable(shlex.join(command)).split())[:100]
    settings: Resource = {"pool": pool, "reservation": reservation}
    if priority is not None:
        settings["priority"] = priority
    for number in signal.valid_signals():
        ends_us = getattr(number, "name", "") in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
        if ends_us and (number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN):
            signal.signal(number, _leave)
    with connect() as farm, farm.session(name, timeout=SESSION_TIMEOUT, **settings) as session:
        session.request(1, **request)
        grant = _wait_for_grant(farm, session)
        pieces = session.log(grant, follow=True)
        if as_json:
            log = log_text(pieces)
        else:
            print_log(pieces)
        ended = farm.get(f"grants/{grant}/")
        if as_json:
            print_json(ended | {"log": log})
        status = _exit_status(ended)
        session.end("failed" if status else "successful")
    raise typer.Exit(status)


def _leave(number: int, frame: Any) -> None:
    """Unwinds through the session, which releases the grant."""
    raise SystemExit(SIGNALLED + number)


def _wait_for_grant(farm: Client, session: DriverSession) -> int:
    """Says why it waits, once that has lasted, and again whenever the reason changes."""
    said = ""
    while True:
        try:
            event = session.next_event(EXPLAIN_EVERY if said else EXPLAIN_AFTER)
        except WaitTimeout:
            said = _explain(farm, session, said)
        else:
            if said:
                note(f"Running on {event['host']}.")
            return event["grant"]


def _explain(farm: Client, session: DriverSession, said: str) -> str:
    try:
        why = farm.get(f"sessions/{session.id}/why/")
    except Unreachable as error:  # An outage is for the heartbeat to judge.
        why = {"summary": str(error), "reasons": [{"code": "unreachable"}]}
    codes = [reason["code"] for reason in why["reasons"]]
    if "reservation_ended" in codes:
        raise CliError(why["summary"])
    if codes and why["summary"] != said:
        note(said := why["summary"])
    return said


def _exit_status(grant: Resource) -> int:
    cause, code = grant["cause"], grant["exit_code"]
    if cause == "launch_failed":
        note(f"farm: It could not start on {grant['host']}. {grant['diagnostic']}")
        return COULD_NOT_START
    if cause not in ("succeeded", "failed") or code is None:
        raise CliError(f"It was stopped on {grant['host']} ({cause}). {grant['diagnostic']}")
    if code > 255:  # From a Windows host. Unix keeps only the last byte, which may be 0.
        note(f"farm: {grant['diagnostic']}")
        return 255
    return code if code >= 0 else SIGNALLED - code
