"""The `farm` command."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from farmsite import __version__
from farmsite.cli.errors import CliError
from farmsite.cli.terminal import note

# The verbs of each module's typer `app`. To start quickly, a command loads only its own module.
VERBS = {
    ".submit": "submit add-layer",
    ".templates": "template",
    ".presets": "preset",
    ".again": "export resubmit",
    ".run": "run",
    ".waiting": "wait",
    ".listings": "jobs show frames logs why state",
    ".outputs": "outputs",
    ".files": "fetch files",
    ".jobs": "pause resume approve kill set delete lift-holds pin unpin boost note",
    ".frames": "retry eat kill-frames mark-done reorder stagger "
    "retry-elsewhere raise-memory unblock",
    ".depend": "depend",
    ".shift": "handover attention",
    ".usage": "usage",
    ".what_if": "what-if",
    ".hosts": "hosts lend host",
    ".reserve": "reserve",
    ".records": "audit events limit pool allotment path-mapping host-shape "
    "burst-agent webhook delivery notes session grant slot",
    ".users": "token user tokens",
    ".passwords": "password",
    "..agent.command": "agent",
    ".server": "up demo web scheduler commands check",
    ".doctor": "doctor",
    ".certificate": "certificate",
    ".backup": "backup restore upgrade-database",
    ".opencue": "opencue",
}


def build_app(verb: str = "") -> typer.Typer:
    """With just that verb or, if there is no such verb, with all of them."""
    app = typer.Typer(
        help="Run a render farm, send it work and watch it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback(invoke_without_command=True)
    def options(
        version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    ) -> None:
        if version:
            print(f"farm {__version__}")
            raise typer.Exit

    if verb == "--version":
        return app
    own = [module for module, verbs in VERBS.items() if verb in verbs.split()]
    for module in own or VERBS:
        part = import_module(module, __name__).app
        for command in part.registered_commands:
            if not own or verb == (command.name or command.callback.__name__.replace("_", "-")):
                app.registered_commands.append(command)
        app.registered_groups += [g for g in part.registered_groups if not own or verb == g.name]
    return app


def main() -> None:
    if sys.platform == "win32":  # A pipe or a file would get a code page that lacks most letters.
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        # On Windows typer would expand * and %NAME%, even in a command that is meant for a host.
        build_app("".join(sys.argv[1:2]))(prog_name="farm", windows_expand_args=False)
    except CliError as error:
        note(f"farm: {error}")
        sys.exit(1)
