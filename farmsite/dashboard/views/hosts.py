from functools import cached_property

from django.core.paginator import Paginator
from django.db.models import Case, Count, Q, QuerySet, Sum, Value, When

from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.views.buttons import button
from sessions.access.actors import Actor
from sessions.actions import hosts as actions
from sessions.models import Grant, Host

PAGE_SIZE = 100
STATES = ["up", "locked", "quarantined", "down"]
SHOWN_STATE = Case(
    When(state=Host.State.DOWN, then=Value("down")),
    When(~Q(quarantine_reason=""), then=Value("quarantined")),
    When(locked=True, then=Value("locked")),
    default=Value("up"),
)
# Booking changes a host's use, and is announced by session.
USE_CHANGES = {"hosts": ANY, "sessions": ANY}


class HostsPage(Page):
    folder = "dashboard/hosts"
    regions = ("totals", "chips", "table")
    shared_by_wranglers = True

    @cached_property
    def found(self) -> QuerySet[Host]:
        hosts = Host.objects.annotate(shown_state=SHOWN_STATE)
        for word in self.text("q").split()[:10]:
            hosts = hosts.filter(
                Q(name__icontains=word) | Q(rack__icontains=word) | Q(tags__icontains=word)
            )
        return hosts

    @property
    def state(self) -> str:
        return self.choice("state", STATES)

    def totals(self) -> Region:
        fields = ("millicores", "used_millicores", "memory", "used_memory", "gpus", "used_gpus")
        sums = Host.objects.filter(state=Host.State.UP).aggregate(*(Sum(field) for field in fields))
        whole_farm = Host(**{field: int(sums[f"{field}__sum"] or 0) for field in fields})
        return Region({"farm": whole_farm}, on=USE_CHANGES)

    def chips(self) -> Region:
        found = dict(self.found.values_list("shown_state").annotate(Count("pk")))
        counts = {state: found.get(state, 0) for state in STATES}
        context = {"counts": counts, "total": sum(counts.values()), "chosen": self.state}
        return Region(context, on={"hosts": ANY})

    def table(self) -> Region:
        hosts = self.found.filter(Q(shown_state=self.state)) if self.state else self.found
        hosts = hosts.select_related("presence").defer("presence__processes").order_by("name")
        page = Paginator(hosts, PAGE_SIZE).get_page(self.number("page"))
        work: dict[int, list[dict]] = {host.pk: [] for host in page}
        for row in (
            Grant.objects.filter(host__in=list(work), ended_at=None)
            .values("host_id", "session_id", "session__name", "session__kind")
            .annotate(grants=Count("pk"))
            .order_by("session_id")
        ):
            work[row["host_id"]].append(dict(row))
        context = {
            "page": page,
            "rows": [(host, work[host.pk]) for host in page],
            "filtered": self.state or self.text("q"),
        }
        return Region(context, on=USE_CHANGES)


@button
def lock(actor: Actor, reason: str, host_id: int) -> str:
    actions.lock_host(host_id, actor=actor, reason=reason)
    return "Locked. Its running frames will finish; it gets no more."


@button
def unlock(actor: Actor, reason: str, host_id: int) -> str:
    actions.unlock_host(host_id, actor=actor, reason=reason)
    return "Unlocked."
