"""Sends a session's work into a reservation."""

from rest_framework.exceptions import ValidationError

from sessions.models import Session


def find_reservation(reservation_id: int, owner_id: int) -> Session:
    """The value for `Session.inside`."""
    found = Session.objects.filter(pk=reservation_id, kind=Session.Kind.RESERVATION).first()
    if found is None:
        problem = "does not exist"
    elif found.user_id != owner_id:
        problem = f"belongs to {found.user}"
    elif found.status != Session.Status.RUNNING:
        problem = "is over"
    else:
        return found
    raise ValidationError({"reservation": f"Reservation {reservation_id} {problem}."})
