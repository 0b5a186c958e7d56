"""`farm preset`: the named settings that layers start from."""

from operator import itemgetter
from typing import Annotated

import typer

from farmsite.cli.changes import read_changes
from farmsite.cli.connection import connect
from farmsite.cli.errors import CliError
from farmsite.cli.options import JsonOption, ReasonOption
from farmsite.cli.terminal import Columns, describe, field_text, print_list, report
from farmsite.client import Client, Resource

app = typer.Typer()
preset = typer.Typer(help="Named layer settings, for `preset:` and `farm submit --preset`.")
app.add_typer(preset, name="preset")

Name = Annotated[str, typer.Argument(help="The preset's name.")]
Show = Annotated[str, typer.Option(help="The show whose override of it is meant.")]
PAIRS = typer.Argument(
    metavar="KEY=VALUE...", help="Like min_memory=8G tags=gpu env.OCIO=/a.ocio timeout=null"
)
LABELS = ("id", "name", "show", "description")
PRESETS: Columns = {
    "Name": lambda each: each["name"],
    "Show": lambda each: each["show"],
    "Settings": lambda each: "  ".join(
        f"{key}={field_text(key, value)[:40]}"
        for key, value in _given(each).items()
        if key not in LABELS
    ),
}


@preset.callback(invoke_without_command=True)
def without_verb(context: typer.Context, as_json: JsonOption = False) -> None:
    if not context.invoked_subcommand:
        list_presets(as_json)


@preset.command("list")
def list_presets(as_json: JsonOption = False) -> None:
    """List them, with what each sets."""
    with connect() as farm:
        found = sorted(farm.each("presets/"), key=itemgetter("name", "show"))
    print_list("presets", iter(found), PRESETS, as_json, None)


@preset.command("show")
def show_preset(name: Name, show: Show = "", as_json: JsonOption = False) -> None:
    """Show what one sets."""
    with connect() as farm:
        found = _find(farm, name, show)
    report(found, describe(_given(found)), as_json)


@preset.command()
def add(
    name: Name,
    settings: Annotated[list[str] | None, PAIRS] = None,
    show: Show = "",
    reason: ReasonOption = "",
    as_json: JsonOption = False,
) -> None:
    """Add one. For wranglers; what changes a frame's command or variables is for admins."""
    body = {"show": show} | _body(settings or [], {}) | {"name": name, "reason": reason}
    with connect() as farm:
        added = farm.request("POST", "presets/", body)
    report(added, describe(_given(added)), as_json)


@preset.command("set")
def change(
    name: Name,
    settings: Annotated[list[str], PAIRS],
    show: Show = "",
    reason: ReasonOption = "",
    as_json: JsonOption = False,
) -> None:
    """Change some of its settings; null removes one. Submitted jobs are not affected."""
    with connect() as farm:
        found = _find(farm, name, show)
        changes = _body(settings, found["env"] or {})
        changed = farm.request("PATCH", f"presets/{found['id']}/", changes | {"reason": reason})
    report(changed, f"Preset {name}: changed {', '.join(changes)}.", as_json)


@preset.command()
def remove(
    name: Name, show: Show = "", reason: ReasonOption = "", as_json: JsonOption = False
) -> None:
    """Remove one. Submitted jobs are not affected."""
    with connect() as farm:
        found = _find(farm, name, show)
        farm.request("DELETE", f"presets/{found['id']}/", {"reason": reason})
    report(found, f"Removed the preset {name}.", as_json)


def _find(farm: Client, name: str, show: str) -> Resource:
    for found in farm.each("presets/", name=name):
        if (found["name"], found["show"]) == (name, show):
            return found
    raise CliError(f"There is no preset {name!r}{show and f' for the show {show!r}'}.")


def _body(words: list[str], env: dict[str, str]) -> Resource:
    removed = [word.partition("=")[0] for word in words if word.partition("=")[2] == "null"]
    removed = [key for key in removed if "." not in key]
    body = read_changes([w for w in words if w.partition("=")[0] not in removed], replace=False)
    if "env" in body:
        entries = (env | body["env"]).items()
        body["env"] = {name: text for name, text in entries if text is not None} or None
    return body | dict.fromkeys(removed)


def _given(found: Resource) -> Resource:
    return {key: value for key, value in found.items() if value not in (None, "")}
