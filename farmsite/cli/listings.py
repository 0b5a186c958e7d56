"""Commands that only look: jobs, show, frames, logs, why and state."""

import sys
from itertools import islice
from typing import Annotated, Any

import typer

from farmsite.cli.connection import connect, find_layer, job_id, work_path
from farmsite.cli.errors import CliError
from farmsite.cli.options import (
    FramesOption,
    JobArgument,
    JsonOption,
    LayerOption,
    LimitOption,
    SearchArgument,
    StaleOption,
    StatesOption,
    query_of,
    split_commas,
)
from farmsite.cli.selection import ACTIVE, Choose, on_frames, on_jobs, with_job_filters
from farmsite.cli.terminal import (
    Columns,
    columns_of,
    describe,
    local_time,
    log_text,
    note,
    print_json,
    print_list,
    print_log,
    printable,
    table,
)
from farmsite.cli.waiting import done_and_total
from farmsite.client import Client, Resource
from sessions.common.values.units import format_duration, format_size

NOTES_SHOWN = 10
PROGRESS_COLUMNS: Columns = {
    "Done": lambda work: "{}/{}".format(*done_and_total(work)),
    "Running": lambda work: work["counts"]["running"] or "",
    "Dead": lambda work: work["counts"]["dead"] or "",
    "Stale": lambda work: work["stale"] or "",
}
JOB_COLUMNS: Columns = {
    "Id": lambda job: job["id"],
    "Name": lambda job: job["name"],
    "User": lambda job: job["user"],
    "State": lambda job: "paused" if job["paused"] and job["state"] == "active" else job["state"],
    **PROGRESS_COLUMNS,
    "Priority": lambda job: job["priority"],
}
LAYER_COLUMNS: Columns = {
    "Layer": lambda layer: layer["name"],
    **columns_of("frames chunk"),
    **PROGRESS_COLUMNS,
}
FRAME_COLUMNS: Columns = {
    "Layer": lambda frame: frame["layer_name"],
    "Frames": lambda frame: frame["frames"] + _task(frame),
    "State": lambda frame: frame["state"] + _remark(frame),
    "Attempts": lambda frame: frame["attempts"],
    "Host": lambda frame: frame["host"] or "",
    "Time": lambda frame: format_duration(frame["run_time"]) if frame["run_time"] else "",
    "Memory": lambda frame: format_size(frame["peak_memory"]) if frame["peak_memory"] else "",
    "Cause": lambda frame: "" if frame["cause"] in (None, "succeeded") else frame["cause"],
}

app = typer.Typer()


@app.command("jobs")
@with_job_filters
def list_jobs(
    search: SearchArgument = None,
    limit: LimitOption = None,
    as_json: JsonOption = False,
    **filters: Any,
) -> None:
    """List jobs, newest first."""
    filters["q"] = " ".join(filter(None, [search, filters["q"]])) or None
    with connect() as farm:
        found = farm.each("jobs/", page_size=200, **query_of(filters))
        print_list("jobs", found, JOB_COLUMNS, as_json, limit, usual_limit=50)


@app.command("show")
@on_jobs
def show_jobs(choose: Choose, layer: LayerOption = None) -> None:
    """Show a job's settings, layers, finish estimate and notes, or one layer's settings."""
    with choose() as chosen:
        for job in chosen:
            with chosen.trying(job):
                path, gap = work_path(job, layer), "\n" if chosen.several else ""
                if layer is None:
                    notes = list(islice(chosen.farm.each(f"{path}notes/"), NOTES_SHOWN))
                    shown = job | {"estimate": chosen.farm.get(f"{path}estimate/"), "notes": notes}
                    chosen.tell(job, shown, _job_text(shown) + gap)
                else:
                    shown = chosen.farm.get(path)
                    chosen.tell(job, shown, describe(shown) + gap)


def _finish_text(estimate: Resource) -> str:
    if not estimate["finish"]:
        return estimate["why_not"]
    finish = local_time(estimate["finish"])
    if not estimate["latest"]:
        return f"{finish}. {estimate['why_not']}"
    earliest, latest = local_time(estimate["earliest"]), local_time(estimate["latest"])
    return finish if earliest == latest else f"{finish} ({earliest} to {latest})"


def _job_text(job: Resource) -> str:
    fields = dict(job)
    layers = [*fields.pop("layers"), *filter(None, [fields.pop("driver")])]
    notes, estimate = fields.pop("notes"), fields["estimate"]
    fields["estimate"] = _finish_text(estimate)
    parts = [describe(fields), table(LAYER_COLUMNS, layers)]
    return "\n\n".join([*parts, table(columns_of("at user text"), notes)] if notes else parts)


@app.command()
@on_frames
def frames(
    choose: Choose,
    layer: LayerOption = None,
    frames: FramesOption = None,
    state: StatesOption = None,
    stale: StaleOption = False,
    limit: LimitOption = None,
) -> None:
    """List jobs' frames, in dispatch order."""
    query = {"range": frames, "state": split_commas(state), "stale": stale or None}
    with choose() as chosen:
        chosen.print_list(
            "frames",
            lambda job: chosen.farm.each("frames/", **query, **_scope(job, layer)),
            FRAME_COLUMNS,
            limit,
        )


@app.command()
def logs(
    job: JobArgument,
    frame: Annotated[
        int | None,
        typer.Argument(help="Its number. By default the first dead, running or finished frame."),
    ] = None,
    layer: LayerOption = None,
    attempt: Annotated[int | None, typer.Option(min=1, help="By default the last.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on until the attempt ends.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print a frame's log. With --json, print the attempt, with its log as `log`."""
    with connect() as farm:
        chosen = _choose_frame(farm, _scope(farm.job(job_id(farm, job)), layer), frame)
        label = f"{chosen['layer_name']} {chosen['frames']}"
        if not chosen["attempts"] and not follow:
            raise CliError(f"{label} has not run, so it has no log. --follow waits for it.")
        if frame is None:
            note(f"The log of {label} ({chosen['state']}):")
        if as_json and not attempt:
            attempt = chosen["attempts"] or None  # So that a retry meanwhile changes nothing.
        pieces = farm.log(chosen["id"], attempt=attempt, follow=follow)
        if not as_json:
            print_log(pieces)
            return
        log = log_text(pieces)
        attempts = list(farm.each(f"frames/{chosen['id']}/attempts/"))
        if not attempts:
            raise CliError(f"{label} ended without running, so it has no log.")
        print_json(attempts[(attempt or 1) - 1] | {"log": log})


@app.command()
@on_jobs
def why(choose: Choose, layer: LayerOption = None) -> None:
    """Say why jobs' frames are waiting."""
    with choose(ACTIVE) as chosen:
        for job in chosen:
            with chosen.trying(job):
                answer = chosen.farm.get(f"{work_path(job, layer)}why/")
                lines = [(f"Job {job['id']}: " if chosen.several else "") + answer["summary"]]
                lines += [
                    f"  {reason['code']}: {reason['message']}"
                    for reason in answer["reasons"]
                    if reason["message"].lower() not in answer["summary"].lower()
                ]
                chosen.tell(job, answer, "\n".join(lines))


@app.command("state")
def rm_state(as_json: JsonOption = False) -> None:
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


def _task(frame: Resource) -> str:
    return "".join(f" {name}={value}" for name, value in (frame.get("parameters") or {}).items())


def _remark(frame: Resource) -> str:
    percent = "" if frame["progress"] is None else f" {frame['progress']:.0f}%"
    if frame.get("phase") not in (None, "run"):
        percent = f" ({_phase(frame)})"
    return percent + (" (stale)" if frame["stale"] else "")


def _phase(frame: Resource) -> str:
    if (moved := frame["transfer"]) and moved["total"]:
        return f"{frame['phase']}: {format_size(moved['done'])} of {format_size(moved['total'])}"
    return frame["phase"]


def _scope(job: Resource, layer: str | None) -> Resource:
    return {"job": job["id"], "layer": find_layer(job, layer)}


def _choose_frame(farm: Client, scope: Resource, number: int | None) -> Resource:
    if number is None:
        for states in (["dead"], ["running"], ["succeeded"], []):
            for frame in farm.each("frames/", state=states, page_size=1, **scope):
                return frame
    found = list(farm.each("frames/", range=number, **scope))
    if not found:
        raise CliError(f"There is no frame {number}. `farm frames {scope['job']}` lists them.")
    if len(found) > 1:
        names = ", ".join(frame["layer_name"] for frame in found)
        raise CliError(f"Several layers have frame {number}. Choose with --layer: {names}.")
    return found[0]
