"""One signed call. It follows no redirect, and reads only the beginning of the answer."""

import hmac
import re
import time
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple
from urllib.parse import urlsplit

import orjson
from django.conf import settings

from layers.models import Delivery, Webhook
from layers.notifications.chat import chat_keys

TIMEOUT_SECONDS = 5.0
BODY_SECONDS = 0.5  # The status has settled the outcome, so the rest is not worth a long wait.
KEPT_BYTES = 1000
LONGEST_RETRY_AFTER = 24 * 3600


class WebhookAnswer(NamedTuple):
    status: int
    body: str
    retry_after: float  # Seconds.

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.body}" if self.body else f"HTTP {self.status}"

    @property
    def error(self) -> str:
        if 200 <= self.status < 300:
            return ""
        hint = " Redirects are not followed." if 300 <= self.status < 400 else ""
        return f"The answer was {str(self).removesuffix('.')}.{hint}"


def check_url(url: str) -> None:
    """Raises ValueError for an address that a webhook may not have."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("Write an address such as https://pipeline.example.com/farm.")
    if parts.username is not None:
        raise ValueError("An address holds no name or password: check the signature instead.")
    if not url.isascii() or " " in url:
        raise ValueError("Write spaces and letters outside ASCII encoded, as in %20.")


def call_webhook(webhook: Webhook, delivery: Delivery) -> WebhookAnswer:
    body = orjson.dumps({"id": delivery.uuid, **delivery.payload, **chat_keys(delivery.payload)})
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
        link, beginning = connection.sock, b""
        with connection.getresponse() as response, suppress(OSError, HTTPException):
            link.settimeout(BODY_SECONDS)
            beginning = response.read1(KEPT_BYTES)
    text = " ".join(beginning.decode(errors="replace").replace("\0", "").split())
    return WebhookAnswer(response.status, text, _seconds(response.getheader("Retry-After", "")))


def _seconds(retry_after: str) -> float:
    """The header is a number of seconds, which Discord may give with a fraction, or a date."""
    seconds = 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        seconds = float(retry_after)
    elif date := parsedate_tz(retry_after):
        with suppress(ValueError, OverflowError):
            seconds = mktime_tz(date) - time.time()
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)
