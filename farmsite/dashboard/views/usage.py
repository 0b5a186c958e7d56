"""The accounts as a page: a chart by day, a table by one group, and links that narrow both."""

from datetime import date
from functools import cached_property
from typing import Any

from django.http import QueryDict
from django.urls import path
from rest_framework.exceptions import ValidationError

from farmsite.dashboard.daily_chart import MOST_SERIES, daily_chart
from farmsite.dashboard.live.pages import ANY, Page, Region
from sessions.common.errors import refusal_text
from sessions.common.values.fields import validated
from sessions.usage.days import DAY, today
from sessions.usage.questions import QuestionSerializer, question_of
from sessions.usage.totals import AMOUNTS, GROUPS, Question, Usage

LABELS = ("show", "shot", "user", "pool", "host")  # In the order of drilling down.
USUAL_DAYS = 30
ROWS_SHOWN = 100


class UsagePage(Page):
    folder = "dashboard/usage"
    regions = ("report",)
    shared_by_wranglers = True

    @cached_property
    def group(self) -> str:
        return self.choice("group_by", list(GROUPS)) or LABELS[0]

    @cached_property
    def asked(self) -> QueryDict:
        """The same question, as `usage/` takes it."""
        asked = QueryDict(mutable=True)
        asked["group_by"] = self.group
        asked["since"] = self.text("since") or str(today() - (USUAL_DAYS - 1) * DAY)
        asked["until"] = self.text("until")
        for name in GROUPS.keys() & self.query.keys():
            asked.setlist(name, self.query.getlist(name))
        return asked

    def report(self) -> Region:
        context: dict[str, Any] = {
            "group": self.group,
            "groups": [(name, self._link(group_by=name)) for name in GROUPS],
            "periods": self._periods(),
            "filters": [
                (name, self.query.getlist(name), self._link(**{name: None}))
                for name in GROUPS
                if name in self.query
            ],
        }
        try:
            context |= self._figures(question_of(validated(QuestionSerializer, self.asked)))
        except ValidationError as error:
            context["problem"] = refusal_text(error)
        return Region(context, on={"usage": ANY})

    def _figures(self, question: Question) -> dict[str, Any]:
        usage = Usage(question)
        rows = usage.largest(ROWS_SHOWN + 1)
        days = list(usage.regrouped(["day"]).rows())
        total = {name: sum(day[name] for day in days) for name in AMOUNTS}
        named, parts = [], []
        if self.group != "day":
            named = [row[self.group] for row in rows[:MOST_SERIES] if row["core_hours"]]
            parts = list(usage.regrouped(["day", self.group], **{self.group: named}).rows())
        stacks = {(part["day"], part[self.group]): part["core_hours"] for part in parts}
        return {
            "total": total,
            "chart": daily_chart(*usage.days, days, named, stacks, self._day_link),
            "rows": [
                row | {"name": row[self.group], "link": self._drill_link(row[self.group])}
                for row in rows[:ROWS_SHOWN]
            ],
            "more": len(rows) > ROWS_SHOWN,
            "csv": self.asked.urlencode(),
        }

    def _periods(self) -> list[tuple[str, str, bool]]:
        now = today()
        month_ago = now.replace(day=1) - DAY
        periods = {
            "Today": (now, ""),
            "7 days": (now - 6 * DAY, ""),
            f"{USUAL_DAYS} days": ("", ""),
            "This month": (now.replace(day=1), ""),
            "Last month": (month_ago.replace(day=1), month_ago),
            "12 months": (now - 364 * DAY, ""),
        }
        shown = self.text("since"), self.text("until")
        return [
            (label, self._link(since=since or None, until=until or None), shown == span)
            for label, (since, until) in periods.items()
            for span in [(str(since), str(until))]
        ]

    def _drill_link(self, name: str | date) -> str:
        """Only that row's use, by the next label that is not chosen yet."""
        if isinstance(name, date):
            return self._link(since=name, until=name, group_by=None)
        place = LABELS.index(self.group)
        rest = (each for each in LABELS[place + 1 :] + LABELS[:place] if each not in self.query)
        return self._link(**{self.group: name}, group_by=next(rest, "day"))

    def _day_link(self, day: date) -> str:
        return self._link(since=day, until=day)

    def _link(self, **changes: object) -> str:
        """None drops a parameter. An empty one stays, since it means no show or no shot."""
        query = self.query.copy()
        for name, value in changes.items():
            query.setlist(name, [] if value is None else [str(value)])
        return f"?{query.urlencode()}"


urlpatterns = [path("usage/", UsagePage.as_view(), name="usage")]
