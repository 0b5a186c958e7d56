"""Who is at the other end of a WebSocket."""

from collections.abc import Mapping
from typing import Any

from django.contrib import auth
from django.http import HttpRequest


def bearer_secret(scope: Mapping[str, Any]) -> str | None:
    """None if the handshake offered no bearer token."""
    header = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
    scheme, _, secret = header.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def signed_in_user(scope: Mapping[str, Any]) -> Any:
    """Read afresh, so that signing out, a new password or a new role reaches open pages."""
    session = scope["session"]
    request = HttpRequest()
    request.session = session.__class__(session.session_key)
    return auth.get_user(request)
