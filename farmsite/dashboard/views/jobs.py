from functools import cached_property

from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet

from farmsite.dashboard.live.pages import ANY, Page, Region
from layers.models import Job

PAGE_SIZE = 50
SEARCHED = ("session__name", "session__user__username", "session__pool__name", "show", "shot")


class JobsPage(Page):
    folder = "dashboard/jobs"
    regions = ("chips", "table")
    shared_by_wranglers = True

    @cached_property
    def found(self) -> QuerySet[Job]:
        """Every word must match somewhere."""
        jobs = Job.objects.all()
        for word in self.text("q").split()[:10]:
            matches = Q(*((f"{field}__icontains", word) for field in SEARCHED), _connector=Q.OR)
            if word.isdecimal() and len(word) < 19:
                matches |= Q(pk=int(word))
            jobs = jobs.filter(matches)
        return jobs

    @property
    def state(self) -> str:
        return self.choice("state", Job.State.values)

    def chips(self) -> Region:
        found = dict(self.found.values_list("state").annotate(Count("pk")))
        counts = {state: found.get(state, 0) for state in Job.State.values}
        context = {"counts": counts, "total": sum(counts.values()), "chosen": self.state}
        return Region(context, on={"sessions": ANY})

    def table(self) -> Region:
        jobs = self.found.filter(state=self.state) if self.state else self.found
        jobs = jobs.select_related("session__user", "session__pool").defer("env", "metadata")
        page = Paginator(jobs.order_by("-pk"), PAGE_SIZE).get_page(self.number("page"))
        context = {"page": page, "filtered": self.state or self.text("q")}
        return Region(context, on={"sessions": ANY})
