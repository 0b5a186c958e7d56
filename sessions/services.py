"""Heartbeats of the server's own processes."""

import os
import socket
from datetime import datetime, timedelta
from pathlib import Path

from sessions.models import Service
from sessions.queries import Queries

sql = Queries(Path(__file__).parent / "sql/services.sql")


def beat(kind: Service.Kind) -> None:
    """Call about once a second."""
    sql.beat(name=f"{kind} {socket.gethostname()} {os.getpid()}", kind=kind.value)


def silence_cutoff(timeout: float, now: datetime) -> datetime | None:
    """Whoever was last heard before this has timed out; None while our own outage excuses them."""
    [(listening_since,)] = sql.listening_since()
    cutoff = now - timedelta(seconds=timeout)
    return cutoff if listening_since is not None and listening_since < cutoff else None


def forget_dead_services() -> None:
    sql.forget_dead()
