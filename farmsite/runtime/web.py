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
from typing import Any

import psycopg
import uvicorn
from django.conf import settings
from django.db import connection

from farmsite.runtime import StartError
from farmsite.runtime.processes import collect_garbage_rarely
from sessions.models import Service
from sessions.protocol import MAX_MESSAGE_BYTES
from sessions.services import join_farm

# A few are held for good, by the agents' hub and the dashboard; requests share the rest.
POOL = {"min_size": 2, "max_size": 24, "timeout": 15, "reconnect_timeout": 2}
MOST_FILES = 200_000  # Each agent holds a socket, and the usual limit is 1,024.
# After each wait for the database, the hub's thread waits this long for a busy event loop.
THREAD_TURN = 0.001


class QuietServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second, which is a fifth of an idle farm's work."""
        while not await self.on_tick(0):
            await asyncio.sleep(0.5)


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


def local_url(host: str, port: int) -> str:
    """How this machine reaches a server that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{_as_in_a_url(host)}:{port}"


def _as_in_a_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def serve(host: str, port: int) -> None:
    from farmsite.settings.environment import names

    listener = listen(host, port)
    # On loopback, checking names stops DNS rebinding. On a network, any name may lead here.
    on_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    own_name = _as_in_a_url(host)
    settings.ALLOWED_HOSTS.append(own_name if on_loopback or names("FARM_ALLOWED_HOSTS") else "*")

    join_farm(Service.Kind.WEB)
    connection.close()
    connection.settings_dict["OPTIONS"]["pool"] = POOL
    watch = (connection.pool, connection.get_connection_params())  # type: ignore[attr-defined]
    threading.Thread(target=_renew_after_outages, args=watch, daemon=True).start()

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
    with suppress(KeyboardInterrupt):
        QuietServer(config).run([listener])


def _renew_after_outages(pool: Any, parameters: dict[str, Any]) -> None:
    """Left alone, the pool finds its dead connections one by one, backing off after each."""
    while True:
        with suppress(psycopg.Error), psycopg.connect(**parameters, autocommit=True) as witness:
            if not pool.closed:
                pool.check()
            for _ in witness.notifies():  # None come: this waits for the connection to break.
                pass
        time.sleep(0.25)
