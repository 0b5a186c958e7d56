"""Makes the changes that were tried, through the actions that every other edit uses."""

from collections.abc import Sequence

from django.db import transaction
from rest_framework.exceptions import APIException, ErrorDetail, ValidationError

from farmsite.wrangling.forecast.changes import Asked
from layers.forecast.changes import JobChange, LimitChange, PoolChange
from sessions.access.actors import Actor
from sessions.actions.locking import lock_sessions
from sessions.common.errors import refusal_text


@transaction.atomic
def apply_changes(asked: Sequence[Asked], *, actor: Actor, reason: str = "") -> list[str]:
    """All or none. Returns a sentence for each."""
    if not asked:
        raise ValidationError({"changes": "There is no change to apply."})
    if not all(each.can_apply for each in asked):
        problem = (
            "Added hosts can only be tried: a host joins when its agent starts. "
            "Leave them out to apply the rest. Nothing was changed."
        )
        raise ValidationError({"changes": problem}, "cannot_apply")
    lock_sessions(each.change.job_id for each in asked if isinstance(each.change, JobChange))
    for each in sorted(asked, key=_locking_order):
        assert each.make
        try:
            each.make(actor=actor, reason=reason)
        except APIException as refusal:
            text = f"{each.sentence}. {refusal_text(refusal)} Nothing was changed."
            code = getattr(refusal.detail, "code", None) or refusal.default_code
            if isinstance(refusal, ValidationError):
                raise ValidationError({"changes": text}, code) from None
            refusal.detail = ErrorDetail(text, code)
            raise
    return [each.sentence for each in asked]


def _locking_order(asked: Asked) -> tuple[int, int]:
    """The same for every list, so that two never wait for each other."""
    match asked.change:
        case PoolChange(pool_id=key):
            return 1, key
        case LimitChange(limit_id=key):
            return 2, key
    return 0, 0
