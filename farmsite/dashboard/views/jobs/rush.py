"""Moving a job to the top, with what that costs the others shown first."""

from functools import cached_property
from typing import Any

from django.http import QueryDict
from django.shortcuts import get_object_or_404
from rest_framework.exceptions import ValidationError

from farmsite.dashboard.buttons import button, form_button, read_ids
from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.timeline import TimelineRow, Window, worded_effects
from farmsite.dashboard.trials import trial_of
from farmsite.dashboard.views.jobs.rows import job_rows
from farmsite.wrangling.forecast.effects import moved_jobs
from farmsite.wrangling.rush import preview_rush
from layers.actions import urgency
from layers.forecaster.shared import last_forecast
from layers.models import Job
from sessions.access.actors import Actor
from sessions.common.errors import refusal_text
from sessions.common.values.fields import DurationField
from sessions.common.values.units import format_duration
from sessions.snapshot import take_snapshot

MOST_LISTED = 20
MOST_BARS = 6
USUAL_BOOST = "2h"


class RushPage(Page):
    folder = "dashboard/rush"
    regions = ("job", "forecast", "cost")
    shared_by_wranglers = True

    @cached_property
    def target(self) -> Job:
        jobs = Job.objects.select_related("session__user", "session__pool")
        return get_object_or_404(jobs, pk=self.arguments["job_id"])

    @cached_property
    def shown(self) -> dict[str, Any]:
        job, snapshot = self.target, take_snapshot(with_hosts=True)
        [row] = job_rows([job], snapshot)
        rush = preview_rush(job, snapshot)
        queue = [
            (place, session)
            for place, session in enumerate(rush.queue, 1)
            if place <= MOST_LISTED or session.id == job.pk
        ]
        return {"job": job, "row": row, "rush": rush, "queue": queue}

    def context(self) -> dict[str, Any]:
        return {"job": self.target, "duration": self.text("duration") or USUAL_BOOST}

    def job(self) -> Region:
        return Region(self.shown, on={"sessions": ANY, "forecast": ANY})

    def forecast(self) -> Region:
        news = dict.fromkeys(("forecast", "sessions", "clock"), ANY)
        if self.target.state != Job.State.ACTIVE:
            return Region({}, on=news)
        try:
            seconds = DurationField().run_validation(self.text("duration") or USUAL_BOOST)
        except ValidationError as refusal:
            return Region({"refusal": refusal_text(refusal)}, on=news)
        ways = [False, True] if self.shown["rush"].losses else [False]
        trials = [self._trial(seconds, preempting) for preempting in ways]
        return Region({"trials": trials, "seconds": seconds}, on=news)

    def _trial(self, seconds: float, preempting: bool) -> dict[str, Any]:
        job_id = self.target.pk
        change = self.shown["rush"].change(job_id, seconds, preempting=preempting)
        # The frames to preempt keep changing, and so are no part of the trial's name.
        trial = trial_of((job_id, seconds, preempting), [change], last_forecast().at)
        shown: dict[str, Any] = {
            "prefix": "preempting-" if preempting else "moved-",
            "title": "If it also preempts" if preempting else "If it moves to the top",
            "failure": trial.failure,
            "effects": None,
        }
        if comparison := trial.comparison:
            rows = [
                TimelineRow(
                    job.id, job.name, "", job.deadline, comparison.at, job.after, job.before
                )
                for job in moved_jobs(comparison, first=job_id)[:MOST_BARS]
            ]
            window = Window.fitting(comparison.at, rows)
            bars = [(row, window.bar(row)) for row in rows]
            shown |= {"effects": worded_effects(comparison), "window": window, "bars": bars}
        return shown

    def cost(self) -> Region:
        context = {"losses": self.shown["rush"].losses[:MOST_LISTED]}
        return Region(self.shown | context, on={"sessions": ANY, "clock": ANY})


@form_button
def boost(actor: Actor, reason: str, form: QueryDict, job_id: int) -> str:
    seconds = DurationField().run_validation(form.get("duration", ""))
    grant_ids = read_ids(form.get("preempt", ""))
    job = urgency.boost_job(job_id, seconds, preempt=grant_ids, actor=actor, reason=reason)
    return f"{job} has priority {job.session.priority} for {format_duration(seconds)}."


@button
def end_boost(actor: Actor, reason: str, job_id: int) -> str:
    job = urgency.end_boost(job_id, actor=actor, reason=reason)
    return f"{job} is back at priority {job.session.priority}."


@button
def pin(actor: Actor, reason: str, job_id: int) -> str:
    return f"Pinned {urgency.pin_job(job_id, actor=actor, reason=reason)} as must-finish."


@button
def unpin(actor: Actor, reason: str, job_id: int) -> str:
    return f"Unpinned {urgency.unpin_job(job_id, actor=actor, reason=reason)}."
