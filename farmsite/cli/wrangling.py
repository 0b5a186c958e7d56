"""Commands that change a job or its frames."""

import re
from typing import Annotated, Any, Literal

import typer

from farmsite.cli.connection import connect, find_job, find_layer
from farmsite.cli.errors import CliError
from farmsite.cli.options import (
    FramesOption,
    JobArgument,
    JsonOption,
    LayerOption,
    ReasonOption,
    StatesOption,
    split_commas,
)
from farmsite.cli.terminal import plural, print_json, say
from farmsite.client import Resource

Verb = Literal["retry", "eat", "kill", "mark-done"]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Only count the frames.")]

COMMAND_TIMEOUT = 120
OUTCOMES = {"retry": "retried", "eat": "eaten", "kill": "killed", "mark-done": "marked done"}

app = typer.Typer()


@app.command()
def pause(job: JobArgument, reason: ReasonOption = "", as_json: JsonOption = False) -> None:
    """Start no more of a job's frames. Those running finish."""
    with connect() as farm:
        paused = farm.pause(find_job(farm, job)["id"], reason=reason)
    _report(paused, f"Job {paused['id']} is paused.", as_json)


@app.command()
def resume(job: JobArgument, reason: ReasonOption = "", as_json: JsonOption = False) -> None:
    """Let a paused job run again."""
    with connect() as farm:
        resumed = farm.resume(find_job(farm, job)["id"], reason=reason)
    _report(resumed, f"Job {resumed['id']} is resumed.", as_json)


@app.command()
def kill(job: JobArgument, reason: ReasonOption = "", as_json: JsonOption = False) -> None:
    """Stop a job and all its frames. Only a retry reopens it."""
    with connect() as farm:
        job_id = find_job(farm, job)["id"]
        queued = farm.kill(job_id, reason=reason)
        done = farm.wait_for_command(queued["id"], timeout=COMMAND_TIMEOUT)
        _report(done, f"Job {job_id} is {farm.job(job_id)['state']}.", as_json)


@app.command()
def retry(
    job: JobArgument,
    layer: LayerOption = None,
    frames: FramesOption = None,
    state: StatesOption = None,
    dependants: Annotated[
        bool, typer.Option("--dependants", help="Also redo all that depends on them.")
    ] = False,
    reason: ReasonOption = "",
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run frames again; by default the dead ones."""
    options = {"reason": reason, "dry_run": dry_run, "dependants": dependants}
    _change_frames("retry", job, layer, frames, state, as_json, options)


@app.command("set")
def change_settings(
    job: JobArgument,
    settings: Annotated[
        list[str], typer.Argument(help="As in a job file: priority=80, tags=[a,b].")
    ],
    layer: LayerOption = None,
    reason: ReasonOption = "",
    as_json: JsonOption = False,
) -> None:
    """Change the settings of a job, or of one of its layers."""
    from layers.jobfile.document import DocumentError, load_document

    if malformed := [setting for setting in settings if "=" not in setting]:
        raise CliError(f"{malformed[0]!r} is not like KEY=VALUE.")
    lines = [setting.replace("=", ": ", 1) for setting in settings]
    if cut_short := [line for line in lines if " #" in line and not re.search("['\"]", line)]:
        key = cut_short[0].partition(":")[0]
        raise CliError(f"In YAML a # begins a comment, so quote the value: '{key}=\"a #1\"'.")
    try:
        changes = load_document("\n".join(lines).encode())
    except DocumentError as error:
        raise CliError(error) from None
    with connect() as farm:
        found = find_job(farm, job)
        path = f"jobs/{found['id']}/" if layer is None else f"layers/{find_layer(found, layer)}/"
        changed = farm.request("PATCH", path, changes | {"reason": reason})
    _report(changed, f"Job {found['id']}: changed {', '.join(changes)}.", as_json)


def _add_frame_command(name: str, verb: Verb, description: str) -> None:
    @app.command(name, help=description)
    def command(
        job: JobArgument,
        layer: LayerOption = None,
        frames: FramesOption = None,
        state: StatesOption = None,
        reason: ReasonOption = "",
        dry_run: DryRunOption = False,
        as_json: JsonOption = False,
    ) -> None:
        options = {"reason": reason, "dry_run": dry_run}
        _change_frames(verb, job, layer, frames, state, as_json, options)


_add_frame_command("eat", "eat", "Give up on frames; by default the dead ones.")
_add_frame_command("kill-frames", "kill", "Stop running frames, and let them wait again.")
_add_frame_command("mark-done", "mark-done", "Make frames succeeded; by default all of them.")


def _change_frames(
    verb: Verb,
    job: str,
    layer: str | None,
    frames: str | None,
    states: list[str] | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    # An empty --frames is sent, to be refused: dropped, it would select everything.
    if frames is not None:
        options["range"] = frames
    if states:
        options["state"] = split_commas(states)
    with connect() as farm:
        found = find_job(farm, job)
        reply = farm.frame_command(verb, job=found["id"], layer=find_layer(found, layer), **options)
        if options["dry_run"]:
            outcome = f"{plural(reply['count'], 'frame')} would be {OUTCOMES[verb]}"
        else:
            reply = farm.wait_for_command(reply["id"], timeout=COMMAND_TIMEOUT)
            outcome = f"{plural(reply['changed'], 'frame')} {OUTCOMES[verb]}"
    _report(reply, f"Job {found['id']}: {outcome}.", as_json)


def _report(reply: Resource, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(reply)
    else:
        say(sentence)
