"""`farm password`, and the prompt that it shares with `farm user password`."""

import os
import sys
from getpass import getpass
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer

from farmsite.cli.connection import connect
from farmsite.cli.errors import CliError, with_advice
from farmsite.cli.options import JsonOption
from farmsite.cli.terminal import report
from farmsite.client import Client, FarmError, Resource
from farmsite.client.trust import fingerprint_of

app = typer.Typer()

RevokeTokens = Annotated[
    bool | None,
    typer.Option("--revoke-tokens/--keep-tokens", help="The user's tokens. A terminal is asked."),
]


def _read_password(prompt: str) -> str:
    return getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")


def ask_for_new_password(revoke_tokens: bool | None) -> tuple[str, bool]:
    """The password, and whether to revoke tokens. A script gives one line of standard input."""
    password = _read_password("New password: ")
    if sys.stdin.isatty():
        if password != getpass("New password again: "):
            raise CliError("The two differ. Nothing was changed.")
        if revoke_tokens is None:
            revoke_tokens = typer.confirm("Also revoke all this user's tokens?")
    return password, bool(revoke_tokens)


def report_password(answer: Resource, as_json: bool) -> None:
    revoked, kept = answer["revoked_tokens"], "No token was revoked; --revoke-tokens does that."
    lines = [
        f"Set the password of {answer['user']}. "
        "Older sign-in links and browser sign-ins have ended.",
        f"Tokens revoked: {revoked}." if revoked else kept,
    ]
    report(answer, "\n".join(lines), as_json)


def _post_signed_out(url: str, path: str, body: dict[str, Any], token: str) -> Any:
    try:
        # These routes need no token, but the client knows the farm by one's fingerprint.
        return Client(url, f"none.{fingerprint_of(token)}", retry_for=2).request("POST", path, body)
    except FarmError as error:
        raise with_advice(error) from None


@app.command()
def password(
    link: Annotated[
        str | None, typer.Option(metavar="URL", help="Set it with a sign-in link or a mailed one.")
    ] = None,
    forgotten: Annotated[
        str | None, typer.Option(metavar="NAME", help="Have a link mailed to this user.")
    ] = None,
    revoke_tokens: RevokeTokens = None,
    as_json: JsonOption = False,
) -> None:
    """Change your password, or set a forgotten one."""
    if link and forgotten:
        raise CliError("Give --link or --forgotten, not both.")
    if forgotten:
        token = os.environ.get("FARM_TOKEN", "").strip()
        _post_signed_out(_farm_url(), "password/forgotten/", {"user": forgotten}, token)
        sentence = "If that account has a password and an e-mail address, a link is on its way."
        report({}, sentence, as_json)
        return
    body: dict[str, Any] = (
        {"link": link} if link else {"old_password": _read_password("Current password: ")}
    )
    body["new_password"], body["revoke_tokens"] = ask_for_new_password(revoke_tokens)
    if link:
        secret = link.strip().rstrip("/").rpartition("/")[2]
        answer = _post_signed_out(_site_of(link) or _farm_url(), "password/reset/", body, secret)
    else:
        with connect() as farm:
            answer = farm.request("POST", "me/password/", body)
    report_password(answer, as_json)


def _site_of(link: str) -> str:
    try:
        parts = urlsplit(link)
    except ValueError:
        raise CliError("--link takes the whole link, as it was sent.") from None
    return f"{parts.scheme}://{parts.netloc}" if parts.netloc else ""


def _farm_url() -> str:
    from farmsite.home import local_login

    if url := os.environ.get("FARM_URL") or (local_login() or [""])[0]:
        return url
    raise CliError("Set FARM_URL to the farm's address, such as https://farm:8000.")
