"""Makes a request that arrives twice, after a double click or a lost answer, act once."""

from collections.abc import Callable
from datetime import timedelta
from hashlib import sha256
from typing import TypeVar

from django.db import transaction
from django.db.models.functions import Now
from rest_framework.exceptions import APIException

from sessions.access.actors import Actor
from sessions.access.receipts import Receipt
from sessions.common.errors import Conflict

# Whatever carries a key, such as a confirmation, must expire within this time.
REMEMBERED_FOR = timedelta(days=1)

Ready = TypeVar("Ready")
Reply = TypeVar("Reply")


def once(actor: Actor, key: str, act: Callable[[], Reply]) -> Reply:
    """Call `act`, which returns plain data, unless this user has sent this key before.

    A repeat gets the first reply. While the first still runs, the repeat waits if the callers are
    in transactions, and is otherwise refused. A refusal frees the key.
    """
    if not key:
        return act()
    receipt, is_first = Receipt.objects.get_or_create(key=_digest(actor, key))
    if not is_first:
        if receipt.reply is None:
            raise Conflict("That was sent already, so it is not done again.", "repeated")
        return receipt.reply["reply"]
    try:
        reply = act()
    except APIException:
        receipt.delete()
        raise
    Receipt.objects.filter(pk=receipt.pk).update(reply={"reply": reply})
    _forget_old()
    return reply


def once_prepared(
    actor: Actor, key: str, prepare: Callable[[], Ready], act: Callable[[Ready], Reply]
) -> Reply:
    """`once`, in a transaction. The slow `prepare` runs before that, and not for a repeat."""
    receipt = Receipt.objects.filter(key=_digest(actor, key)).first() if key else None
    if receipt and receipt.reply is not None:
        return receipt.reply["reply"]
    ready = prepare()
    with transaction.atomic():
        return once(actor, key, lambda: act(ready))


def _digest(actor: Actor, key: str) -> str:
    return sha256(f"{actor.name}\n{key}".encode(errors="surrogatepass")).hexdigest()


@transaction.atomic(savepoint=False)
def _forget_old() -> None:
    old = Receipt.objects.filter(at__lt=Now() - REMEMBERED_FOR).select_for_update(skip_locked=True)
    Receipt.objects.filter(pk__in=old).delete()
