"""Moving a job to the top, with what that costs the others shown first."""

from functools import cached_property
from typing import Any

from django.http import QueryDict
from django.shortcuts import get_object_or_404

from farmsite.dashboard.buttons import button, form_button, read_ids
from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.views.jobs.rows import job_rows
from farmsite.wrangling.rush import preview_rush
from layers.actions import urgency
from layers.models import Job
from sessions.access.actors import Actor
from sessions.common.values.fields import DurationField
from sessions.common.values.units import format_duration
from sessions.snapshot import take_snapshot

MOST_LISTED = 20


class RushPage(Page):
    folder = "dashboard/rush"
    regions = ("job", "cost")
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
        return {"job": self.target}

    def job(self) -> Region:
        return Region(self.shown, on={"sessions": ANY, "forecast": ANY})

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
