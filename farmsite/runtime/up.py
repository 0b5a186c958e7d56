"""`farm up`: the database, the server's processes and a local agent, under one supervisor."""

import os
import secrets
import signal
import socket
import sys
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from pathlib import Path
from subprocess import Popen

from django.conf import settings
from django.db import connection

from farmsite.client.trust import fingerprint_of, is_in_clear
from farmsite.home import (
    SERVER_SECRETS,
    database_url,
    local_login,
    make_home,
    save_login,
    write_private,
)
from farmsite.runtime import web
from farmsite.runtime.database import migrate
from farmsite.runtime.postgres import Cluster
from farmsite.runtime.processes import spawn
from farmsite.runtime.supervisor import SupervisedProcess, Supervisor
from farmsite.runtime.tls import given_context
from layers.actions.hook.process import hook_warning
from sessions.access.actors import FARM
from sessions.access.certificates import farm_certificate
from sessions.access.models import Role, Token, User
from sessions.access.tokens import find_token, issue_token
from sessions.access.users import add_user


@dataclass
class RunningFarm:
    supervisor: Supervisor
    url: str
    admin: User


def say(line: str) -> None:
    print(line, flush=True)


def run_farm(host: str, port: int, *, agent: bool, then: Callable[[RunningFarm], None]) -> None:
    """Start everything, call `then` once it is healthy, and stop it when that returns."""
    home = make_home()
    if warning := hook_warning():  # Running work still needs the farm, so it starts.
        say(warning)
    with ExitStack() as cleanup, Supervisor(home) as supervisor:
        with web.listen(host, port) as listener:
            tls = web.speaks_tls(listener)
            url = web.local_url(host, port, tls=tls)
            if is_in_clear(url):  # A name that leads to loopback, which clients cannot tell.
                url = web.local_url(listener.getsockname()[0], port, tls=tls)
        if tls and settings.FARM_TLS_CERT:
            given_context()  # Refused here once, and not by a web process that restarts for ever.
        if not database_url():
            cluster = Cluster(home)
            cleanup.callback(cluster.tidy)
            cluster.create()
            server = supervisor.add(
                SupervisedProcess("postgres", cluster.start, signal.SIGINT, patience=60)
            )
            supervisor.run_until(lambda: cluster.is_ready(server), every=0.02)
        migrate()
        admin = _admin()
        _save_login(url, admin)
        login = {"FARM_URL": url, "FARM_TOKEN": _agent_token(home, url)}
        connection.close()

        supervisor.add(
            SupervisedProcess(
                "web", farm_command("web", f"--host={host}", f"--port={port}"), stage=1
            )
        )
        supervisor.add(SupervisedProcess("scheduler", farm_command("scheduler"), stage=1))
        supervisor.add(SupervisedProcess("commands", farm_command("commands"), stage=1))
        supervisor.run_until(lambda: _is_healthy(url))
        if agent:
            # SIGINT has it stop its frames and report them, so the server must outlast it.
            start = farm_command(
                "agent", "--home", str(home / "agent"), env=_agent_environment() | login
            )
            patience = settings.FARM_STOP_GRACE + 15
            supervisor.add(SupervisedProcess("agent", start, signal.SIGINT, patience, stage=2))
        say(f"Farmsite is up at {url} with its data in {home}. Ctrl-C stops it.")
        if tls and host in web.EVERY_ADDRESS:
            outside = settings.FARM_PUBLIC_URL or f"https://{socket.gethostname()}:{port}"
            say(f"Other machines reach it by TLS, as at {outside}.")
        then(RunningFarm(supervisor, url, admin))


def farm_command(*args: str, env: dict[str, str] | None = None) -> Callable[[], Popen[bytes]]:
    command = [sys.executable, "-P", str(Path(sys.argv[0]).absolute()), *args]
    return partial(spawn, command, when_orphaned=signal.SIGTERM, env=env)


def _agent_environment() -> dict[str, str]:
    """Frames inherit the agent's environment, so the server's secrets stay out of it."""
    withheld = (*SERVER_SECRETS, "DJANGO_SETTINGS_MODULE")
    return {name: value for name, value in os.environ.items() if name not in withheld}


def _admin() -> User:
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk")
    if found := admins.filter(username="admin").first() or admins.first():
        return found
    taken = User.objects.filter(username="admin").exists()
    name = f"admin-{secrets.token_hex(2)}" if taken else "admin"
    password = secrets.token_urlsafe(15)
    admin = add_user(name, Role.ADMIN, actor=FARM, password=password)
    say(f"Created the user {name}. This is shown only once; its password: {password}")
    return admin


def _save_login(url: str, admin: User) -> None:
    _, token = local_login() or ("", "")
    if not _is_usable(token, Token.Kind.USER, url):
        token = issue_token(admin, name="farm up")
    save_login(url, token)


def _agent_token(home: Path, url: str) -> str:
    path = home / "agent-token"
    if not (path.exists() and _is_usable(path.read_text(), Token.Kind.AGENT, url)):
        write_private(path, issue_token(kind=Token.Kind.AGENT, name="farm up's agent"))
    return path.read_text()


def _is_usable(token: str, kind: str, url: str) -> bool:
    """Over TLS, a token must also carry the present fingerprint."""
    fits = url.startswith("http://") or fingerprint_of(token) == farm_certificate().fingerprint
    return fits and find_token(token, kind) is not None


def _is_healthy(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    plain = url.replace("https://", "http://")  # The health check needs no TLS.
    with suppress(OSError, HTTPException), direct.open(f"{plain}/healthz", timeout=2):
        return True
    return False
