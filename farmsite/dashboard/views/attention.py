from datetime import timedelta
from functools import cached_property, partial

from django.db.models import Count, Sum
from django.http import QueryDict
from django.urls import path
from django.utils import timezone
from rest_framework.fields import FloatField

from farmsite.dashboard.buttons import form_button, read_ids
from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.usage_chart import usage_chart
from farmsite.wrangling.attention.concerns import SEVERITIES, Concern, FarmReadings
from farmsite.wrangling.attention.fixes import FixScope, apply_fix
from farmsite.wrangling.attention.ranking import ranked_concerns
from layers.forecaster.shared import last_forecast
from layers.models import Job, Note
from sessions.access.actors import Actor
from sessions.hosts.status import hosts_out, present_hosts, with_status
from sessions.models import Host

ENTRIES_SHOWN = 30
SIDE_ROWS = 8
NOTES_SHOWN_FOR = timedelta(days=3)


class AttentionPage(Page):
    folder = "dashboard/attention"
    regions = ("age", "entries", "usage", "pinned", "notes", "out")
    shared_by_wranglers = True

    @cached_property
    def readings(self) -> FarmReadings:
        return FarmReadings(read_forecast=partial(last_forecast, wait=self.is_opening))

    def age(self) -> Region:
        return Region({"now": timezone.now()}, on={"clock": ANY})

    def entries(self) -> Region:
        concerns = ranked_concerns(self.readings)
        groups: dict[str, list[Concern]] = {name: [] for name in (*SEVERITIES, "acknowledged")}
        for concern in concerns:
            name = "acknowledged" if concern.acknowledgement else concern.severity_name
            groups[name].append(concern)
        chosen = self.choice("show", [*groups])
        unseen = [concern for concern in concerns if not concern.acknowledgement]
        page = self.paginate(groups.get(chosen, unseen), ENTRIES_SHOWN)
        context = {
            "page": page,
            "chosen": chosen,
            "total": len(unseen),
            "counts": {name: len(group) for name, group in groups.items()},
            "has_jobs": bool(concerns) or Job.objects.exists(),
        }
        topics = ("sessions", "hosts", "events", "attention", "forecast", "clock")
        return Region(context, on=dict.fromkeys(topics, ANY))

    def usage(self) -> Region:
        now = Host.objects.filter(state=Host.State.UP).aggregate(
            used=Sum("used_millicores", default=0), total=Sum("millicores", default=0)
        )
        return Region({"chart": usage_chart(), **now}, on={"usage": ANY, "clock": ANY})

    def pinned(self) -> Region:
        pinned = Job.objects.filter(pinned=True).select_related("session")
        jobs = [*pinned.order_by("-session__ended_at", "session__deadline", "pk")[: 2 * SIDE_ROWS]]
        active = [job for job in jobs if job.state == Job.State.ACTIVE]
        estimates = {job.pk: self.readings.forecast.of(job) for job in active}
        rows = [(job, estimates.get(job.pk)) for job in jobs]
        return Region({"rows": rows}, on={"sessions": ANY, "forecast": ANY, "clock": ANY})

    def notes(self) -> Region:
        notes = Note.objects.filter(at__gt=timezone.now() - NOTES_SHOWN_FOR).order_by("-at")
        rows = notes.select_related("user", "job__session")[:SIDE_ROWS]
        return Region({"notes": rows}, on={"sessions": ANY})

    def out(self) -> Region:
        statuses = with_status(present_hosts()).values_list("status")
        counts = dict(statuses.annotate(Count("pk")).order_by("status"))
        total = sum(counts.values())
        counts.pop("up", None)
        context = {"hosts": hosts_out()[:SIDE_ROWS], "counts": counts, "total": total}
        return Region(context | {"out": sum(counts.values())}, on={"hosts": ANY, "clock": ANY})


@form_button
def fix(actor: Actor, reason: str, form: QueryDict, key: str, name: str) -> str:
    seen = FixScope(
        read_ids(form.get("targets", "")) if "targets" in form else None,
        FloatField().run_validation(form["amount"]) if "amount" in form else None,
    )
    return apply_fix(key, name, seen, actor=actor, reason=reason)


urlpatterns = [
    path("", AttentionPage.as_view(), name="home"),
    path("attention/<slug:key>/<slug:name>/", fix, name="fix"),
]
