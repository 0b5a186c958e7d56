"""The web process: uvicorn, and the only connection pool."""

import asyncio
import errno
import ipaddress
import resource
import socket
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

import psycopg
import uvicorn
from django.conf import settings
from django.db import connection

from farmsite.agent_wheel.packing import agent_wheel
from farmsite.runtime import StartError
from farmsite.runtime.processes import collect_garbage_rarely
from farmsite.runtime.tls import Certificates, accept_both, server_names
from layers.forecaster.process import forecaster
from layers.store.sharing import store_identity
from sessions.access.certificates import farm_certificate
from sessions.models import Service
from sessions.protocol import MAX_MESSAGE_BYTES
from sessions.services import join_farm

# A few are held for good, by the agents' hub and the dashboard; requests share the rest.
POOL = {"min_size": 2, "max_size": 24, "timeout": 15, "reconnect_timeout": 2}
MOST_FILES = 200_000  # Each agent holds a socket, and the usual limit is 1,024.
# After each wait for the database, the hub's thread waits this long for a busy event loop.
THREAD_TURN = 0.001
EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "[::1]"}  # With its loopback.


class QuietServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second, which is a fifth of an idle farm's work."""
        while not await self.on_tick(0):
            await asyncio.sleep(0.5)


class TlsServer(QuietServer):
    """uvicorn gives a port to either TLS or plain HTTP, so this accepts the connections for it."""

    def __init__(self, config: uvicorn.Config, certificates: Certificates) -> None:
        super().__init__(config)
        self._certificates = certificates

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])
        [listener] = sockets or []
        protocol = partial(
            self.config.http_protocol_class,  # type: ignore[call-arg]
            config=self.config,
            server_state=self.server_state,
            app_state=self.lifespan.state,
        )
        self._tasks = [
            asyncio.create_task(accept_both(listener, protocol, self._certificates)),
            asyncio.create_task(self._certificates.follow_renewals()),
        ]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await super().shutdown(sockets)


def speaks_tls(listener: socket.socket) -> bool:
    return settings.FARM_TLS and not _is_on_loopback(listener)


def _is_on_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartError(f"Port {port} is in use: choose another with --port.") from None
        raise StartError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port."
        ) from None


def local_url(host: str, port: int, *, tls: bool) -> str:
    """How this machine reaches a server that listens there."""
    if host in EVERY_ADDRESS:
        return f"http://{EVERY_ADDRESS[host]}:{port}"
    return f"{'https' if tls else 'http'}://{_as_in_a_url(host)}:{port}"


def _as_in_a_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def serve(host: str, port: int) -> None:
    from farmsite.settings.environment import names

    listener = listen(host, port)
    # On loopback, checking names stops DNS rebinding. On a network, any name may lead here.
    on_loopback = _is_on_loopback(listener)
    own_names = [_as_in_a_url(name) for name in (host, listener.getsockname()[0])]
    settings.ALLOWED_HOSTS += own_names if on_loopback or names("FARM_ALLOWED_HOSTS") else ["*"]

    settings.FARM_LISTENS_ON = listener.getsockname()[0]
    agent_wheel()  # Packed now: an upgrade may replace the files while this process runs.

    join_farm(Service.Kind.WEB, file_store=store_identity())
    certificates = None
    if speaks_tls(listener):
        certificates = Certificates(farm_certificate(), server_names(host))
    connection.close()
    connection.settings_dict["OPTIONS"]["pool"] = POOL
    watch = (connection.pool, connection.get_connection_params())  # type: ignore[attr-defined]
    threading.Thread(target=_renew_after_outages, args=watch, daemon=True).start()
    forecaster.keep_apart()

    config = uvicorn.Config(
        "farmsite.asgi:application",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # The application does it, after it has seen the real peer.
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )
    most_files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], MOST_FILES)
    with suppress(ValueError, OSError):  # macOS reports a limit that it then refuses.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    config.load()
    collect_garbage_rarely()
    sys.setswitchinterval(THREAD_TURN)
    server = TlsServer(config, certificates) if certificates else QuietServer(config)
    with suppress(KeyboardInterrupt):
        server.run([listener])


def _renew_after_outages(pool: Any, parameters: dict[str, Any]) -> None:
    """Left alone, the pool finds its dead connections one by one, backing off after each."""
    while True:
        with suppress(psycopg.Error), psycopg.connect(**parameters, autocommit=True) as witness:
            if not pool.closed:
                pool.check()
            for _ in witness.notifies():  # None come: this waits for the connection to break.
                pass
        time.sleep(0.25)
