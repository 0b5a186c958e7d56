"""The browsers' WebSocket routes."""

from typing import Any

from channels.security.websocket import WebsocketDenier
from channels.sessions import SessionMiddlewareStack
from django.conf import settings
from django.urls import path

from farmsite.dashboard.live.consumer import DashboardConsumer
from sessions.access.sockets import bearer_secret
from sessions.rm_state.consumer import RMStateConsumer


class SameOrigin:
    """The rule of Django's CSRF check. Channels' validator admits all if ALLOWED_HOSTS is "*"."""

    def __init__(self, application: Any) -> None:
        self._application = application

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        origin, host = (headers.get(name, b"").decode("latin-1") for name in (b"origin", b"host"))
        trusted = origin in settings.CSRF_TRUSTED_ORIGINS or origin.partition("://")[2] == host
        application = self._application if origin and trusted else WebsocketDenier.as_asgi()
        await application(scope, receive, send)


async def rm_state(scope: Any, receive: Any, send: Any) -> None:
    """Another site's page can make a browser send its cookie, but never a bearer token."""
    consumer = RMStateConsumer.as_asgi()
    if bearer_secret(scope) is None:
        consumer = SameOrigin(SessionMiddlewareStack(consumer))
    await consumer(scope, receive, send)


websocket_urlpatterns = [
    path("ws/rm-state/", rm_state),  # type: ignore[arg-type]
    path("ws/dashboard/", SameOrigin(SessionMiddlewareStack(DashboardConsumer.as_asgi()))),  # type: ignore[arg-type]
]
