"""RM state, and the pages of the pools and reservations that it lists."""

from functools import cached_property
from typing import Any

from django.contrib.auth.decorators import login_required
from django.db.models import IntegerField, Q, Sum
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from farmsite.dashboard.buttons import button, edited
from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.work import with_frames
from reservations.actions import cancel_reservation
from reservations.models import Reservation
from sessions.access.actors import Actor
from sessions.actions.pool_policy import member_warnings
from sessions.actions.pools import update_pool
from sessions.api.pools import PoolSettingsSerializer
from sessions.common.values.fields import validated
from sessions.models import Grant, Pool, Session
from sessions.usage.budgets import budgets

PAGE_SIZE = 100
SHARE = ("weight", "min_cores", "max_cores")
POLICY = ("members", "max_priority", "budget", "budget_period")
CHANGES = {"sessions": ANY, "pools": ANY, "clock": ANY}
# A demand counts chunks, and a job counts frames.
WAITING = Coalesce("job__waiting", Sum("demands__waiting"), output_field=IntegerField())


class RMPage(Page):
    """An empty page: rm/main.js fills it from /ws/rm-state/."""

    folder = "dashboard/rm"
    regions = ()


class PoolPage(Page):
    folder = "dashboard/pool"
    regions = ("body",)
    shared_by_wranglers = True

    @cached_property
    def pool(self) -> Pool:
        return get_object_or_404(Pool, pk=self.arguments["pool_id"])

    def context(self) -> dict[str, Any]:
        return {"pool": self.pool}

    def body(self) -> Region:
        own_grants = Sum("demands__granted", filter=~Q(demands__kind="slice"))
        members = (
            self.pool.sessions.filter(status=Session.Status.RUNNING)
            .filter(Q(demands__waiting__gt=0) | Q(demands__granted__gt=0))
            .values("pk", "name", "kind", "priority", "paused", "user__username")
            .annotate(
                waiting=WAITING,
                granted=Coalesce("job__running", own_grants, 0, output_field=IntegerField()),
            )
        )
        chosen = self.choice("show", ["waiters", "holders"])
        if chosen:
            members = members.filter(Q(waiting__gt=0) if chosen == "waiters" else Q(granted__gt=0))
        page = self.paginate(members.order_by("-priority", "pk"), PAGE_SIZE)
        # What lies inside a reservation is counted in the reservation, as REST's `used_cores` is.
        live = Grant.objects.filter(session__pool=self.pool, ended_at=None)
        uses = live.values("session").annotate(
            own=Sum("millicores", filter=Q(parent=None), default=0),
            inside=Sum("millicores", filter=~Q(parent=None), default=0),
        )
        by_session = {use["session"]: use for use in uses}
        context = {
            "pool": self.pool,
            "page": page,
            "rows": [(row, by_session.get(row["pk"])) for row in page],
            "used": sum(use["own"] for use in uses),
            "chosen": chosen,
            "budget": budgets([self.pool]).get(self.pool.pk),
            "warnings": member_warnings(self.pool),
        }
        return Region(context, on=CHANGES)


class ReservationPage(Page):
    folder = "dashboard/reservation"
    regions = ("body",)
    shared_by_wranglers = True

    @cached_property
    def reservation(self) -> Reservation:
        found = Reservation.objects.select_related(
            "session__user", "session__pool", "demand", "grant__host"
        )
        return get_object_or_404(found, pk=self.arguments["reservation_id"])

    def context(self) -> dict[str, Any]:
        return {"reservation": self.reservation}

    def body(self) -> Region:
        reservation, room = self.reservation, self.reservation.grant
        inside = Grant.objects.none()
        if room:
            inside = room.children.filter(host=room.host_id, ended_at=None)
        inside = inside.select_related("session").order_by("pk")
        page = self.paginate(inside, PAGE_SIZE)
        holders = dict(
            reservation.held_slices.filter(grant__in=list(page)).values_list("grant", "holder")
        )
        waiters = (
            reservation.session.tenants.filter(
                status=Session.Status.RUNNING, demands__waiting__gt=0
            )
            .values("pk", "name", "kind")
            .annotate(waiting=WAITING)
            .order_by("pk")
        )
        for_drivers = reservation.purpose == Reservation.Purpose.DRIVERS
        context = {
            "reservation": reservation,
            "page": page,
            "rows": [(work, holders.get(work.grant.pk)) for work in with_frames(page)],
            "waiters": waiters[:PAGE_SIZE],
            "mine": self.actor.may_change(None if for_drivers else reservation.session.user_id),
        }
        return Region(context, on=CHANGES)


def edit_pool(request: HttpRequest, pool_id: int) -> HttpResponse:
    if request.method == "GET":
        return _pool_form(request, pool_id)

    def save(actor: Actor, reason: str) -> str:
        actor.require_wrangler()
        fields = edited(request.POST, *SHARE, *POLICY)
        if fields.get("max_priority") == "":
            fields["max_priority"] = None
        changes = validated(PoolSettingsSerializer, fields, partial=True)
        return f"Saved {update_pool(pool_id, changes, actor=actor, reason=reason)}."

    return button(save)(request)


@login_required
def _pool_form(request: HttpRequest, pool_id: int) -> HttpResponse:
    pool = get_object_or_404(Pool, pk=pool_id)
    context = {
        "pool": pool,
        "now": PoolSettingsSerializer(pool).data,
        "periods": Pool.Period.values,
    }
    return render(request, "dashboard/pool/form.html", context)


@button
def cancel(actor: Actor, reason: str, reservation_id: int) -> str:
    cancel_reservation(reservation_id, actor=actor, reason=reason)
    return "Cancelled. Whatever ran in it is being stopped."


urlpatterns = [
    path("rm/", RMPage.as_view(), name="rm"),
    path("rm/pools/<int:pool_id>/", PoolPage.as_view(), name="pool"),
    path("rm/pools/<int:pool_id>/edit/", edit_pool, name="edit-pool"),
    path("rm/reservations/<int:reservation_id>/", ReservationPage.as_view(), name="reservation"),
    path("rm/reservations/<int:reservation_id>/cancel/", cancel, name="cancel-reservation"),
]
