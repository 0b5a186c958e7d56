"""What people do to reservations."""

from collections.abc import Mapping
from math import ceil
from typing import Any

from django.db import transaction
from rest_framework.exceptions import NotFound, ValidationError

from reservations.hosts import shape_of, why_none_could_hold
from reservations.lifecycle import close_reservation, open_reservation
from reservations.models import Reservation
from sessions.access.actors import Actor
from sessions.actions.pool_policy import admit
from sessions.actions.pools import DEFAULT_POOL, find_pool
from sessions.burst.models import hosts_on_offer
from sessions.common.values.units import format_size
from sessions.common.wording import cores
from sessions.hosts.status import present_hosts
from sessions.ledger import lock_sessions
from sessions.models import Pool
from sessions.planner.fit import mismatch

# What a frame books by default, so that each core can run one.
MEMORY_PER_CORE = 256 * 2**20


@transaction.atomic
def create_reservation(data: Mapping[str, Any], *, actor: Actor) -> Reservation:
    """`data` is what `ReservationRequestSerializer` validated."""
    user = actor.require_user()
    pool = find_pool(data.get("pool", DEFAULT_POOL))
    priority = admit(pool, actor)
    settings = {"name": f"{user.username}'s reservation", **data, **_size(data)}
    hosts = present_hosts()
    if name := settings.pop("host", None):
        hosts = hosts.filter(name__iexact=name)
        if not hosts:
            raise ValidationError({"host": f'There is no host "{name}".'})
        settings["host"] = hosts[0].name
    settings |= {"user": user, "pool": pool, "purpose": Reservation.Purpose.USER}
    reservation = open_reservation(priority=priority, **settings)
    shape = shape_of(reservation.demand, "")
    hopeless = why_none_could_hold(shape, list(hosts))
    if hopeless and (name or all(mismatch(shape, offer) for offer in hosts_on_offer())):
        raise ValidationError(hopeless, code="never_fits")
    if refusal := _refusal(pool, reservation):
        close_reservation(reservation, refusal, refused=True)
    actor.record("reserve", reservation, details=dict(data))
    return reservation


def _size(data: Mapping[str, Any]) -> dict[str, int]:
    if data.get("whole_host"):
        return {"millicores": data.get("millicores", 1), "memory": data.get("memory", 0)}
    if "millicores" not in data and "memory" not in data:
        raise ValidationError("Say what to reserve: cores, memory or whole_host.")
    millicores = data.get("millicores", 1000)
    memory = data.get("memory", ceil(millicores / 1000) * MEMORY_PER_CORE)
    if (data.get("slice_memory") or 0) > memory:
        raise ValidationError(
            {"slice_memory": f"A slice cannot exceed the {format_size(memory)} reserved."}
        )
    return {"millicores": millicores, "memory": memory}


def _refusal(pool: Pool, reservation: Reservation) -> str | None:
    if not pool.allows_reservations:
        return f"The pool {pool} allows no reservations."
    if pool.max_millicores is not None and reservation.size.millicores > pool.max_millicores:
        return f"The pool {pool} may use only {cores(pool.max_millicores)}."
    return None


@transaction.atomic
def cancel_reservation(reservation_id: int, *, actor: Actor, reason: str = "") -> Reservation:
    """Give the room back, stopping whatever runs in it. Cancelling twice is harmless."""
    reservation = lock_reservation(reservation_id)
    if reservation.purpose == Reservation.Purpose.DRIVERS:
        actor.require_wrangler()
    actor.require_owner(reservation.session.user_id)
    if reservation.state != Reservation.State.COMPLETED:
        by = actor.name if actor.user else "the farm"
        close_reservation(reservation, f"Cancelled by {by}" + (f": {reason}" if reason else "."))
        actor.record("cancel", reservation, reason=reason)
    return reservation


def lock_reservation(reservation_id: int) -> Reservation:
    lock_sessions([reservation_id])
    found = Reservation.objects.select_related("session", "demand").filter(pk=reservation_id)
    if reservation := found.first():
        return reservation
    raise NotFound(f"There is no reservation {reservation_id}.")
