"""Which servers a token may be sent to."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from farmsite.client.errors import Untrusted

if TYPE_CHECKING:
    import ssl

# Called by this name in the TLS handshake, a farm shows the certificate that its tokens name.
OWN_CERTIFICATE = "farmsite.invalid"


def fingerprint_of(token: str) -> str:
    """The SHA-256 of its farm's certificate. Empty for a token of Farmsite 0.1."""
    return token.rpartition(".")[2] if "." in token else ""


def fingerprint_context() -> ssl.SSLContext:
    """It checks nothing, so compare `peer_fingerprint` before sending anything."""
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    return context


def peer_fingerprint(secure: ssl.SSLSocket | ssl.SSLObject) -> str:
    import hashlib

    return hashlib.sha256(secure.getpeercert(binary_form=True) or b"").hexdigest()


def wrong_certificate(url: str, fingerprint: str, doubt: ssl.SSLCertVerificationError) -> Untrusted:
    token = "it has another fingerprint than the token" if fingerprint else "no token names it"
    return Untrusted(
        f"The certificate of {url} is not trusted, so nothing was sent: {token}, and no authority "
        f"vouches for it ({doubt.verify_message}). Check the address, and get a new token from "
        "that farm. For a studio's own authority, set SSL_CERT_FILE to its file."
    )


def is_in_clear(url: str) -> bool:
    """Whether it is plain HTTP to another machine, which FARM_TLS=off has not allowed."""
    from ipaddress import ip_address

    if os.environ.get("FARM_TLS", "").strip().lower() in ("0", "false", "no", "off"):
        return False
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme != "http" or parts.hostname == "localhost":
            return False
        address = ip_address(parts.hostname or "")
        return not (address.is_loopback or address.is_unspecified)
    return True


def refuse_clear(url: str) -> None:
    if is_in_clear(url):
        raise Untrusted(
            f"{url} is plain HTTP, so the token would cross the network in clear. Nothing was "
            f"sent. Use https{url[4:]} or, if that farm runs with FARM_TLS=off, set that here too."
        )
