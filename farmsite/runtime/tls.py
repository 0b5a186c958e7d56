"""Which certificate the web process shows, and how one port speaks both TLS and plain HTTP."""

import asyncio
import hashlib
import logging
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

import psutil
from django.conf import settings

from farmsite.client.trust import OWN_CERTIFICATE
from farmsite.home import make_home, write_private
from farmsite.runtime import StartError
from sessions.access.certificates import expiry, server_pem
from sessions.access.models import Certificate

log = logging.getLogger(__name__)

HANDSHAKE = b"\x16"  # The first byte that a TLS client sends.
OPENING_SECONDS = 30
RENEW_BEFORE = timedelta(days=30)
REREAD_SECONDS = 10


def given_context() -> ssl.SSLContext:
    """Raises `StartError` unless FARM_TLS_CERT and FARM_TLS_KEY are a certificate and its key."""
    try:
        return _context(settings.FARM_TLS_CERT, settings.FARM_TLS_KEY)
    except OSError as error:
        raise StartError(
            f"Cannot use FARM_TLS_CERT and FARM_TLS_KEY ({error.strerror}). They must name PEM "
            "files that this account can read: a certificate, and its key with no passphrase."
        ) from None


def _context(certificate: Path | str, key: str | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key, password="")  # Or OpenSSL would prompt for one.
    return context


def server_names(host: str) -> list[str]:
    """What this server may be called. IPv6 addresses change daily, so only `host`'s is listed."""
    addresses = [
        each.address
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family == socket.AF_INET
    ]
    machine, public = socket.gethostname(), urlsplit(settings.FARM_PUBLIC_URL).hostname or ""
    names = {host, machine, public, *addresses, *settings.ALLOWED_HOSTS} - {"", "*"}
    # Django's ".example.com" is that name, and those under it.
    names |= {f"*{name}" for name in names if name.startswith(".")}
    return sorted({name.strip("[].").lower() for name in names if name.isascii()})


class Certificates:
    """A client that asks for the farm's own gets that. Others get the given one, or one it signs.

    So a token's fingerprint holds through renewals, and through changes of name and address.
    """

    def __init__(self, farm: Certificate, names: list[str]) -> None:
        self._farm, self._names = farm, names
        with NamedTemporaryFile("w", dir=make_home()) as file:  # OpenSSL reads only files.
            file.write(farm.pem)
            file.flush()
            self._own = _context(file.name)
        self.reread()

    def reread(self) -> None:
        context = given_context() if settings.FARM_TLS_CERT else _context(self._signed_file())
        context.sni_callback = self._choose
        self.context = context

    async def follow_renewals(self) -> None:
        complaint = ""
        while True:
            await asyncio.sleep(REREAD_SECONDS)
            try:
                await asyncio.to_thread(self.reread)
                complaint = ""
            except (StartError, OSError) as error:
                if complaint != (complaint := str(error)):
                    log.warning("Keeping the certificate that was last read. %s", complaint)

    def _choose(self, client: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object) -> None:
        if name == OWN_CERTIFICATE:
            client.context = self._own

    def _signed_file(self) -> Path:
        """Kept between runs, as a browser's exception is for one certificate."""
        subject = hashlib.sha256(repr([self._farm.fingerprint, self._names]).encode()).hexdigest()
        path = make_home() / f"server-{subject[:16]}.pem"
        with suppress(FileNotFoundError, ValueError):
            if expiry(path.read_bytes()) > datetime.now(UTC) + RENEW_BEFORE:
                return path
        write_private(path, server_pem(self._farm, self._names))
        return path


async def accept_both(
    listener: socket.socket, protocol: Callable[[], asyncio.Protocol], certificates: Certificates
) -> None:
    """Serve each caller in what it speaks. `RequireTls` decides who may go on in plain HTTP."""
    loop = asyncio.get_running_loop()

    async def serve(caller: socket.socket) -> None:
        try:
            caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            async with asyncio.timeout(OPENING_SECONDS):
                context = certificates.context if await _peek(caller) == HANDSHAKE else None
                await loop.connect_accepted_socket(protocol, caller, ssl=context)
        except OSError:  # It left, said nothing, or did not trust the certificate.
            caller.close()

    listener.setblocking(False)
    opening: set[asyncio.Task[None]] = set()
    while True:
        await _readable(listener)
        try:
            while True:
                caller, _ = listener.accept()
                caller.setblocking(False)
                opening.add(task := asyncio.create_task(serve(caller)))
                task.add_done_callback(opening.discard)
        except (BlockingIOError, ConnectionError):
            pass
        except OSError as error:  # Such as too many open files.
            log.error("Cannot accept a connection: %s", error)
            await asyncio.sleep(1)


async def _peek(caller: socket.socket) -> bytes:
    await _readable(caller)
    return caller.recv(1, socket.MSG_PEEK)


async def _readable(watched: socket.socket) -> None:
    loop, ready, descriptor = asyncio.get_running_loop(), asyncio.Event(), watched.fileno()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
