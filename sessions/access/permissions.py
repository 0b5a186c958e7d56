from typing import Any

from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from sessions.access.requests import actor_for


class IsUser(IsAuthenticated):
    """Any user; but a job driver's token only where the view sets `takes_job_tokens`."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not super().has_permission(request, view):
            return False
        if not getattr(view, "takes_job_tokens", False):
            actor_for(request, "api").require_within_job(None)
        return True
