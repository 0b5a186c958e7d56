"""A job as a row shows it: its place in the queue, its estimate and why it waits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from layers.forecast.results import JobForecast
from layers.forecaster.shared import Shared, last_forecast
from layers.models import Job
from layers.why.jobs import MOST_LAYERS
from sessions.common.values.units import format_gap
from sessions.planner.views import Snapshot
from sessions.why.demands import why_demand
from sessions.why.explanations import queue_order
from sessions.why.reasons import Explanation


@dataclass(frozen=True)
class Row:
    job: Job
    place: int | None
    estimate: JobForecast
    wait: Explanation | None

    @property
    def outlook(self) -> str:
        deadline, ended_at = self.job.session.deadline, self.job.session.ended_at
        if deadline and ended_at and self.job.state == Job.State.SUCCEEDED:
            return "late" if ended_at > deadline else "on_time"
        return self.estimate.outlook(deadline)

    @property
    def margin(self) -> str:
        """The time to spare at worst, or how late it will be."""
        session, outlook, estimate = self.job.session, self.outlook, self.estimate
        known = session.ended_at or estimate.finish
        if outlook == "late":
            end = known or estimate.earliest
        else:
            end = session.ended_at or estimate.latest
        if not (outlook and session.deadline and end):
            return ""
        seconds = (session.deadline - end).total_seconds()
        gap = format_gap(seconds)
        late = f"by {gap}" if known else f"by {gap} or more"
        spare = f"{gap} spare" if session.ended_at else f"{gap}+ spare"
        return {"late": late, "at_risk": f"up to {gap} over", "on_time": spare}[outlook]


def job_rows(jobs: Sequence[Job], snapshot: Snapshot, forecast: Shared | None = None) -> list[Row]:
    """No query for each row: the reasons come from the one snapshot."""
    if forecast is None:
        is_needed = any(job.state == Job.State.ACTIVE for job in jobs)
        forecast = last_forecast() if is_needed else Shared()
    places = {key: place for place, key in enumerate(queue_order(snapshot), 1)}
    waiting = defaultdict(list)
    for demand in snapshot.demands.values():
        if demand.waiting:
            waiting[demand.session_id].append(demand.id)
    rows = []
    for job in jobs:
        answers = [why_demand(snapshot, key) for key in sorted(waiting[job.pk])[:MOST_LAYERS]]
        wait = min(answers, key=lambda answer: answer.can_run, default=None)
        rows.append(Row(job, places.get(job.pk), forecast.of(job), wait))
    return rows
