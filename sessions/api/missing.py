from typing import Any

from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.views import APIView


class NoSuchRouteView(APIView):
    """Answers in JSON like any other route, where Django would send a page or a redirect."""

    schema = None
    takes_job_tokens = True

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not request.path.endswith("/"):
            raise NotFound("There is no such route. Every route ends with a slash.")
        raise NotFound("There is no such route. /api/docs/ lists them.")
