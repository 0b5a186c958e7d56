from collections.abc import Hashable
from datetime import timedelta
from functools import cached_property
from math import inf
from typing import Any

from django.core import paginator
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Lower, Now, NullIf

from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.views.jobs.rows import job_rows
from layers.forecaster.shared import Shared, last_forecast
from layers.models import Job
from sessions.access.models import User
from sessions.models import Pool
from sessions.planner.views import Snapshot
from sessions.snapshot import take_snapshot
from sessions.why.explanations import queue_order

PAGE_SIZE = 50
MOST_CHOICES = 500
SEARCHED = (
    "session__name",
    "session__user__username",
    "session__pool__name",
    "show",
    "shot",
    "batch",
)
EXACT = {
    "user": "session__user__username",
    "pool": "session__pool__name",
    "show": "show",
    "batch": "batch",
}
ACTIVE = Q(state=Job.State.ACTIVE)
STATES = {
    "active": ACTIVE,
    "paused": ACTIVE & Q(session__paused=True),
    **{state: Q(state=state) for state in ("failed", "succeeded", "killed")},
}
DUE = {
    "any": ("Has a due time", Q(session__deadline__isnull=False)),
    "12h": ("Due within 12 hours", ACTIVE & Q(session__deadline__lte=Now() + timedelta(hours=12))),
    "past": ("Overdue", ACTIVE & Q(session__deadline__lte=Now())),
}
DONE = F("succeeded") + F("eaten")
SORTS: dict[str, Any] = {
    "name": Lower("session__name"),
    "state": F("state"),
    "done": DONE * 1.0 / NullIf(DONE + F("waiting") + F("depend") + F("running") + F("dead"), 0),
    "running": F("running"),
    "dead": F("dead"),
    "user": F("session__user__username"),
    "pool": F("session__pool__name"),
    "priority": F("session__priority"),
    "due": F("session__deadline"),
}
BULK_BUTTONS = {
    "pause": "Pause",
    "resume": "Resume",
    "retry": "Retry dead",
    "eat": "Eat dead",
    "priority": "Priority",
    "pool": "Pool",
    "kill": "Kill",
}
FORECAST_SORTS = ("queue", "finish")
# The sort key, the label, the classes, and whether a first click puts the largest first.
COLUMNS = (
    ("queue", "Queue", "number wide-only", False),
    ("name", "Job", "job", False),
    ("state", "State", "wide-only", False),
    ("done", "Frames done", "done", False),
    ("running", "Running", "number wide-only", True),
    ("dead", "Dead", "number wide-only", True),
    ("user", "User", "wide-only", False),
    ("pool", "Pool", "wide-only", False),
    ("priority", "Priority", "number wide-only", True),
    ("finish", "Finish", "wide-only", False),
    ("due", "Due", "wide-only", False),
)


class JobsPage(Page):
    folder = "dashboard/jobs"
    regions = ("chips", "table")
    shared_by_wranglers = True

    @property
    def audience(self) -> Hashable:
        return (super().audience, self.text("only") == "mine" and self.actor.name)

    @cached_property
    def found(self) -> QuerySet[Job]:
        """The jobs that match every filter but the state. Each word must match some field."""
        jobs = Job.objects.filter(
            **{field: self.text(name) for name, field in EXACT.items() if self.text(name)}
        )
        for word in self.text("q").split()[:10]:
            matches = Q(*((f"{field}__icontains", word) for field in SEARCHED), _connector=Q.OR)
            if word.isdecimal() and len(word) < 19:
                matches |= Q(pk=int(word))
            jobs = jobs.filter(matches)
        if self.text("only") == "mine":
            jobs = jobs.filter(session__user=self.actor.require_user())
        if self.text("only") == "pinned":
            jobs = jobs.filter(pinned=True)
        if due := self.choice("due", list(DUE)):
            jobs = jobs.filter(DUE[due][1])
        return jobs

    @property
    def state(self) -> str:
        return self.choice("state", list(STATES))

    @property
    def matching(self) -> QuerySet[Job]:
        return self.found.filter(STATES.get(self.state, Q()))

    @cached_property
    def snapshot(self) -> Snapshot:
        return take_snapshot(with_hosts=True)

    @cached_property
    def forecast(self) -> Shared:
        return last_forecast(wait=self.is_opening)

    def context(self) -> dict[str, Any]:
        names = {
            "user": User.objects.values_list("username", flat=True).order_by("username"),
            "pool": Pool.objects.values_list("name", flat=True).order_by("name"),
            "show": Job.objects.exclude(show="").values_list("show", flat=True).order_by("show"),
        }
        menus = []
        for name, values in names.items():
            chosen = self.text(name)
            options = sorted({*values.distinct()[:MOST_CHOICES], chosen} - {""})
            menus.append((name, f"Any {name}", chosen, [(value, value) for value in options]))
        if batch := self.text("batch"):  # There are too many to offer.
            menus.append(("batch", "Any batch", batch, [(batch, batch)]))
        dues = [(value, label) for value, (label, _) in DUE.items()]
        menus.append(("due", "Due or not", self.text("due"), dues))
        return {"menus": menus, "bulk_buttons": BULK_BUTTONS.items()}

    def chips(self) -> Region:
        counts = self.found.aggregate(
            total=Count("pk"), **{f"is_{name}": Count("pk", filter=q) for name, q in STATES.items()}
        )
        by_state = {name: counts[f"is_{name}"] for name in STATES}
        context = {"counts": by_state, "total": counts["total"], "chosen": self.state}
        return Region(context, on={"sessions": ANY})

    def table(self) -> Region:
        keys = [*SORTS, *FORECAST_SORTS]
        sort = self.choice("sort", [*keys, *(f"-{key}" for key in keys)])
        page = self._page(sort)
        active = any(job.state == Job.State.ACTIVE for job in page)
        readings = (self.snapshot, self.forecast) if active else (Snapshot(0), Shared())
        filters = ("q", "state", "only", "due", *EXACT)
        context = {
            "page": page,
            "rows": job_rows(list(page), *readings),
            "columns": [_heading(sort, *column) for column in COLUMNS],
            "filtered": any(self.text(name) for name in filters),
        }
        return Region(context, on=dict.fromkeys(("sessions", "hosts", "forecast", "clock"), ANY))

    def _page(self, sort: str) -> paginator.Page:
        jobs = self.matching.select_related("session__user", "session__pool")
        jobs = jobs.defer("env", "metadata").order_by("-pk")
        key, backwards = sort.removeprefix("-"), sort.startswith("-")
        if key in SORTS:
            column = SORTS[key].desc if backwards else SORTS[key].asc
            jobs = jobs.order_by(column(nulls_last=True), "-pk")
        if key not in FORECAST_SORTS:
            return self.paginate(jobs, PAGE_SIZE)

        ranked = queue_order(self.snapshot) if key == "queue" else self.forecast.by_finish
        places = {pk: -place if backwards else place for place, pk in enumerate(ranked)}
        # Sorted here: PostgreSQL would search the whole ranking for each job.
        ids = sorted(jobs.values_list("pk", flat=True), key=lambda pk: places.get(pk, inf))
        page = self.paginate(ids, PAGE_SIZE)
        shown = jobs.in_bulk(page.object_list)
        page.object_list = [shown[pk] for pk in page.object_list if pk in shown]
        return page


def _heading(sort: str, key: str, label: str, classes: str, largest_first: bool) -> dict[str, str]:
    """A click sorts, a second reverses, and a third goes back to the newest first."""
    first, second = (f"-{key}", key) if largest_first else (key, f"-{key}")
    return {
        "key": key,
        "label": label,
        "classes": classes,
        "direction": {key: "ascending", f"-{key}": "descending"}.get(sort, ""),
        "next": {first: second, second: ""}.get(sort, first),
    }
