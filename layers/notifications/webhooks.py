"""One signed call. It follows no redirect, and reads no more of the answer than its status."""

import hmac
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

import orjson
from django.conf import settings

from layers.models import Delivery, Webhook

TIMEOUT_SECONDS = 5.0


class RefusedError(Exception):
    pass


def check_url(url: str) -> None:
    """Raises ValueError."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("Write an address such as https://pipeline.example.com/farm.")
    if parts.username is not None:
        raise ValueError("An address holds no name or password: check the signature instead.")
    if not url.isascii() or " " in url:
        raise ValueError("Write spaces and letters outside ASCII encoded, as in %20.")


def call_webhook(webhook: Webhook, delivery: Delivery) -> None:
    body = orjson.dumps({"id": delivery.uuid, **delivery.payload})
    timestamp = str(int(time.time()))
    signature = hmac.new(webhook.secret.encode(), f"{timestamp}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"Farmsite/{settings.FARM_VERSION}",
        "X-Farm-Delivery": str(delivery.uuid),
        "X-Farm-Event": delivery.payload["event"],
        "X-Farm-Timestamp": timestamp,
        "X-Farm-Signature": f"sha256={signature.hexdigest()}",
    }
    url = urlsplit(webhook.url)
    connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
    with closing(connect(url.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request(
            "POST", (url.path or "/") + (url.query and f"?{url.query}"), body, headers
        )
        status = connection.getresponse().status
    if not 200 <= status < 300:
        hint = " Redirects are not followed." if 300 <= status < 400 else ""
        raise RefusedError(f"The answer was HTTP {status}.{hint}")
