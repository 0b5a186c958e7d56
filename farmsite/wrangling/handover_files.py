"""The handover as plain text, and its usage as CSV."""

import io
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, tzinfo

from django.template.loader import render_to_string
from django.utils import timezone

from farmsite.wrangling.audit_wording import Sentence, describe_action, describe_change
from farmsite.wrangling.handover import Shift
from sessions.access.models import AuditEntry
from sessions.common.spreadsheets import UTF8_MARK, write_csv
from sessions.common.values.zones import find_zone


def report_text(shift: Shift, zone: str) -> str:
    actions, usage = shift.first_actions, shift.usage()
    context = {
        "shift": shift,
        "actions": actions,
        "changes": worded(actions.rows),
        "usage": usage,
        "tables": {"pool": usage.by("pool"), "user": usage.by("user")},
    }
    with timezone.override(_zone(zone)):
        return render_to_string("dashboard/handover/report.txt", context).strip() + "\n"


def usage_csv(shift: Shift) -> str:
    usage, file = shift.usage(), io.StringIO()
    span = [f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for at in (usage.since, shift.until)]
    rows = ([*span, pool, user, round(hours, 4)] for pool, user, hours in usage.rows)
    write_csv(file, [["from", "to", "pool", "user", "core_hours"], *rows])
    return UTF8_MARK + file.getvalue()


def worded(entries: Iterable[AuditEntry]) -> list[tuple[AuditEntry, str, Sentence]]:
    return [(entry, describe_action(entry), describe_change(entry)) for entry in entries]


def _zone(name: str) -> tzinfo:
    """Every time is written with its zone, so the farm's can stand in for an unknown one."""
    with suppress(ValueError):
        return find_zone(name)
    return timezone.get_default_timezone()
