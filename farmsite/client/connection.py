"""Requests to the REST API: the token, retries, paging and polling."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from typing import IO, TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from farmsite.client.errors import ApiError, FarmError, Unreachable
from farmsite.client.trust import (
    OWN_CERTIFICATE,
    fingerprint_context,
    fingerprint_of,
    is_in_clear,
    peer_fingerprint,
    refuse_clear,
    wrong_certificate,
)

if TYPE_CHECKING:
    import http.client  # Loaded on first use: with ssl, it would slow a DCC's start.
    import ssl

Resource = dict[str, Any]

_GATEWAY_ERRORS = (502, 503, 504)
_STORE_FULL = 507
_LONGEST_PAUSE = 1.0


class _Reply(NamedTuple):
    status: int
    headers: Any
    body: bytes


class Connection:
    """The part of `Client` that knows no route."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 120,
        retry_for: float = 10,
    ) -> None:
        import http.client

        url = (url or os.environ.get("FARM_URL", "")).strip()
        self._token = (token or os.environ.get("FARM_TOKEN", "")).strip()
        if not url or not self._token:
            raise FarmError("Give the farm's address and a token, or set FARM_URL and FARM_TOKEN.")
        if not (self._token.isascii() and self._token.isprintable()):
            raise FarmError("The token holds characters that no token has. Copy it again.")
        whole = url if "://" in url else f"http{'s' * is_in_clear(f'http://{url}')}://{url}"
        self.url = whole.rstrip("/").removesuffix("/api/v1")
        self._authorities: ssl.SSLContext | None = None
        self._knows_by_fingerprint = False
        self.timeout = timeout
        self.retry_for = retry_for
        try:
            self._address = urlsplit(self.url)
            self._connection()
        except (ValueError, KeyError, http.client.InvalidURL):
            raise FarmError(f"{url!r} is not an address like https://farm:8000.") from None
        refuse_clear(self.url)

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Any:
        """Call any route under /api/v1/, and return its JSON."""
        return self._json(self._send(method, with_query(path, query), body, idempotency_key))

    def get(self, path: str, **query: Any) -> Any:
        return self.request("GET", path, query=query)

    def download(self, path: str, **query: Any) -> bytes:
        """What a route answers, when that is not JSON: a report's CSV, or a thumbnail."""
        return self._send("GET", with_query(path, query)).body

    def download_to(self, file: IO[bytes], path: str, **query: Any) -> None:
        """The same, for an answer of any size. It replaces what the file holds."""

        def receive(response: http.client.HTTPResponse) -> bytes:
            file.seek(0)  # After a cut, it is asked for again.
            file.truncate()
            while piece := response.read(2**20):
                file.write(piece)
            if response.length:
                raise ConnectionError("its answer was cut short")
            return b""

        self._send("GET", with_query(path, query), receive=receive)

    def each(self, path: str, **query: Any) -> Iterator[Resource]:
        """Every item of a list, fetching its pages as they are needed."""
        page = self.request("GET", path, query={"page_size": 1000, **query})
        yield from page["results"]
        while page["next"]:
            # Only the query: behind a proxy, the server may not know its own address.
            page = self.get(f"{path.partition('?')[0]}?{urlsplit(page['next']).query}")
            yield from page["results"]

    def _poll(self, path: str, timeout: float | None, outage: float) -> Iterator[Resource]:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        pause = 0.05
        while True:
            left = max(deadline - time.monotonic(), 0)
            yield self._json(self._send("GET", path, retry_for=min(outage, left)))
            if not left:
                return
            time.sleep(min(pause, left))
            pause = min(pause * 1.3, _LONGEST_PAUSE)

    def _connection(self) -> http.client.HTTPConnection:
        import http.client

        # Not urllib, which would hand the token to a redirect's target or an ambient proxy.
        address, timeout = self._address, min(self.timeout, 10)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError("not a web address")
        if address.scheme == "http":
            return http.client.HTTPConnection(address.netloc, timeout=timeout)
        try:
            import ssl
        except ImportError:  # A DCC's Python may have been built without it.
            raise FarmError(f"This Python has no ssl module, which {self.url} needs.") from None
        self._authorities = context = self._authorities or ssl.create_default_context()
        return http.client.HTTPSConnection(address.netloc, timeout=timeout, context=context)

    def _connect(self, connection: http.client.HTTPConnection) -> None:
        """Raises `Untrusted` unless an authority or the fingerprint vouches for the farm."""
        if self._address.scheme == "http":
            connection.connect()
            return
        import socket
        import ssl

        fingerprint, doubt = fingerprint_of(self._token), None
        if not self._knows_by_fingerprint:
            try:
                connection.connect()
                return
            except ssl.SSLCertVerificationError as error:
                connection.close()
                doubt = error
        if fingerprint:
            plain = socket.create_connection((connection.host, connection.port), connection.timeout)
            secure = fingerprint_context().wrap_socket(plain, server_hostname=OWN_CERTIFICATE)
            connection.sock = secure
            self._knows_by_fingerprint = matches = peer_fingerprint(secure) == fingerprint
            if matches:
                return
            connection.close()
        if doubt:
            raise wrong_certificate(self.url, fingerprint, doubt)
        self._connect(connection)  # The certificate has changed, perhaps to an authority's.

    def _send(
        self,
        method: str,
        path: str,
        body: Any = None,
        idempotency_key: str | None = None,
        retry_for: float | None = None,
        repeatable: bool = False,
        *,
        headers: Mapping[str, str] | None = None,
        stream: Iterable[bytes] | None = None,
        receive: Callable[[http.client.HTTPResponse], bytes] | None = None,
    ) -> _Reply:
        """`stream` is sent in place of a JSON `body`, and `receive` reads a success's answer."""
        import http.client

        headers = {"Content-Type": "application/json", **(headers or {})}
        headers["Authorization"] = f"Bearer {self._token}"
        headers["Time-Zone"] = _time_zone()
        headers["Shell"] = "cmd" if os.name == "nt" else "sh"
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        data = None if body is None else json.dumps(body, default=_plain).encode()
        target = f"{self._address.path}/api/v1/{path.lstrip('/')}"
        repeatable = repeatable or method == "GET" or bool(idempotency_key)
        deadline, pause = None, 0.1
        while True:
            sent = False
            try:
                with closing(self._connection()) as connection:
                    self._connect(connection)
                    connection.sock.settimeout(self.timeout)
                    sent = True
                    if stream is None:
                        connection.request(method, target, data, headers)
                    else:
                        with suppress(OSError):  # The farm may refuse, and hang up, part way.
                            connection.request(method, target, stream, headers)
                    response = connection.getresponse()
                    is_success = response.status < 300
                    content = receive(response) if receive and is_success else response.read()
                    reply = _Reply(response.status, response.headers, content)
                if reply.status < 300:
                    return reply
                failure: FarmError = self._refusal(reply)
                # A server whose database is restarting may answer any 5xx.
                if reply.status < 500 or reply.status == _STORE_FULL:
                    raise failure
                if reply.status in _GATEWAY_ERRORS:
                    failure = Unreachable(f"The farm at {self.url} is unavailable: {failure}")
            except (OSError, http.client.HTTPException) as error:
                cause = getattr(error, "strerror", None) or error
                failure = Unreachable(f"Cannot reach the farm at {self.url} ({cause}).")
            if deadline is None:
                deadline = time.monotonic() + (self.retry_for if retry_for is None else retry_for)
            if (sent and not repeatable) or time.monotonic() >= deadline:
                raise failure
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _refusal(self, reply: _Reply) -> ApiError:
        try:
            return ApiError(reply.status, json.loads(reply.body)["errors"])
        except (ValueError, KeyError, TypeError):
            moved = (
                f", pointing to {reply.headers['Location']}" if reply.headers["Location"] else ""
            )
            detail = f"{self.url} answered HTTP {reply.status}{moved}, with no explanation."
            return ApiError(reply.status, [{"code": "error", "detail": detail, "attr": None}])

    def _json(self, reply: _Reply) -> Any:
        try:
            return json.loads(reply.body) if reply.body else None
        except ValueError:
            raise FarmError(f"{self.url} did not answer with JSON. Is it a farm?") from None


def _time_zone() -> str:
    """This machine's, in which the farm reads a time that is written with none."""
    source = os.environ.get("TZ", "/etc/localtime").lstrip(":")
    name = (os.path.realpath(source) if source.startswith("/") else source).split("zoneinfo/")[-1]
    if re.fullmatch(r"[A-Za-z]+(/[A-Za-z0-9_+-]+)+|[A-Z]ST[5-8][A-Z]DT|[A-Za-z-]+", name):
        return name.removeprefix("posix/")
    # With no name, today's offset will do only where the clocks never change.
    return "unknown" if time.daylight else time.strftime("%z")


def _plain(value: Any) -> Any:
    """JSON for the values that scripts hold: paths, times and durations."""
    import datetime

    if isinstance(value, datetime.datetime):
        return value.astimezone().isoformat()  # One with no zone is this machine's, not UTC.
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return os.fspath(value)


def with_query(path: str, query: Mapping[str, Any] | None) -> str:
    given = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in (query or {}).items()
        if value is not None
    }
    return f"{path}{'&' if '?' in path else '?'}{urlencode(given, doseq=True)}" if given else path
