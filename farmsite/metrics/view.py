from typing import Any

from django.http import HttpResponse
from prometheus_client.exposition import choose_encoder
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request
from rest_framework.views import APIView

from farmsite.metrics.families import FarmCollector
from sessions.access.authentication import BearerAuthentication
from sessions.access.models import Token
from sessions.access.permissions import IsUser
from sessions.access.tokens import find_token


class ScraperAuthentication(BearerAuthentication):
    """Also takes a metrics token, which has no user."""

    def authenticate_credentials(self, key: str) -> Any:
        token = find_token(key, Token.Kind.METRICS)
        return (None, token) if token else super().authenticate_credentials(key)


class IsScraperOrUser(IsUser):
    def has_permission(self, request: Request, view: Any) -> bool:
        is_scraper = isinstance(request.auth, Token) and request.auth.kind == Token.Kind.METRICS
        return is_scraper or super().has_permission(request, view)


class MetricsView(APIView):
    authentication_classes = [ScraperAuthentication, SessionAuthentication]
    permission_classes = [IsScraperOrUser]
    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Only refusals are DRF's to render, and Prometheus does not ask for JSON.
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request) -> HttpResponse:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return HttpResponse(
            encode(FarmCollector()), content_type, headers={"Cache-Control": "no-store"}
        )
