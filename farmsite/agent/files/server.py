"""The server's routes for one grant's files, over HTTP."""

import random
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import orjson

from farmsite.agent.files.transfer import FileTransfer
from farmsite.client.trust import OWN_CERTIFICATE, fingerprint_context, peer_fingerprint

T = TypeVar("T")

STALL_SECONDS = 30.0
LONGEST_PAUSE_SECONDS = 5.0
# A 409 is a lost grant, which will be adopted or stopped. A 507 is a full store.
ALWAYS_PASSING = (408, 409, 429, 502, 503, 504, 507)
# A server whose database is restarting answers 500, but so does one with a fault.
ERROR_PATIENCE_SECONDS = 300


class Login(NamedTuple):
    """How the agent's socket last reached the farm."""

    url: str
    tokens: tuple[str, ...]  # The next is tried if the server does not know one.
    fingerprint: str  # Of the farm's own certificate; empty if an authority vouches for it.


class Away(Exception):
    """The network or the server failed, and may come back."""


class Refused(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        try:
            error = orjson.loads(body)["errors"][0]
            code, detail = error["code"], error["detail"]
        except (ValueError, LookupError, TypeError):
            code, detail = "", f"The server answered HTTP {status}."
        super().__init__(detail)
        self.status, self.code = status, code


@contextmanager
def _network() -> Iterator[None]:
    """Tells the network's errors from the disk's, which are OSErrors too."""
    try:
        yield
    except (OSError, HTTPException) as error:
        reason = getattr(error, "strerror", None) or str(error) or "no answer"
        raise Away(f"Cannot reach the server ({reason}).") from None


_authorities = cache(ssl.create_default_context)


def _connect(login: Login) -> HTTPConnection:
    address = urlsplit(login.url)
    is_secure = address.scheme == "https"
    connection = HTTPConnection(address.netloc)
    connection.auto_open = 0  # It would reconnect in clear.
    place = address.hostname, address.port or (443 if is_secure else 80)
    wire = socket.create_connection(place, STALL_SECONDS)
    wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if is_secure and login.fingerprint:
        context = fingerprint_context()
        wire = context.wrap_socket(wire, server_hostname=OWN_CERTIFICATE)
        if peer_fingerprint(wire) != login.fingerprint:
            wire.close()
            raise ConnectionError("its certificate is not the farm's")
    elif is_secure:
        wire = _authorities().wrap_socket(wire, server_hostname=address.hostname)
    connection.sock = wire
    return connection


class FileServer:
    def __init__(
        self, login: Callable[[], Login | None], uuid: str, transfer: FileTransfer
    ) -> None:
        self._login, self._uuid, self._transfer = login, uuid, transfer
        self._connection: HTTPConnection | None = None
        self._socket: socket.socket | None = None
        self._refused_tokens = 0
        transfer.on_cancel = self._interrupt

    def insist(self, step: Callable[[], T]) -> T:
        """Repeats the step through outages. Raises `Refused` if that is final."""
        pause, refused_at = 0.1, None
        while True:
            self._transfer.check()
            done = self._transfer.count_done() if self._transfer.trouble else None
            try:
                return step()
            except Away as error:
                self._transfer.trouble, refused_at = str(error), None
            except Refused as error:
                refused_at = refused_at or time.monotonic()
                patience = ERROR_PATIENCE_SECONDS if error.status == 500 else 0
                if error.status == 401 and self._has_another_token():
                    self._refused_tokens += 1
                    continue
                if error.status in ALWAYS_PASSING:
                    refused_at = None
                elif time.monotonic() - refused_at >= patience:
                    raise
                self._transfer.trouble = str(error)
            self.close()
            has_moved = done is not None and self._transfer.count_done() > done
            pause = 0.1 if has_moved else min(pause * 2, LONGEST_PAUSE_SECONDS)
            self._transfer.sleep(pause * random.uniform(0.5, 1))

    def json(self, method: str, path: str, document: Any = None) -> Any:
        body = self.read(self.request(method, path, document))
        try:
            return orjson.loads(body)
        except ValueError:
            raise Away("The server's answer is not JSON.") from None

    def request(self, method: str, path: str, document: Any = None, **headers: str) -> HTTPResponse:
        body = b"" if document is None else orjson.dumps(document)
        headers["Content-Type"] = "application/json"
        return self._exchange(method, path, [body], len(body), headers)

    def send(self, method: str, path: str, pieces: Iterable[bytes], length: int) -> None:
        headers = {"Content-Type": "application/octet-stream"}
        self.read(self._exchange(method, path, pieces, length, headers))

    def read(self, response: HTTPResponse) -> bytes:
        with _network():
            return response.read()

    def read_into(self, response: HTTPResponse, buffer: memoryview) -> int:
        """At least one byte. Call it only while more is due."""
        self._transfer.check()
        with _network():
            if not (count := response.readinto(buffer)):
                raise ConnectionError("the connection was cut")
        return count

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _exchange(
        self, method: str, path: str, pieces: Iterable[bytes], length: int, headers: dict[str, str]
    ) -> HTTPResponse:
        if (login := self._login()) is None:
            raise Away("The agent has not reached the server yet.")
        headers["Authorization"] = f"Bearer {login.tokens[self._refused_tokens]}"
        prefix = urlsplit(login.url).path.rstrip("/")
        with _network():
            if not (self._connection and self._connection.sock):
                self._connection = _connect(login)
            connection = self._connection
            self._socket = wire = connection.sock
            self._transfer.check()
            wire.settimeout(STALL_SECONDS)
            connection.putrequest(method, f"{prefix}/api/v1/transfers/{self._uuid}/{path}")
            for name, value in {**headers, "Content-Length": str(length)}.items():
                connection.putheader(name, value)
            connection.endheaders()
        for piece in pieces:
            self._transfer.check()
            with _network():
                try:
                    connection.send(piece)
                except (ConnectionError, ssl.SSLEOFError):
                    break  # The server may have refused it unread.
        with _network():
            wire.settimeout(STALL_SECONDS + length / 10e6)  # It may be passing the file on to S3.
            response = connection.getresponse()
            if response.status >= 300:
                body = response.read(64 * 1024)
                self.close()
                raise Refused(response.status, body)
        self._transfer.trouble = ""
        return response

    def _has_another_token(self) -> bool:
        login = self._login()
        return login is not None and self._refused_tokens + 1 < len(login.tokens)

    def _interrupt(self) -> None:
        if wire := self._socket:
            with suppress(OSError):
                socket.socket.shutdown(wire, socket.SHUT_RDWR)  # Beneath TLS, which is in use.
