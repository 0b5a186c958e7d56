"""/healthz: can the farm take jobs?"""

import threading
from typing import Any

import psycopg
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from sessions.models import Service

FRESH_HEARTBEAT = f"""
    SELECT 1 FROM {Service._meta.db_table}
    WHERE kind = %s AND seen_at > now() - interval '10 seconds'
"""

# Strangers may call this route, so together they get one connection.
_one_at_a_time = threading.Lock()


def part_that_is_down() -> str | None:
    # Not through the pool, which waits for a database that is away instead of saying so.
    parameters: dict[str, Any] = connection.get_connection_params() | {"connect_timeout": 2}
    try:
        with _one_at_a_time, psycopg.connect(**parameters, autocommit=True) as database:
            beating = database.execute(FRESH_HEARTBEAT, [Service.Kind.SCHEDULER.value]).fetchone()
    except psycopg.Error:
        return "database"
    return None if beating else "scheduler"


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    if part := part_that_is_down():
        response = JsonResponse({"status": "down", "down": part}, status=503)
        # Django would log each poll of a starting farm as a server error.
        response._has_been_logged = True  # type: ignore[attr-defined]
        return response
    return JsonResponse({"status": "ok"})
