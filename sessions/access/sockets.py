"""Who is at the other end of a WebSocket."""

from collections.abc import Mapping
from typing import Any

from django.contrib import auth
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest

SIGNED_ON_AS = "farmsite.signed_on_as"  # In a scope: the name that a sign-on proxy gave.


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
    user = auth.get_user(request)
    name = scope.get(SIGNED_ON_AS)
    return AnonymousUser() if name and name != user.get_username() else user
