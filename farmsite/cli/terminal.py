"""Output in which other people's text stays text."""

import codecs
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

import typer

from sessions.common.terminal import as_shown
from sessions.common.values.units import format_size

Columns = Mapping[str, Callable[[Any], object]]  # By heading, what to show of an item.

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TIME_FIELDS = ("at", "deadline", "start_after", "boosted_until", "drain_by", "last_login")
_STATE_COLOURS = {
    "succeeded": "green",
    "up": "green",
    "active": "cyan",
    "running": "cyan",
    "paused": "yellow",
    "locked": "yellow",
    "eaten": "yellow",
    "failed": "red",
    "dead": "red",
    "down": "red",
    "silent": "red",
    "trouble": "red",
    "killed": "magenta",
}


def printable(text: str) -> str:
    """Drop colour codes, and spell out any other character that a terminal would obey."""
    text = _COLOUR_CODE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def note(text: str, end: str = "\n") -> None:
    """Tell the person, leaving stdout to the result."""
    print(printable(text), end=end, file=sys.stderr, flush=True)


def local_time(moment: str) -> str:
    """A time from the REST API, on this machine's clock and with its zone."""
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M %Z}"


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def report(reply: Any, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(reply)
    elif sentence:
        say(sentence)


def field_text(name: str, value: Any) -> str:
    """A field of a REST resource, for people."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(field_text("", each) for each in value)
    if isinstance(value, dict):
        return " ".join(f"{key}={field_text('', each)}" for key, each in value.items())
    if name in _TIME_FIELDS or name.endswith("_at"):
        return local_time(value)
    if name.endswith(("memory", "memory_increase")):
        return format_size(value)
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def columns_of(fields: str) -> Columns:
    """A column for each of these fields, which are parted by spaces."""

    def cell(name: str) -> Callable[[Any], str]:
        return lambda item: field_text(name, item[name])

    return {name.replace("_", " ").capitalize(): cell(name) for name in fields.split()}


def describe(resource: Mapping[str, Any]) -> str:
    """A line for each field that has a value, under the name that changes it."""
    texts = {name: field_text(name, value) for name, value in resource.items()}
    width = max(map(len, texts))
    return "\n".join(f"{name:{width}}  {_one_line(text)}" for name, text in texts.items() if text)


def table(columns: Columns, items: Iterable[Any], *, colour: bool = False) -> str:
    """A line for each item, for grep. Rich's tables would take a third of a command's time."""
    rows = [[_one_line(str(cell(item))) for cell in columns.values()] for item in items]
    rows.insert(0, list(columns))
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(heading: str, text: str, width: int) -> str:
        shade = colour and heading == "State" and _STATE_COLOURS.get(text)
        return (typer.style(text, fg=shade) if shade else text) + " " * (width - _width(text))

    return "\n".join("  ".join(map(padded, columns, row, widths)).rstrip() for row in rows)


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ").replace("\t", " ")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def print_list(
    noun: str,
    items: Iterator[Any],
    columns: Columns,
    as_json: bool,
    limit: int | None,
    usual_limit: int = 1000,
) -> None:
    """A table stops at `usual_limit` rows, and JSON at none, unless given a `limit`."""
    if limit is None:
        limit = 0 if as_json else usual_limit
    shown = list(islice(items, limit or None))
    if as_json:
        print_json(shown)
    elif shown:
        typer.echo(table(columns, shown, colour=not os.environ.get("NO_COLOR")))
    else:
        note(f"No {noun}.")
    if next(items, None):
        note(f"These are the first {limit:,} {noun}; --limit 0 shows all.")


def print_log(pieces: Iterable[bytes]) -> None:
    """A terminal gets text that cannot drive it; a file or a pipe gets the very bytes."""
    if sys.stdout.isatty():
        for text in codecs.iterdecode(pieces, "utf-8", errors="replace"):
            print(printable(as_shown(text)), end="", flush=True)
    else:
        for piece in pieces:
            sys.stdout.buffer.write(piece)
            sys.stdout.buffer.flush()


def log_text(pieces: Iterator[bytes]) -> str:
    """A log as text for JSON, which cannot hold bytes that are not UTF-8."""
    return b"".join(pieces).decode(errors="replace")
