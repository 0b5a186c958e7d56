import json
from collections import defaultdict
from functools import cached_property
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum, Window
from django.db.models.functions import Now, RowNumber

from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.work import ListedGrant, recent_failures, with_frames
from sessions.hosts.status import Status, present_hosts, silent, with_status
from sessions.models import Grant, Host

PAGE_SIZE = 100
FRAMES_SHOWN = 4
STATES = [status for status in Status.values if status != Status.LEFT]
# Booking changes a host's use, and is announced by session.
USE_CHANGES = {"hosts": ANY, "sessions": ANY, "clock": ANY}


class HostsPage(Page):
    folder = "dashboard/hosts"
    regions = ("totals", "chips", "kinds", "map", "table")
    shared_by_wranglers = True

    @cached_property
    def found(self) -> QuerySet[Any]:
        """The hosts that match every filter but the state, which the chips count."""
        hosts = with_status(present_hosts())
        for word in self.text("q").split()[:10]:
            hosts = hosts.filter(
                Q(name__icontains=word)
                | Q(rack__icontains=word)
                | Q(tags__icontains=word)
                | Q(found_tags__icontains=word)
                | Q(owner__username__icontains=word)
            )
        if rack := self.text("rack"):
            hosts = hosts.filter(rack=rack)
        if self.only == "workstations":
            return hosts.filter(Q(owner__isnull=False) | Q(presence__in_use__gt=""))
        if self.only == "silent":
            return hosts.filter(silent(Now()))
        if self.only == "failing":
            return hosts.filter(pk__in=self.failures.values("host"))
        return hosts

    @cached_property
    def failures(self) -> QuerySet[Grant]:
        return recent_failures().filter(denied=False)

    @property
    def matching(self) -> QuerySet[Any]:
        return self.found.filter(status=self.state) if self.state else self.found

    @property
    def state(self) -> str:
        return self.choice("state", STATES)

    @property
    def only(self) -> str:
        return self.choice("only", ["workstations", "failing", "silent"])

    def totals(self) -> Region:
        fields = ("millicores", "used_millicores", "memory", "used_memory", "gpus", "used_gpus")
        sums = Host.objects.filter(state=Host.State.UP).aggregate(*(Sum(field) for field in fields))
        whole_farm = Host(**{field: int(sums[f"{field}__sum"] or 0) for field in fields})
        return Region({"farm": whole_farm}, on=USE_CHANGES)

    def chips(self) -> Region:
        found = dict(self.found.values_list("status").annotate(Count("pk")))
        counts = {state: found.get(state, 0) for state in STATES}
        context = {"counts": counts, "total": sum(counts.values()), "chosen": self.state}
        return Region(context, on={"hosts": ANY, "clock": ANY})

    def kinds(self) -> Region:
        return Region({"only": self.only, "rack": self.text("rack")})

    def map(self) -> Region:
        """Only data, which hosts/map.js draws: morphing 5,000 cells would be slow."""
        racks = defaultdict(list)
        columns = "rack", "pk", "name", "status", "used_millicores", "millicores"
        for rack, *cell in self.matching.order_by("rack", "name").values_list(*columns):
            racks[rack].append(cell)
        return Region(
            {"racks": json.dumps([*racks.items()], separators=(",", ":"))}, on=USE_CHANGES
        )

    def table(self) -> Region:
        hosts = self.matching.select_related("presence", "owner").defer("presence__processes")
        page = self.paginate(hosts.order_by("name"), PAGE_SIZE)
        ids = [host.pk for host in page]
        live = Grant.objects.filter(host__in=ids, ended_at=None, queued=False)
        sessions = defaultdict(list)
        for row in (
            live.values("host_id", "session_id", "session__name", "session__kind")
            .annotate(grants=Count("pk"))
            .order_by("session_id")
        ):
            sessions[row["host_id"]].append(row)
        frames = _youngest(live) if self.only == "workstations" else {}
        failed = dict(self.failures.filter(host__in=ids).values_list("host").annotate(Count("pk")))
        rows = [
            {
                "host": host,
                "sessions": sessions[host.pk],
                "frames": frames.get(host.pk),
                "more": sum(each["grants"] for each in sessions[host.pk]) - FRAMES_SHOWN,
                "failed": failed.get(host.pk),
                "mine": self.actor.may_change(host.owner_id),
            }
            for host in page
        ]
        filtered = self.state or self.only or self.text("q") or self.text("rack")
        context = {"page": page, "rows": rows, "filtered": filtered, "only": self.only}
        return Region(context, on=USE_CHANGES)


def _youngest(live: QuerySet[Grant]) -> dict[int, list[ListedGrant]]:
    place = Window(RowNumber(), partition_by="host", order_by="-pk")
    grants = live.annotate(place=place).filter(place__lte=FRAMES_SHOWN).select_related("session")
    by_host = defaultdict(list)
    for work in with_frames(grants.order_by("pk")):
        by_host[work.grant.host_id].append(work)
    return by_host
