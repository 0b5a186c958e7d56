"""A job's notes, audit trail and events, as one list."""

from datetime import datetime
from typing import Any, NamedTuple

from layers.models import Command, FrameState, Job
from sessions.access.models import AuditEntry
from sessions.models import Event
from sessions.values.units import format_size

MOST = 30  # Of each kind.


class Line(NamedTuple):
    at: datetime
    who: str
    text: str
    reason: str = ""
    failed: bool = False


def history_of(job: Job) -> list[Line]:
    entries = AuditEntry.objects.filter(job_id=job.pk).exclude(action="note").order_by("-pk")
    events = Event.objects.filter(session=job.pk).order_by("-pk")
    failures = job.commands.filter(state=Command.State.FAILED).defer("arguments").order_by("-pk")
    lines = [Line(one.at, one.user, _describe(one), one.reason) for one in entries[:MOST]]
    lines += [Line(one.at, "farm", one.message) for one in events[:MOST]]
    lines += [
        Line(one.ended_at or one.created_at, "farm", f"{one.verb} failed", one.error, True)
        for one in failures[:MOST]
    ]
    return sorted(lines, key=lambda line: line.at, reverse=True)


def _describe(entry: AuditEntry) -> str:
    target = "" if entry.target_type == "job" else f" {entry.target_name}"
    said = describe_change(entry)
    return f"{entry.action.replace('-', ' ')}{target}{': ' * bool(said)}{said}"


def describe_change(entry: AuditEntry) -> str:
    return ", ".join(filter(None, (_detail(key, value) for key, value in entry.details.items())))


def _detail(key: str, value: Any) -> str:
    is_command_id = key == "command" and isinstance(value, int)
    if is_command_id or key == "paused" or value == FrameState.values:
        return ""
    if key == "ids":
        return f"{len(value)} chosen" if isinstance(value, list) else value
    if isinstance(value, dict) and value.keys() == {"from", "to"}:
        return f"{key} {_value(key, value['from'])} → {_value(key, value['to'])}"
    return f"with {key}" if value is True else f"{key} {_value(key, value)}"


def _value(key: str, value: Any) -> str:
    if key.endswith("memory") and isinstance(value, int):
        return format_size(value)
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return "none" if value in (None, "") else str(value)
