"""The verbs of a plain REST resource, such as a limit, made from its `RecordKind`."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import typer

from farmsite.cli.changes import read_fields
from farmsite.cli.connection import connect, is_id
from farmsite.cli.errors import CliError
from farmsite.cli.options import (
    JsonOption,
    LimitOption,
    ReasonOption,
    filter_option,
    is_for_subcommand,
    query_of,
    with_filters,
)
from farmsite.cli.terminal import columns_of, describe, note, print_list, report
from farmsite.client import Client, Resource


class Action(NamedTuple):
    """A POST to the route of the verb's name or, with `deletes`, a DELETE."""

    help: str
    outcome: str
    deletes: bool = False
    body: Mapping[str, Any] = {}


class RecordKind(NamedTuple):
    noun: str
    route: str
    help: str
    columns: str
    filters: str = ""  # The names of the route's filters. Each becomes an option of the list.
    key: str = "name"  # The field by which a command names one.
    fields: str = ""  # An example for `set`. With none, there is no `set`.
    can_add: bool = False
    actions: Mapping[str, Action] = {}

    def find(self, farm: Client, name: str) -> Resource:
        if self.key == "id" and is_id(name):
            return farm.get(f"{self.route}/{name}/")
        for found in () if self.key == "id" else farm.each(f"{self.route}/", **{self.key: name}):
            if found[self.key].casefold() == name.casefold():  # An empty filter lists them all.
                return found
        raise CliError(f"There is no {self.noun} {name!r}.")

    def path(self, farm: Client, name: str) -> str:
        return f"{self.route}/{self.find(farm, name)['id']}/"


def removable(description: str) -> dict[str, Action]:
    return {"remove": Action(description, "is removed", deletes=True)}


def listing(kind: RecordKind, usual_limit: int = 1000) -> Callable[..., None]:
    """A command that lists a kind. It may also be a group's callback."""
    filters = {
        name: filter_option(str, "--search", "-q", help="Words to look for.")
        if name == "q"
        else filter_option(str, help=f"As the filter `{name}` of {kind.route}/.")
        for name in kind.filters.split()
    }

    @with_filters(filters)
    def command(
        context: typer.Context, limit: LimitOption = None, as_json: JsonOption = False, **given: Any
    ) -> None:
        if not is_for_subcommand(context):
            with connect() as farm:
                found = farm.each(f"{kind.route}/", **query_of(given))
                noun, columns = kind.route.replace("-", " "), columns_of(kind.columns)
                print_list(noun, found, columns, as_json, limit, usual_limit)

    return command


def group_of(kind: RecordKind) -> typer.Typer:
    """The kind's command group: `list` (the default), `show`, and the changes that it allows."""
    group = typer.Typer(help=kind.help)
    command = listing(kind)
    group.callback(invoke_without_command=True)(command)
    group.command("list", help="List them.")(command)
    add_verbs(group, kind)
    return group


def add_verbs(group: typer.Typer, kind: RecordKind) -> None:
    which = typer.Argument(metavar=kind.key.upper(), help=f"The {kind.noun}'s {kind.key}.")
    pairs = typer.Argument(metavar="KEY=VALUE...", help=f"Like {kind.fields}")

    @group.command(help=f"Show all the fields of one {kind.noun}.")
    def show(name: Annotated[str, which], as_json: JsonOption = False) -> None:
        with connect() as farm:
            found = kind.find(farm, name)
        report(found, describe(found), as_json)

    def add(
        name: Annotated[str, which],
        fields: Annotated[list[str] | None, pairs] = None,
        as_json: JsonOption = False,
    ) -> None:
        body = read_fields(fields or []) | {kind.key: name}
        with connect() as farm:
            added = farm.request("POST", f"{kind.route}/", body)
        report(added, describe(added), as_json)

    def change(
        name: Annotated[str, which],
        fields: Annotated[list[str], pairs],
        reason: ReasonOption = "",
        as_json: JsonOption = False,
    ) -> None:
        changes = read_fields(fields)
        with connect() as farm:
            changed = farm.request("PATCH", kind.path(farm, name), changes | {"reason": reason})
        report(changed, f"{kind.noun.capitalize()} {name}: changed {', '.join(changes)}.", as_json)
        for warning in changed.get("warnings", ()):
            note(warning)

    def add_action(verb: str, action: Action) -> None:
        @group.command(verb, help=action.help)
        def command(
            name: Annotated[str, which], reason: ReasonOption = "", as_json: JsonOption = False
        ) -> None:
            method, route = ("DELETE", "") if action.deletes else ("POST", f"{verb}/")
            with connect() as farm:
                path = kind.path(farm, name) + route
                reply = farm.request(method, path, {**action.body, "reason": reason}) or {}
            report(reply, f"{kind.noun.capitalize()} {name} {action.outcome}.", as_json)
            for warning in reply.get("warnings", ()):
                note(warning)

    if kind.can_add:
        group.command("add", help=f"Add one {kind.noun}.")(add)
    if kind.fields:
        group.command("set", help="Change some of its fields.")(change)
    for verb, action in kind.actions.items():
        add_action(verb, action)
