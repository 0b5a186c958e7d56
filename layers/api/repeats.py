"""A POST that is sent again with the same `Idempotency-Key` acts once."""

import json
from collections.abc import Callable

from django.db import transaction
from drf_spectacular.utils import OpenApiParameter

from sessions.access.once import once
from sessions.access.viewsets import FarmViewSet

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="For a day, the same request with the same key returns what the first one made.",
)


@transaction.atomic
def made_once(view: FarmViewSet, make: Callable[[], int]) -> int:
    """The id of what `make` stores, or stored the first time."""
    return once(view.actor, request_key(view), make)


def request_key(view: FarmViewSet) -> str:
    request = view.request
    key = request.headers.get("Idempotency-Key")
    sent = [key, request.path, request.data]
    return json.dumps(sent, sort_keys=True) if key else ""
