"""`farm what-if`: who would gain, and who would become late."""

import sys
from datetime import datetime
from typing import Annotated, Any

import typer

from farmsite.cli.connection import connect, job_id
from farmsite.cli.errors import CliError
from farmsite.cli.options import JsonOption, ReasonOption, YesOption
from farmsite.cli.selection import confirm
from farmsite.cli.terminal import Columns, local_time, note, print_json, say, table
from farmsite.client import Client, Resource
from sessions.common.values.units import format_gap

MOST_ROWS = 50
SUBJECTS = {"--job": "job", "--pool": "pool", "--limit": "limit", "--add-hosts": "add_hosts"}
EXAMPLE = "--job 7 priority=90 --limit nuke maximum=20 --add-hosts 10 cores=32 memory=64G"

app = typer.Typer()


# The words are read here, since a setting belongs to the flag before it.
@app.command("what-if", context_settings={"ignore_unknown_options": True})
def what_if(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CHANGES]...",
            help="Each is --job ID, --pool NAME, --limit NAME or --add-hosts COUNT, and then its "
            f"settings as KEY=VALUE: {EXAMPLE}",
        ),
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Then make them, all or none.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="List every active job.")] = False,
    yes: YesOption = False,
    reason: ReasonOption = "",
    as_json: JsonOption = False,
) -> None:
    """Forecast when jobs will finish, and what some changes would do to that."""
    changes = read_changes(words or [])
    if apply and not changes:
        raise CliError("Give the changes to apply, such as --job 7 priority=90.")
    if apply and any("add_hosts" in change for change in changes):
        raise CliError("Added hosts can only be tried. Leave --add-hosts out to apply the rest.")
    with connect() as farm:
        changes = [_with_job_id(farm, change) for change in changes]
        answer = farm.forecast(changes)
        if not as_json:
            _show(answer, everything)
        if apply:
            if not yes and sys.stdin.isatty():
                confirm("These changes will be made.", ask=True)
            answer |= farm.apply_changes(changes, reason=reason)
    if as_json:
        print_json(answer)
    elif apply:
        say("\n".join(["", *(f"Applied: {sentence}" for sentence in answer["applied"])]))


def read_changes(words: list[str]) -> list[Resource]:
    changes: list[Resource] = []
    left = iter(words)
    for word in left:
        key, equals, value = word.partition("=")
        if key in SUBJECTS:
            if not (subject := value if equals else next(left, "")):
                raise CliError(f"{key} needs a value, as in {EXAMPLE}")
            changes.append({SUBJECTS[key]: subject})
        elif word.startswith("-"):
            raise CliError(f"There is no option {key}. Changes start with {', '.join(SUBJECTS)}.")
        elif not (changes and key and equals):
            raise CliError(f"Cannot read {word!r}. Write changes like {EXAMPLE}")
        elif key == "job":  # It would turn a pool's change into a job's.
            raise CliError("Name a job with --job ID.")
        elif key in changes[-1]:
            raise CliError(f"One change gives {key} twice.")
        else:
            changes[-1][key] = value
    return changes


def _with_job_id(farm: Client, change: Resource) -> Resource:
    return change | {"job": job_id(farm, change["job"])} if "job" in change else change


def _show(answer: Resource, everything: bool) -> None:
    jobs, changes = answer["jobs"], answer["changes"]
    for sentence in changes:
        say(f"If: {sentence}")
    if changes and not everything:
        jobs = sorted(filter(_effect, jobs), key=_importance)
    shown = jobs if everything else jobs[:MOST_ROWS]
    if shown:
        typer.echo("\n" * bool(changes) + table(_columns(bool(changes)), shown))
    else:
        say("No job's finish changes." if answer["jobs"] else "No job is active.")
    if shown and len(shown) < len(answer["jobs"]):
        note(f"These are {len(shown):,} of {len(answer['jobs']):,} active jobs; --all lists all.")


def outcomes_table(jobs: list[Resource]) -> str:
    """Before and after, for the first of these jobs."""
    more = f"\nand {len(jobs) - MOST_ROWS:,} more" if jobs[MOST_ROWS:] else ""
    return table(_columns(has_changes=True), jobs[:MOST_ROWS]) + more


def _columns(has_changes: bool) -> Columns:
    columns: dict[str, Any] = {"ID": lambda job: job["id"], "Name": lambda job: job["name"]}
    if has_changes:
        columns["Before"] = lambda job: _time(job["finish_before"])
    columns["Finish"] = lambda job: _time(job["finish"])
    if has_changes:
        columns["Effect"] = _effect
    columns["Due"] = lambda job: _time(job["deadline"])
    columns["Late"] = _lateness
    columns["Note"] = lambda job: job["why_not"]
    return columns


def _time(moment: str | None) -> str:
    return local_time(moment) if moment else ""


def _gain(job: Resource) -> float:
    if not (job["finish"] and job["finish_before"]):
        return 0
    before, after = map(datetime.fromisoformat, (job["finish_before"], job["finish"]))
    return (before - after).total_seconds()


def _effect(job: Resource) -> str:
    """Empty for a job that the changes leave as it was."""
    if seconds := round(abs(gain := _gain(job))):
        gap = format_gap(seconds)
        return f"{gap} {'sooner' if gain > 0 else 'later'}"
    if bool(job["finish"]) != bool(job["finish_before"]):
        return "gets a finish" if job["finish"] else "has no finish"
    return "same finish" if job["late"] != job["late_before"] else ""


def _lateness(job: Resource) -> str:
    if job["late"]:
        return "late" if job["late_before"] else "BECOMES LATE"
    if job["late"] is None:
        return "cannot tell"
    if not job["deadline"]:
        return ""
    return "now on time" if job["late_before"] else "on time"


def _importance(job: Resource) -> tuple[bool, bool, float]:
    """Those that become late come first, then those that are saved, then the largest moves."""
    becomes_late = bool(job["late"] and not job["late_before"])
    return not becomes_late, job["late"] == job["late_before"], -abs(_gain(job))
