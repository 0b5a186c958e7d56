"""Finding the farm, and the job or layer that a command names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from farmsite.cli.errors import CliError
from farmsite.client import ApiError, Client, FarmError, Resource, Unreachable

JobArgument = Annotated[str, typer.Argument(help="A job's id, or `last` for your newest.")]
LayerOption = Annotated[str | None, typer.Option("--layer", "-l", help="Only this layer, by name.")]
FramesOption = Annotated[
    str | None, typer.Option("--frames", "-f", help="Only chunks holding these, like 1-10,25.")
]
StatesOption = Annotated[
    list[str] | None, typer.Option("--state", "-s", help="Only in this state; repeatable.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


@contextmanager
def connect() -> Iterator[Client]:
    """A client whose failures end the command with what to do about them."""
    try:
        yield Client(*_login(), retry_for=2)
    except Unreachable as error:
        raise CliError(f"{error} Start it with `farm up`, or check FARM_URL.") from None
    except FarmError as error:
        refused = isinstance(error, ApiError) and error.status == 401
        hint = " Set FARM_TOKEN to a token from `farm token NAME`." if refused else ""
        raise CliError(f"{error}{hint}") from None


def _login() -> tuple[str, str]:
    url, token = os.environ.get("FARM_URL"), os.environ.get("FARM_TOKEN")
    if url and token:
        return url, token
    from farmsite.home import local_login

    local = local_login()
    # The local admin's token is never sent to another address.
    if local and (not url or url.rstrip("/") == local[0]):
        return local[0], token or local[1]
    if url:
        raise CliError("FARM_URL is set, but not FARM_TOKEN. Get one with `farm token NAME`.")
    raise CliError("No farm is known. Start one with `farm up`, or set FARM_URL and FARM_TOKEN.")


def find_job(farm: Client, name: str) -> Resource:
    if name == "last":
        user = farm.get("me/")["name"]
        for job in farm.each("jobs/", user=user, page_size=1):
            return job
        raise CliError(f"{user} has submitted no jobs.")
    if not (name.isascii() and name.isdigit() and len(name) < 19):
        raise CliError(f"{name!r} is not a job's id or `last`. `farm jobs` lists them.")
    return farm.job(int(name))


def find_layer(job: Resource, name: str | None) -> int | None:
    """The id of a job's layer, if one is named."""
    if name is None:
        return None
    ids = {layer["name"]: layer["id"] for layer in (*job["layers"], job["driver"]) if layer}
    if name not in ids:
        raise CliError(f"Job {job['id']} has no layer {name!r}. It has: {', '.join(ids)}.")
    return ids[name]


def split_commas(values: list[str] | None) -> list[str]:
    return [part.strip() for value in values or [] for part in value.split(",")]
