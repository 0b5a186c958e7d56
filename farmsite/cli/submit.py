"""`farm submit`: a job from a file, or from one command. `farm add-layer` adds to one."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer
from typer.core import TyperCommand

from farmsite.cli import openjd
from farmsite.cli.connection import connect
from farmsite.cli.errors import CliError
from farmsite.cli.files import conclude_fetch, transfer_progress
from farmsite.cli.options import (
    JsonOption,
    ReasonOption,
    absolute_workdir,
    parse_variable,
    split_commas,
)
from farmsite.cli.selection import OPEN, Choose, on_jobs
from farmsite.cli.terminal import field_text, note, print_json, report, say
from farmsite.cli.values import parse_values, wedge_values, with_values
from farmsite.cli.waiting import require_success, watch
from farmsite.client import Client, Fetcher, Resource
from farmsite.client.transfers import size_text
from sessions.common.wording import count_of

app = typer.Typer()

MOST_LEARNERS_TOLD = 5


class SubmitCommand(TyperCommand):
    """Remembers what followed `--`, which tells a command from a file's name."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["command"] = args[args.index("--") + 1 :] if "--" in args else None
        return super().parse_args(ctx, args)


def _job(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="The job (these override a file)")


def _layer(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="With -- COMMAND")


def _template(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Templates")


@app.command(cls=SubmitCommand)
def submit(
    context: typer.Context,
    source: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE | -- COMMAND...",
            help="A job file (- for stdin), an OpenJD template or bundle, or a command.",
        ),
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", "-w", help="Show progress, fetch outputs; 0 on success.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check it and show what would run.")
    ] = False,
    as_json: JsonOption = False,
    template: Annotated[
        str | None, _template("--template", "-t", help="One kept on the farm.")
    ] = None,
    params: Annotated[
        list[str] | None,
        _template("--param", "-p", help="NAME=VALUE; repeatable. A bare number is a --priority."),
    ] = None,
    each: Annotated[
        list[str] | None, _template(help="NAME=a,b,c: a job for each combination; repeatable.")
    ] = None,
    each_row: Annotated[str | None, _template(help="A CSV file: a job for each row.")] = None,
    preset: Annotated[str | None, _job(help="For each layer that names none.")] = None,
    batch: Annotated[str | None, _job(help="A label for jobs that belong together.")] = None,
    name: Annotated[str | None, _job("--name", "-n", help="The job's name.")] = None,
    pool: Annotated[str | None, _job(help="The pool to book in.")] = None,
    priority: Annotated[int | None, _job(help="0-100, higher first.")] = None,
    deadline: Annotated[str | None, _job(help="When it is due, like 09:00.")] = None,
    max_retries: Annotated[int | None, _job(help="Retries after the first attempt.")] = None,
    paused: Annotated[bool, _job("--paused", help="Submit it paused.")] = False,
    workdir: Annotated[str | None, _job(help="Where frames run.")] = None,
    inputs: Annotated[
        list[str] | None, _job("--input", "-i", help="A file, folder or glob to send; repeatable.")
    ] = None,
    env: Annotated[list[str] | None, _job("--env", "-e", help="NAME=VALUE; repeatable.")] = None,
    show: Annotated[str | None, _job(help="The show it belongs to.")] = None,
    shot: Annotated[str | None, _job(help="The shot it belongs to.")] = None,
    reservation: Annotated[int | None, _job(help="A reservation of yours, by id.")] = None,
    verbatim: Annotated[bool, _job("--verbatim", help="Skip the checks for pasted text.")] = False,
    environment: Annotated[
        list[str] | None, _job(help="An Open Job Description environment template; repeatable.")
    ] = None,
    frames: Annotated[str | None, _layer("--frames", "-f", help="A range, like 1-100.")] = None,
    chunk: Annotated[int | None, _layer(help="Frames for each run of the command.")] = None,
    cores: Annotated[str | None, _layer(help="Cores for each frame, or all.")] = None,
    memory: Annotated[str | None, _layer(help="Memory for each frame, like 4G.")] = None,
    gpus: Annotated[int | None, _layer(help="GPUs for each frame.")] = None,
    tags: Annotated[list[str] | None, _layer(help="Tags a host needs: 'a,b,!c'.")] = None,
    max_per_host: Annotated[int | None, _layer(help="The most frames on one host.")] = None,
    limits: Annotated[list[str] | None, _layer(help="Limits to count against: a,b.")] = None,
    timeout: Annotated[str | None, _layer(help="The longest an attempt may run.")] = None,
    output: Annotated[list[str] | None, _layer(help="A file it must write; repeatable.")] = None,
    after: Annotated[list[int] | None, _layer(help="A job to wait for; repeatable.")] = None,
    shell: Annotated[bool, _layer("--shell", help="Run it in the host's shell.")] = False,
) -> None:
    """Submit a job file, or one command over a range of frames. Prints the job's id."""
    layer = _given(
        frames=frames,
        chunk=chunk,
        min_cores=cores,
        min_memory=memory,
        min_gpus=gpus,
        tags=tags or None,
        max_per_host=max_per_host,
        limits=split_commas(limits) or None,
        timeout=timeout,
        outputs=output or None,
        depends=[{"job": job} for job in after] if after else None,
    )
    source, folder = source or [], Path.cwd()
    if bool(source) == (template is not None):
        context.fail("Give one of: a job file, --template NAME, or a command after `--`.")
    if source and source == context.meta["command"]:
        document = _job_of_command(" ".join(source) if shell else source, layer)
    elif len(source) > 1 or layer or shell:
        raise CliError(
            "Give one job file, which sets its own layers' options, or put a command after `--`: "
            "farm submit -f 1-100 -- COMMAND"
        )
    elif template is not None:
        with connect() as farm:
            document = farm.template(template)["document"]
    elif Path(source[0]).is_dir():
        document = openjd.read_bundle(Path(source[0]), _read_file)
    else:
        document, folder = _read_file(source[0]), Path(source[0]).absolute().parent
    priorities = [word for word in params or () if re.fullmatch(r"[-+]?[0-9]{1,9}", word.strip())]
    given = parse_values([word for word in params or () if word not in priorities])
    document |= _given(
        name=name,
        pool=pool,
        priority=int(priorities[-1]) if priorities else priority,
        max_retries=max_retries,
        deadline=deadline,
        paused=paused or None,
        workdir=workdir and absolute_workdir(workdir, Path.cwd()),
        show=show,
        shot=shot,
        batch=batch,
        reservation=reservation,
        verbatim=verbatim or None,
    )
    if env and isinstance(inherited := document.get("env") or {}, dict):
        document["env"] = inherited | dict(map(parse_variable, env))
    if inputs:
        listed = document.get("inputs") or []
        document["inputs"] = [*(listed if isinstance(listed, list) else [listed]), *inputs]
    if preset:
        document["layers"] = _with_preset(document.get("layers"), preset)
    if environment:
        document["environments"] = [_read_file(path) for path in environment]
    every = wedge_values(document, given, each or [], each_row)
    jobs = [openjd.finish(with_values(document, values, folder)) for values in every]
    if each or each_row is not None:
        _send_batch(jobs, wait=wait, dry_run=dry_run, as_json=as_json)
    else:
        _send(jobs[0], wait=wait, dry_run=dry_run, as_json=as_json)


def _send_batch(jobs: list[Resource], *, wait: bool, dry_run: bool, as_json: bool) -> None:
    with connect() as farm:
        with transfer_progress() as show:
            made = farm.submit_batch(jobs, dry_run=dry_run, progress=show)
        if as_json and (dry_run or not wait):
            print_json(made)
        elif dry_run:
            for job, preview in zip(jobs, made["jobs"], strict=True):
                say(f"{preview['name']}: {field_text('values', job.get('values'))}")
                _show_preview(preview)
        elif not as_json:
            say("\n".join(str(job["id"]) for job in made["jobs"]))
        if dry_run:
            _warn(made["jobs"][0])
            note(f"The batch of {count_of(len(jobs), 'job')} is valid. Nothing was submitted.")
            return
        _warn(made)
        page = f"{farm.url}/batches/{quote(made['batch'], safe='')}/"
        note(f"The batch {made['batch']} has {count_of(len(jobs), 'job')}. Compare them at {page}")
        if wait:
            _wait_for_batch(farm, made, as_json)


def _wait_for_batch(farm: Client, batch: Resource, as_json: bool) -> None:
    failed = 0
    for job in batch["jobs"]:
        try:
            _wait(farm, job, as_json=False)
        except CliError as error:
            note(f"farm: {error}")
            failed += 1
    if as_json:
        print_json(batch | {"jobs": [farm.job(job["id"]) for job in batch["jobs"]]})
    if failed:
        raise CliError(f"{failed:,} of {count_of(len(batch['jobs']), 'job')} did not succeed.")


def _send(document: Resource, *, wait: bool, dry_run: bool, as_json: bool) -> None:
    with connect() as farm:
        if dry_run:
            preview = farm.preview(document)
            (print_json if as_json else _show_preview)(preview)
            if not as_json:
                note("The job is valid. Nothing was submitted.")
            _warn(preview)
            return
        with transfer_progress() as show:
            job = farm.submit(document, progress=show)
        if "upload" in job:
            _tell_sent(job["upload"])
        if not as_json:
            say(str(job["id"]))
        elif not wait:
            print_json(job)
        _warn(job)
        if sys.stderr.isatty():
            note(f"Watch it at {farm.job_url(job['id'])}")
        if wait:
            _wait(farm, job, as_json)


def _wait(farm: Client, job: Resource, as_json: bool) -> None:
    if job["inputs"]:
        with transfer_progress(as_lines=True) as show:
            fetcher = Fetcher(farm, job["id"], job["workdir"], progress=show)
            ended = watch(farm, job["id"], also=fetcher.keep_up)
        report(ended, "", as_json)
        conclude_fetch(farm, ended, fetcher, must_succeed=True)
    else:
        ended = watch(farm, job["id"])
        report(ended, "", as_json)
        require_success(farm, ended)


def _tell_sent(upload: Resource) -> None:
    note(
        f"Froze {count_of(upload['files'], 'input')} ({size_text(upload['size'])}), "
        f"and sent {upload['sent_files']:,} ({size_text(upload['sent_size'])})."
    )


@app.command()
@on_jobs
def add_layer(
    choose: Choose,
    file: Annotated[str, typer.Option(help="The layer, written as in a job file; - for stdin.")],
    reason: ReasonOption = "",
) -> None:
    """Append a layer to jobs."""
    layer = _read_file(file)
    with choose(OPEN) as chosen:
        for job in chosen:
            with chosen.trying(job):
                path = f"jobs/{job['id']}/layers/"
                added = chosen.farm.request("POST", path, layer | {"reason": reason})
                chosen.tell(job, added, f"Job {job['id']} has the new layer.")
                _warn({"layers": [added]})


def _warn(reply: Resource) -> None:
    """Also tells of memory that the farm chose. Of a batch, only its first job's."""
    [job, *_] = reply.get("jobs") or [reply]
    learners = [layer for layer in job.get("layers", ()) if layer.get("learnt_memory")]
    for layer in learners[:MOST_LEARNERS_TOLD]:
        note(f"Layer {layer['name']}: {layer['learnt_memory']['summary']}")
    if more := len(learners[MOST_LEARNERS_TOLD:]):
        note(f"Like layers also set the memory of {count_of(more, 'more layer')}.")
    for warning in reply.get("warnings", ()):
        note(f"Warning: {warning}")


def _given(**settings: Any) -> Resource:
    return {key: value for key, value in settings.items() if value is not None}


def _job_of_command(command: str | list[str], layer: Resource) -> Resource:
    program = (command.split() if isinstance(command, str) else command) or [""]
    name = Path(program[0]).name.strip()[:100] or "command"
    layers = [{"name": "main", "command": command, **layer}]
    return {"name": name, "workdir": str(Path.cwd()), "layers": layers}


def _with_preset(layers: Any, preset: str) -> list[Any]:
    if not layers:
        raise CliError("--preset is for a job file's `layers`, and not for steps or a driver.")
    return [
        layer | {"preset": layer.get("preset") or preset} if isinstance(layer, dict) else layer
        for layer in (layers if isinstance(layers, list) else [layers])
    ]


def _read_file(name: str) -> Resource:
    from layers.jobfile.document import MAX_DOCUMENT_BYTES, DocumentError, load_document

    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            return load_document(file.read(MAX_DOCUMENT_BYTES + 1))
    except OSError as error:
        raise CliError(f"Cannot read the job file {name}: {error.strerror}.") from None
    except DocumentError as error:
        raise CliError(f"{name}: {error}") from None


def _show_preview(preview: Resource) -> None:
    for layer in preview["layers"]:
        say(f"{layer['name']}: frames {layer['frames']} in {count_of(layer['chunks'], 'chunk')}")
        for command in layer["commands"]:
            say(f"  {command if isinstance(command, str) else shlex.join(command)}")
        if more := layer["chunks"] - len(layer["commands"]):
            say(f"  ... and {more:,} more")
    if inputs := preview.get("inputs"):
        say(f"inputs: {count_of(inputs['files'], 'file')}, {size_text(inputs['size'])}")
