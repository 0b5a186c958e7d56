"""The timeline of jobs against their deadlines, and trying changes on it."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import orjson
from django.db.models import Count, Q, QuerySet
from django.http import QueryDict
from django.urls import path
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from farmsite.dashboard.buttons import form_button
from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.timeline import OUTLOOKS, TimelineRow, Window, worded_effects
from farmsite.dashboard.trials import Trial, trial_of
from farmsite.wrangling.forecast.applying import apply_changes
from farmsite.wrangling.forecast.changes import Asked, parse_changes
from farmsite.wrangling.forecast.effects import by_effect
from layers.forecast.changes import JobChange
from layers.forecast.results import JobForecast
from layers.forecaster.shared import Shared, last_forecast
from layers.models import Job
from sessions.access.actors import Actor
from sessions.common.errors import refusal_text
from sessions.common.values.fields import MomentField
from sessions.common.wording import count_of
from sessions.hosts.status import present_hosts
from sessions.models import Limit, Pool

PAGE_SIZE = 50
MOST_CHOICES = 2000
MOST_CHANGES = 20  # The page's address holds them.
SPANS = {"1h": 1, "4h": 4, "12h": 12, "24h": 24, "3d": 72, "7d": 168}  # In hours.
EXACT = {"show": "show", "pool": "session__pool__name", "user": "session__user__username"}
NEWS = dict.fromkeys(("forecast", "sessions", "hosts", "limits", "pools", "clock"), ANY)


def active_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.ACTIVE)


def read_changes(text: str) -> list[Any]:
    try:
        changes = orjson.loads(text or "[]")
    except ValueError:
        changes = None
    if not isinstance(changes, list):
        raise ValidationError("The changes in this address are not a JSON list. Is it cut short?")
    if len(changes) > MOST_CHANGES:
        raise ValidationError(f"This page tries {MOST_CHANGES} changes at most.")
    return changes


def write_changes(changes: list[Any]) -> str:
    return orjson.dumps(changes).decode() if changes else ""


class ForecastPage(Page):
    folder = "dashboard/forecast"
    regions = ("summary", "trial", "timeline")
    shared_by_wranglers = True

    @cached_property
    def shared(self) -> Shared:
        return last_forecast()

    @cached_property
    def asked(self) -> tuple[list[Any], list[Asked], str]:
        """The changes as the address has them, as they were understood, and else why not."""
        written: list[Any] = []
        try:
            written = read_changes(self.text("changes"))
            return written, parse_changes(written), ""
        except ValidationError as refusal:
            return written, [], refusal_text(refusal)

    @cached_property
    def tried(self) -> Trial:
        if changes := [each.change for each in self.asked[1]]:
            return trial_of(self.text("changes"), changes, self.shared.at)
        return Trial()

    @cached_property
    def at(self) -> datetime:
        if self.tried.comparison:
            return self.tried.comparison.at
        return datetime.fromtimestamp(self.shared.at, UTC) if self.shared.at else timezone.now()

    @cached_property
    def by(self) -> datetime | None:
        try:
            moment = MomentField().run_validation(self.text("by"))
        except ValidationError:
            return None
        return moment if moment > self.at else None

    @cached_property
    def rows(self) -> list[TimelineRow]:
        """The jobs that match every filter but the outlook."""
        jobs = active_jobs().filter(
            **{field: self.text(name) for name, field in EXACT.items() if self.text(name)}
        )
        for word in self.text("q").split()[:10]:
            matches = Q(session__name__icontains=word) | Q(shot__icontains=word)
            if word.isdecimal() and len(word) < 19:
                matches |= Q(pk=int(word))
            jobs = jobs.filter(matches)
        comparison = self.tried.comparison
        outcomes = {job.id: job for job in comparison.jobs} if comparison else {}
        effects = by_effect(comparison) if comparison else {}
        moved = {job.id: effect for effect, group in effects.items() for job in group}
        own = [each.change for each in self.asked[1] if isinstance(each.change, JobChange)]
        leading = {key for key, effect in moved.items() if effect not in ("sooner", "later")}
        leading |= {change.job_id for change in own}
        absent = JobForecast(why_not=self.shared.why_absent)
        priorities = {
            change.job_id: f" \N{RIGHTWARDS ARROW} {change.settings['priority']}"
            for change in own
            if "priority" in change.settings
        }
        rows = []
        columns = (
            "pk",
            "session__name",
            "session__deadline",
            "session__priority",
            "dead",
            *EXACT.values(),
        )
        for key, name, deadline, priority, dead, *labels in jobs.values_list(*columns):
            labels.append(f"priority {priority}{priorities.get(key, '')}")
            about = " · ".join(filter(None, [str(key), *labels]))
            if job := outcomes.get(key):
                before = job.before if key in moved else None
                row = TimelineRow(key, name, about, job.deadline, self.at, job.after, before)
                row.leads = key in leading
            else:
                forecast = self.shared.jobs.get(key, absent)
                row = TimelineRow(key, name, about, deadline, self.at, forecast)
            row.dead = dead
            rows.append(row)
        return sorted(rows, key=lambda row: row.order)

    def context(self) -> dict[str, Any]:
        menus = []
        for name, field in EXACT.items():
            values = active_jobs().values_list(field, flat=True).distinct()[:MOST_CHOICES]
            options = [(one, one) for one in sorted({*values, self.text(name)} - {""})]
            menus.append((name, f"Any {name}", self.text(name), options))
        spans = [(span, f"Next {span}") for span in SPANS]
        sizes = present_hosts().values_list("millicores", "memory").annotate(hosts=Count("pk"))
        millicores, memory, _ = sizes.order_by("-hosts", "-millicores").first() or (16000, 2**36, 0)
        jobs = active_jobs().order_by("-pk").values_list("pk", "session__name")[:MOST_CHOICES]
        return {
            "menus": [*menus, ("span", "Fit the jobs", self.text("span"), spans)],
            "jobs": sorted(jobs, key=lambda job: job[1].casefold()),
            "pools": Pool.objects.order_by("name").values_list("name", flat=True)[:MOST_CHOICES],
            "limits": Limit.objects.order_by("name").values_list("name", "maximum")[:MOST_CHOICES],
            "usual_host": {"cores": f"{millicores / 1000:g}", "memory": f"{memory / 2**30:.4g}G"},
        }

    def summary(self) -> Region:
        rows, counts = self.rows, Counter(row.outlook for row in self.rows)
        finishes = [row.now.finish for row in rows if row.now.finish]
        context = {
            "at": self.at if self.shared.at else None,
            "total": len(rows),
            "counts": {outlook: counts[outlook] for outlook in OUTLOOKS},
            "chosen": self.choice("outlook", list(OUTLOOKS)),
            "is_tried": bool(self.tried.comparison),
            "unknown_due": any(row.deadline and row.outlook == "unknown" for row in rows),
            "untold": len(rows) - len(finishes),
            "last": max(finishes, default=None),
            "by": self.by,
            "done_by": sum(finish <= self.by for finish in finishes) if self.by else 0,
        }
        return Region(context, on=NEWS)

    def trial(self) -> Region:
        written, asked, refusal = self.asked
        sentences = [each.sentence for each in asked] or [json.dumps(one) for one in written]
        comparison = self.tried.comparison
        context = {
            "refusal": refusal or self.tried.failure,
            "changes": [
                {"sentence": text, "others": write_changes(written[:n] + written[n + 1 :])}
                for n, text in enumerate(sentences)
            ],
            "effects": worded_effects(comparison) if comparison else None,
        }
        return Region(context | (self._offer() if comparison else {}), on=NEWS)

    def _offer(self) -> dict[str, Any]:
        """The button carries the changes that it is shown beside."""
        written, asked, _ = self.asked
        real = [each for each in asked if each.can_apply]
        hosts = [one for one, each in zip(written, asked, strict=True) if not each.can_apply]
        note = "Added hosts can only be tried: a host joins when its agent starts." if hosts else ""
        if not self._may_apply(real):
            return {"note": "Only a wrangler can apply changes to pools, limits or others' jobs."}
        question = f"Apply {count_of(len(real), 'change')}? "
        question += " ".join(f"{each.sentence}." for each in real)
        if hosts:
            question += " The forecast shown also needs the hosts, which are not added."
        changes = write_changes([one for one in written if one not in hosts])
        button = {
            "count": len(real),
            "question": question,
            "values": json.dumps({"changes": changes}),
            "left": write_changes(hosts),
        }
        return {"note": note, "to_apply": button if real else None}

    def _may_apply(self, asked: list[Asked]) -> bool:
        """Only whether to show the button: each change's action decides."""
        if self.actor.is_wrangler:
            return True
        ids = {each.change.job_id if isinstance(each.change, JobChange) else 0 for each in asked}
        return len(ids) == active_jobs().filter(pk__in=ids, session__user=self.actor.user).count()

    def timeline(self) -> Region:
        outlook = self.choice("outlook", list(OUTLOOKS))
        page = self.paginate([row for row in self.rows if outlook in ("", row.outlook)], PAGE_SIZE)
        if span := self.choice("span", list(SPANS)):
            window = Window(self.at, self.at + timedelta(hours=SPANS[span]), self.by)
        else:
            window = Window.fitting(self.at, page, self.by)
        context = {
            "page": page,
            "window": window,
            "bars": [(row, window.bar(row)) for row in page],
            "is_tried": bool(self.tried.comparison),
            "filtered": any(self.text(name) for name in ("q", "outlook", *EXACT)),
        }
        return Region(context, on=NEWS)


@form_button
def apply(actor: Actor, reason: str, form: QueryDict) -> str:
    asked = parse_changes(read_changes(form.get("changes", "")))
    return f"Applied. {'. '.join(apply_changes(asked, actor=actor, reason=reason))}."


urlpatterns = [
    path("forecast/", ForecastPage.as_view(), name="forecast"),
    path("forecast/apply/", apply, name="apply-changes"),
]
