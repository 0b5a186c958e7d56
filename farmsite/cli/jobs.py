"""Commands that change whole jobs."""

import sys
from typing import Annotated, Any

import typer

from farmsite.cli.changes import MAPPINGS, read_changes
from farmsite.cli.connection import COMMAND_TIMEOUT, new_key, one_layer, work_path
from farmsite.cli.errors import CliError
from farmsite.cli.options import DryRunOption, JsonOption, LayerOption, ReasonOption, YesOption
from farmsite.cli.selection import (
    ACTIVE,
    OPEN,
    Choose,
    choose_jobs,
    confirm,
    on_jobs,
    split_jobs,
    with_job_filters,
)
from farmsite.cli.terminal import columns_of, local_time
from farmsite.cli.what_if import outcomes_table
from farmsite.client import Resource
from sessions.common.wording import count_of

RECUT_KEYS = {"frames", "chunk"}
ENDED = {"state": ["succeeded", "failed", "killed"]}

app = typer.Typer()


def _add_plain_verb(name: str, outcome: str, usual: Resource, description: str) -> None:
    @app.command(name, help=description)
    @on_jobs
    def command(choose: Choose, reason: ReasonOption = "") -> None:
        with choose(usual) as chosen:
            chosen.change("POST", f"{name}/", {"reason": reason}, outcome)


_add_plain_verb("pause", " is paused", ACTIVE, "Start no more frames. Those running finish.")
_add_plain_verb("resume", " is resumed", ACTIVE, "Let paused jobs run again.")
_add_plain_verb("pin", " is pinned", ACTIVE, "Mark jobs as ones that must finish.")
_add_plain_verb("unpin", " is unpinned", OPEN, "Take the must-finish mark off jobs.")
_add_plain_verb(
    "lift-holds",
    ": its owner may change its settings again",
    OPEN,
    "Let jobs' owners change again what wranglers paused, capped or lowered.",
)


@app.command()
@on_jobs
def approve(choose: Choose, layer: LayerOption = None, reason: ReasonOption = "") -> None:
    """Let the layers that wait for approval start. If none waits yet, the only one that will."""
    with choose(ACTIVE) as chosen:
        for job in chosen:
            with chosen.trying(job):
                for each in _to_approve(job, layer):
                    approved = chosen.farm.approve(each, reason=reason)
                    chosen.tell(job, approved, f"Job {job['id']}: {approved['name']} is approved.")


def _to_approve(job: Resource, name: str | None) -> list[int]:
    if name is not None:
        return [one_layer(job, name)]
    unapproved = [each for each in job["layers"] if each["approval"] and not each["approved_at"]]
    if not unapproved:
        raise CliError(f"No layer of job {job['id']} needs approval.")
    asking = [each for each in unapproved if each["asked_at"]]
    if not asking and unapproved[1:]:
        raise CliError(
            f"No layer of job {job['id']} waits for approval yet. Name one with --layer."
        )
    return [each["id"] for each in asking or unapproved]


@app.command()
@on_jobs
def kill(
    choose: Choose, yes: YesOption = False, reason: ReasonOption = "", dry_run: DryRunOption = False
) -> None:
    """Stop jobs and all their frames. Only a retry reopens one."""
    with choose(ACTIVE) as chosen:
        chosen.agree("would be killed", yes=yes, dry_run=dry_run)
        farm, queued = chosen.farm, {}
        # All are asked for before any is waited for, so that none takes the room of another.
        for job in chosen:
            with chosen.trying(job):
                queued[job["id"]] = farm.kill(job["id"], reason=reason)
        for job in chosen:
            with chosen.trying(job):
                done = farm.wait_for_command(queued[job["id"]]["id"], timeout=COMMAND_TIMEOUT)
                chosen.tell(job, done, f"Job {job['id']} is {farm.job(job['id'])['state']}.")


@app.command()
@on_jobs
def delete(
    choose: Choose, yes: YesOption = False, reason: ReasonOption = "", dry_run: DryRunOption = False
) -> None:
    """Delete ended jobs for good, with their logs. Their output files stay."""
    with choose(ENDED) as chosen:
        chosen.agree("would be deleted", yes=yes, dry_run=dry_run, insist=True)
        chosen.change("DELETE", "", {"reason": reason}, " is deleted")


@app.command("set")
@with_job_filters
def change_settings(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[JOBS]... KEY=VALUE...",
            help="As in a job file: priority=80, tags=[a,b], env.NAME=VALUE.",
        ),
    ],
    layer: LayerOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace all of env or metadata, and do not merge.")
    ] = False,
    reason: ReasonOption = "",
    yes: YesOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what frames= and chunk= would do.")
    ] = False,
    keep_stale: Annotated[
        bool, typer.Option("--keep-stale", help="Do not redo what was made from the old range.")
    ] = False,
    as_json: JsonOption = False,
    **filters: Any,
) -> None:
    """Change the settings of jobs, or of one layer of each. A new range or chunk asks first."""
    jobs, settings = split_jobs(words)
    if not settings:
        raise typer.BadParameter("Give at least one KEY=VALUE.")
    changes = read_changes(settings, replace=replace)
    merge = {"merge": True} if changes.keys() & MAPPINGS and not replace else {}
    recuts = bool(changes.keys() & RECUT_KEYS)
    if (dry_run or keep_stale) and not recuts:
        raise CliError(f"{'--dry-run' if dry_run else '--keep-stale'} is for frames= and chunk=.")
    with choose_jobs(jobs, filters, as_json, OPEN) as chosen:
        for job in chosen:
            with chosen.trying(job):
                body = changes | merge | {"reason": reason}
                path = f"layers/{one_layer(job, layer)}/" if recuts else work_path(job, layer)
                if recuts:
                    body["keep_stale"] = keep_stale
                    counted = chosen.farm.request("PATCH", path, body | {"preview": True})
                    effects = " ".join([f"Job {job['id']}:", *counted["effects"]])
                    if dry_run:
                        chosen.tell(job, counted, effects)
                        continue
                    confirm(effects, ask=not yes and sys.stdin.isatty())
                    body["confirmation"] = counted["confirmation"]
                changed = chosen.farm.request("PATCH", path, body)
                chosen.tell(job, changed, f"Job {job['id']}: changed {', '.join(changes)}.")


@app.command()
@on_jobs
def boost(
    choose: Choose,
    duration: Annotated[str, typer.Option("--for", "--duration", help="At most 7d.")] = "1h",
    preempt: Annotated[
        bool, typer.Option("--preempt", help="Also stop the frames that the cost names.")
    ] = False,
    end: Annotated[bool, typer.Option("--end", help="End the boost now.")] = False,
    reason: ReasonOption = "",
    dry_run: DryRunOption = False,
) -> None:
    """Move jobs to the top of their pools for a while, and say what that costs the others."""
    if end and (preempt or dry_run):
        raise CliError("--end takes neither --preempt nor --dry-run.")
    with choose(ACTIVE) as chosen:
        if end:
            chosen.change("POST", "end-boost/", {"reason": reason}, " has its old priority back")
            return
        if preempt and chosen.members[1:]:
            raise CliError("--preempt takes one job: several could stop each other's frames.")
        # Each forecast takes a moment, and the next job's boost would outdate it.
        forecast = "true" if dry_run or not chosen.members[1:] else "false"
        for job in chosen:
            with chosen.trying(job):
                path = f"jobs/{job['id']}/boost/"
                cost = chosen.farm.get(path, duration=duration, forecast=forecast)
                reply, outcome = job, f"would have priority {cost['priority']}"
                if not dry_run:
                    body = {"duration": duration, "reason": reason}
                    body |= {"preempt": cost["preempt"]} if preempt else {}
                    reply = chosen.farm.request("POST", path, body)
                    until = local_time(reply["boosted_until"])
                    outcome = f"has priority {reply['priority']} until {until}"
                lines = _cost_lines(cost, stopped=preempt and not dry_run)
                if dry_run or not preempt:
                    lines += _forecast_lines("At the top:", cost.get("forecast"))
                if dry_run or preempt:
                    title = "At the top, and preempting:"
                    lines += _forecast_lines(title, cost.get("forecast_preempting"))
                sentence = "\n".join([f"Job {job['id']} {outcome}.", *lines])
                chosen.tell(job, reply | {"cost": cost}, sentence)


def _cost_lines(cost: Resource, *, stopped: bool) -> list[str]:
    if not cost["losses"]:
        return ["No running frame is in its way that could be stopped."]
    verb = "Stopping" if stopped else "--preempt would stop"
    return [
        f"{verb} {_lost(cost)}:",
        *(f"  job {loss['job']} ({loss['name']}): {_lost(loss)}" for loss in cost["losses"]),
    ]


def _forecast_lines(title: str, jobs: list[Resource] | None) -> list[str]:
    return ["", title, outcomes_table(jobs)] if jobs else []


def _lost(loss: Resource) -> str:
    return f"{count_of(loss['frames'], 'frame')}, with {loss['core_hours']:,.1f} core-hours of work"


@app.command()
@with_job_filters
def note(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[JOBS]... [TEXT]", help="Quote the text.")
    ] = None,
    as_json: JsonOption = False,
    **filters: Any,
) -> None:
    """Add a note to jobs or, with no text, list their notes."""
    jobs, text = split_jobs(words)
    if text[1:]:
        raise CliError("Quote the note's text, as in: farm note 7 '3 frames flicker'")
    with choose_jobs(jobs, filters, as_json, OPEN if text else None) as chosen:
        farm = chosen.farm
        if not text:
            columns = columns_of("id at user text")
            chosen.print_list("notes", lambda job: farm.each(f"jobs/{job['id']}/notes/"), columns)
            return
        for job in chosen:
            with chosen.trying(job):
                path, body = f"jobs/{job['id']}/notes/", {"text": text[0]}
                added = farm.request("POST", path, body, idempotency_key=new_key())
                chosen.tell(job, added, f"Job {job['id']}: noted.")
