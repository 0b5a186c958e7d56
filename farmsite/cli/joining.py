"""`farm host add`."""

from enum import StrEnum
from typing import Annotated

import typer

from farmsite.cli.connection import connect
from farmsite.cli.options import JsonOption
from farmsite.cli.terminal import local_time, note, report


class HostPlatform(StrEnum):
    linux = "linux"
    macos = "macos"
    windows = "windows"


def add_host(
    platform: Annotated[HostPlatform | None, typer.Option(help="Print only this line.")] = None,
    url: Annotated[str, typer.Option(help="The farm's address, as hosts reach it.")] = "",
    expires_in: Annotated[
        str, typer.Option(metavar="DURATION", help="How long hosts may join with it.")
    ] = "1d",
    as_json: JsonOption = False,
) -> None:
    """Print a line to paste on a new machine, which installs the agent and starts it."""
    with connect() as farm:
        made = farm.request("POST", "enrolment-tokens/", {"url": url, "expires_in": expires_in})
    in_sh, in_cmd = made["lines"]["linux"], made["lines"]["windows"]
    both = (
        f"On Linux or macOS:\n\n{in_sh}\n\nOn Windows:\n\n{in_cmd}\n\n"
        f"Any number of hosts may join with these until {local_time(made['expires_at'])}."
    )
    report(made, {None: both, HostPlatform.windows: in_cmd}.get(platform, in_sh), as_json)
    if made["warning"]:
        note(made["warning"])
