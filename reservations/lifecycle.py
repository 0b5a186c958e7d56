"""Opening and closing reservations. Nothing here checks permission."""

from collections.abc import Sequence

from django.db.models.functions import Now
from django.utils import timezone

from reservations.allotments import allotment_of
from reservations.models import Reservation, Slice
from sessions import ledger
from sessions.access.models import User
from sessions.common.bus import notify
from sessions.models import Cause, Demand, Pool, Session


def open_reservation(
    *,
    user: User,
    pool: Pool,
    name: str,
    purpose: str,
    millicores: int,
    memory: int,
    gpus: int = 0,
    gpu_memory: int = 0,
    whole_host: bool = False,
    host: str = "",
    tags: Sequence[str] = (),
    shell: str = "",
    lent: bool = False,
    priority: int = 50,
    slice_memory: int | None = None,
    duration: float | None = None,
    serves_session: Session | None = None,
    serves_demand: Demand | None = None,
    thread_millicores: int | None = None,
    confined: bool | None = None,
) -> Reservation:
    """Ask the scheduler for the room, inside the caller's transaction. `host` is a name."""
    session = Session.objects.create(
        kind=Session.Kind.RESERVATION,
        name=name,
        user=user,
        pool=pool,
        priority=priority,
        no_preempt=True,
        confined=not user.is_admin if confined is None else confined,
    )
    # Only the scheduler counts against an allotment, so that two requests cannot both fit it.
    rationed = purpose == Reservation.Purpose.USER and allotment_of(user.pk) is not None
    demand = Demand.objects.create(
        session=session,
        kind="reservation",
        waiting=0 if rationed else 1,
        min_millicores=millicores,
        min_memory=max(memory, slice_memory or 0),
        min_gpus=gpus,
        min_gpu_memory=gpu_memory,
        whole_host=whole_host,
        named_host=host,
        tags=list(tags),
        shell=shell,
        lent=lent,
    )
    notify(cycle=True, sessions=[session.pk])
    return Reservation.objects.create(
        session=session,
        demand=demand,
        purpose=purpose,
        asked_host=host,
        slice_memory=slice_memory,
        duration=duration,
        serves_session=serves_session,
        serves_demand=serves_demand,
        thread_millicores=thread_millicores,
    )


def close_reservation(reservation: Reservation, reason: str, *, refused: bool = False) -> None:
    """Complete it, unless it is over already. The caller holds its session's lock.

    Its grant is left to the scheduler's sweep, since a cycle may be booking into it right now.
    """
    live = Reservation.objects.filter(pk=reservation.pk).exclude(state=Reservation.State.COMPLETED)
    closed = live.update(state=Reservation.State.COMPLETED, reason=reason, refused=refused)
    reservation.refresh_from_db()
    if not closed:
        return
    Demand.objects.filter(pk=reservation.demand_id).update(waiting=0)
    if reservation.grant_id is None:
        end_session(reservation)
    else:
        held = Slice.objects.filter(reservation=reservation).values_list("grant", flat=True)
        end_idle_grants(list(held), Cause.PREEMPTED, why_over(reservation))
    notify(cycle=True, sessions=[reservation.pk])


def why_over(reservation: Reservation) -> str:
    return f"Reservation {reservation.pk} is over. {reservation.reason}"


def end_session(reservation: Reservation) -> None:
    status = Session.Status.FAILED if reservation.refused else Session.Status.SUCCESSFUL
    Session.objects.filter(pk=reservation.pk).update(status=status, ended_at=Now())
    notify(sessions=[reservation.pk])


def end_idle_grants(ids: Sequence[int], cause: Cause, diagnostic: str) -> None:
    """End grants that hold no process, without waiting for a host to confirm."""
    result = {"cause": cause.value, "diagnostic": diagnostic}
    ledger.end_grants([ledger.GrantEnding(grant_id, timezone.now(), result) for grant_id in ids])
