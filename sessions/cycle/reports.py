"""Drains the inbox into the ledger."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import orjson
from django.db.models.functions import Now

from sessions import ledger
from sessions.common.bus import notify
from sessions.cycle import log, sql
from sessions.cycle.adoption import adopt_or_refuse
from sessions.cycle.slots import slots_closed
from sessions.cycle.view import KeptView
from sessions.events import record_event, record_events
from sessions.models import Cause, Event, Report
from sessions.providers import Ended

REPORTS_PER_CYCLE = 5000
SET_ASIDE_FOR = timedelta(minutes=1)


class TakenReport(NamedTuple):
    """A `Report`, taken out of the inbox."""

    grant_id: int
    session_id: int
    kind: str
    result: Any
    at: datetime


def take_reports() -> list[TakenReport]:
    [rows] = sql.take_reports.column(str, most=REPORTS_PER_CYCLE)
    return [
        TakenReport._make((*row, datetime.fromisoformat(at))) for *row, at in orjson.loads(rows)
    ]


def apply_reports(reports: Sequence[TakenReport], view: KeptView | None = None) -> None:
    starts: dict[int, TakenReport] = {}
    ends: dict[int, TakenReport] = {}
    closed: dict[int, str] = {}
    for report in reports:
        if report.kind == Report.Kind.CLOSED:
            closed.setdefault(report.grant_id, report.result.get("diagnostic", ""))
        elif report.kind == Report.Kind.ENDED:
            ends.setdefault(report.grant_id, report)
        elif report.kind == Report.Kind.STARTED or report.grant_id not in starts:
            starts[report.grant_id] = report
    live = ledger.acknowledge_grants(
        [(r.grant_id, r.at, r.kind == Report.Kind.STARTED) for r in starts.values()]
    )
    endings = [ledger.GrantEnding(r.grant_id, r.at, r.result) for r in ends.values()]
    ended = ledger.end_grants(endings, followed=view is not None)
    if view:
        view.apply([], ended)
    if closed:
        slots_closed(closed)
    notify(sessions=[starts[key].session_id for key in live - ends.keys()])
    record_events([_vanished(g, ends[g.id]) for g in ended if g.cause == Cause.VANISHED])

    # Reports on grants that had already ended: their hosts were lost, and have come back.
    just_ended = {grant.id for grant in ended}
    late = {key: None for key in starts if key not in live} | {
        report.grant_id: ledger.GrantEnding(report.grant_id, report.at, report.result)
        for report in reports
        if report.kind == Report.Kind.ENDED
        and not report.result.get("unheard")
        and not (report.grant_id in just_ended and report is ends[report.grant_id])
    }
    if late:
        adopt_or_refuse(late)


def set_report_aside(report: TakenReport, error: Exception) -> None:
    log.error("Setting aside a report on grant %s", report.grant_id, exc_info=error)
    Report.objects.create(
        grant_id=report.grant_id,
        session_id=report.session_id,
        kind=report.kind,
        result=report.result,
        received_at=report.at,
        set_aside_until=Now() + SET_ASIDE_FOR,
    )
    record_event(
        "report_set_aside",
        f"A report on grant {report.grant_id} could not be applied and will be tried again: "
        f"{error!r}",
        session_id=report.session_id,
        grant_id=report.grant_id,
    )


def _vanished(grant: Ended, report: TakenReport) -> Event:
    return Event(
        kind="vanished",
        message=report.result.get("diagnostic", ""),
        host_id=grant.host_id,
        session_id=grant.session_id,
        grant_id=grant.id,
    )
