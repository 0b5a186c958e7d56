from typing import Any

from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import extend_schema
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sessions.rm_state.reading import read_state
from sessions.rm_state.shapes import State
from sessions.rm_state.text import as_text


class TextRenderer(BaseRenderer):
    media_type = "text/plain"
    format = "txt"

    def render(self, data: State, *context: Any, **more: Any) -> str:
        return as_text(data["entries"])


class RMStateView(APIView):
    renderer_classes = [JSONRenderer, TextRenderer]

    @extend_schema(
        operation_id="rm_state_retrieve",
        responses={(200, "application/json"): resolve_type_hint(State), (200, "text/plain"): str},
    )
    def get(self, request: Request) -> Response:
        """The grants of every job, session and reservation, and each pool's share."""
        return Response(read_state())

    def handle_exception(self, exc: Exception) -> Response:
        # Errors are JSON on every route, whichever form was asked for.
        self.request.accepted_renderer = JSONRenderer()
        self.request.accepted_media_type = JSONRenderer.media_type
        return super().handle_exception(exc)
