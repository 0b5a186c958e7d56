"""The sweep's part in starting reservations: allotments, whole hosts, and why each waits."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from math import inf
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet, Sum

from reservations.allotments import allotment_of
from reservations.closing import preempt
from reservations.hosts import shape_of, why_unfit
from reservations.models import Reservation
from sessions.common.bus import notify
from sessions.common.values.units import format_duration, format_size
from sessions.hosts.status import Status, present_hosts, with_status
from sessions.models import Grant, Host
from sessions.planner.accounts import UsageTotals
from sessions.planner.views import Snapshot
from sessions.snapshot import take_snapshot
from sessions.why.demands import why_demand

UNASSIGNED = (Reservation.State.RECEIVED, Reservation.State.WAITING)
PREEMPTABLE = Q(session__no_preempt=False, session__pool__preemptable=True)


def admit(locked_ids: Sequence[int], now: datetime) -> None:
    """Show the planner the waiting reservations that fit their allotments, oldest first."""
    if not locked_ids:
        return
    queue = Reservation.objects.filter(state__in=UNASSIGNED).order_by("pk")
    locked, admission = set(locked_ids), Admission()
    deferrals = {}
    reservations = queue.select_related("demand", "session__pool", "session__user")
    # Those that an action holds keep their place, and so are counted first.
    for reservation in sorted(reservations, key=lambda each: each.pk in locked):
        if reservation.pk in locked:
            deferrals[reservation] = admission.decide(reservation)
        admission.count(reservation)
    snapshot = take_snapshot()
    for reservation, deferral in deferrals.items():
        host = admission.emptying.get(reservation.pk)
        reason = (
            deferral
            or (host and _empty_host(reservation, host, snapshot, now))
            or why_demand(snapshot, reservation.demand_id).summary
        )
        if (reservation.state, reservation.reason) != (Reservation.State.WAITING, reason):
            reservation.state, reservation.reason = Reservation.State.WAITING, reason
            reservation.save(update_fields=["state", "reason"])
            notify(sessions=[reservation.pk])


class Admission:
    """One sweep's pass over the reservations that wait, oldest first."""

    def __init__(self) -> None:
        self.emptying: dict[int, Host] = {}  # By reservation.
        self._allotments: dict[int, int | None] = {}
        self._left: dict[int, float] = {}

    def decide(self, reservation: Reservation) -> str:
        """Open or close its demand. Returns why it is deferred, if it is."""
        demand, left = reservation.demand, self._memory_left(reservation)
        named_host, memory = reservation.asked_host, demand.min_memory
        fits = memory <= left
        if demand.whole_host:
            hosts = self._suitable_hosts(reservation)
            if host := self._choose(reservation, [each for each in hosts if each.memory <= left]):
                self.emptying[reservation.pk] = host
                named_host = host.name
            elif left < inf:
                fits, memory = False, min((each.memory for each in hosts), default=memory)
        if (demand.waiting, demand.named_host) != (fits, named_host):
            demand.waiting, demand.named_host = int(fits), named_host
            demand.save(update_fields=["waiting", "named_host"])
        if fits:
            return ""
        if memory <= left:
            return "Waiting for a whole host of a suitable size."
        user = reservation.session.user
        allotment = self._allotments[user.pk] or 0
        return (
            f"Allotment exceeded: it needs {format_size(memory)}, and {user} has "
            f"{format_size(max(left, 0))} left of {format_size(allotment)}."
        )

    def count(self, reservation: Reservation) -> None:
        """Charge an open demand to its user's allotment: the planner may grant it at any moment."""
        demand, user_id = reservation.demand, reservation.session.user_id
        if demand.waiting and self._memory_left(reservation) < inf:
            named = (host for host in self._hosts if host.name == demand.named_host)
            host = next(named, None) if demand.whole_host else None
            self._left[user_id] -= host.memory if host else demand.min_memory

    def _memory_left(self, reservation: Reservation) -> float:
        if reservation.purpose != Reservation.Purpose.USER:
            return inf
        user_id = reservation.session.user_id
        if user_id not in self._left:
            allotment = self._allotments[user_id] = allotment_of(user_id)
            self._left[user_id] = inf if allotment is None else allotment - _held_by(user_id)
        return self._left[user_id]

    @cached_property
    def _hosts(self) -> list[Host]:
        return list(with_status(present_hosts()).order_by("pk"))

    @cached_property
    def _unpreemptable_hosts(self) -> set[int]:
        """The ids of the hosts that preemption cannot empty."""
        return set(_on_hosts().exclude(PREEMPTABLE).values_list("host", flat=True))

    def _suitable_hosts(self, reservation: Reservation) -> list[Host]:
        shape = shape_of(reservation.demand, reservation.asked_host)
        most = reservation.session.pool.max_millicores
        return [
            host
            for host in self._hosts
            if not why_unfit(shape, host) and (most is None or host.millicores <= most)
        ]

    def _choose(self, reservation: Reservation, hosts: list[Host]) -> Host | None:
        """An idle host, or else the one already emptying for it, or else the least busy."""
        taken = {host.pk for host in self.emptying.values()}

        def rank(host: Any) -> tuple[int, ...]:
            return (
                host.status != Status.UP,
                host.pk in taken,
                host.pk in self._unpreemptable_hosts,
                bool(host.used_millicores or host.used_memory),
                host.name != reservation.demand.named_host,
                host.used_millicores,
                host.millicores,
            )

        return min(hosts, key=rank, default=None)


def _held_by(user_id: int) -> int:
    own = Reservation.objects.filter(
        session__user=user_id,
        session__status="running",
        purpose=Reservation.Purpose.USER,
        grant__ended_at=None,
    )
    return own.aggregate(memory=Sum("grant__memory", default=0))["memory"]


def _on_hosts() -> QuerySet[Grant]:
    return Grant.objects.filter(ended_at=None, parent=None)


def _empty_host(reservation: Reservation, host: Host, snapshot: Snapshot, now: datetime) -> str:
    """Preempt the host's work, if it is time and that would free the host. Returns the reason."""
    view = next((each for each in snapshot.hosts if each.id == host.pk), None)
    if view is None or view.closed or not any(view.used):
        return ""
    if snapshot.pools[reservation.session.pool_id].over_budget:
        return ""
    if UsageTotals(snapshot).headroom(snapshot.demands[reservation.demand_id]) < host.millicores:
        return f"The pool {reservation.session.pool} is too near its maximum to take {host}."
    grants = _on_hosts().filter(host=host)
    if grants.exclude(PREEMPTABLE).exists():
        return f"Waiting for {host}, which holds work that may not be preempted."
    patience = settings.FARM_PREEMPT_MINIMUM_AFTER
    if (now - reservation.session.started_at).total_seconds() < patience:
        return f"Waiting for {host} to empty, for {format_duration(patience)} before preempting."
    preempt(grants, f"Preempted to empty {host} for reservation {reservation.pk}.")
    return f"Waiting for the work preempted on {host} to stop."
