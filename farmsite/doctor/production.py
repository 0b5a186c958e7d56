"""Checks the settings that matter once other machines can reach the farm."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from itertools import pairwise

import psutil
from django.conf import settings
from django.core import checks
from django.db import connection

from farmsite.doctor.findings import Diagnosis, Health
from farmsite.home import database_url
from farmsite.settings.environment import names

NEW_KEY = "Set FARM_SECRET_KEY, the same everywhere, to what `openssl rand -hex 32` prints."
NEEDS_HTTPS = {f"security.W{number:03}" for number in (4, 8, 12, 16)}
WEAK_KEY = "security.W009"
UNSAFE_WRITES = """
    SELECT name FROM pg_settings
    WHERE name IN ('fsync', 'full_page_writes', 'synchronous_commit') AND setting = 'off'
"""


def readiness() -> Iterator[Diagnosis]:
    children = _children_of_farm_up()
    if not _is_deployed() and not _listens_beyond_loopback(children.get("web")):
        yield Diagnosis(Health.OK, "Set up for this machine alone, which needs no more settings.")
        return
    risks = [*_django_risks(), *_own_risks(children), *_database_risks()]
    yield from (Diagnosis(Health.WARNING, message, fix) for message, fix in risks)
    if not risks:
        yield Diagnosis(Health.OK, "The settings are fit for production.")


def _is_deployed() -> bool:
    outward = settings.FARM_HTTPS or settings.FARM_SIGN_ON_HEADER or names("FARM_ALLOWED_HOSTS")
    return bool(outward or database_url())


def _children_of_farm_up() -> dict[str, psutil.Process]:
    running = {}
    with suppress(OSError, ValueError):
        record = json.loads((settings.FARM_HOME / "children.json").read_text())
        for name, child in record["children"].items():
            with suppress(psutil.Error):
                if (process := psutil.Process(child["pid"])).create_time() == child["born"]:
                    running[name] = process
    return running


def _listens_beyond_loopback(web: psutil.Process | None) -> bool:
    with suppress(psutil.Error):
        return web is not None and any(
            each.status == psutil.CONN_LISTEN and not ip_address(each.laddr[0]).is_loopback
            for each in web.net_connections("tcp")
        )
    return False


def _django_risks() -> Iterator[tuple[str, str]]:
    """What `manage.py check --deploy` finds, in terms of the farm's own settings."""
    found = checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True)
    if not settings.FARM_TLS and any(each.id in NEEDS_HTTPS for each in found):
        yield (
            "Plain HTTP shows passwords, tokens and jobs' environments to the network.",
            "Unset FARM_TLS or, behind a proxy that speaks HTTPS, set FARM_HTTPS=on.",
        )
    for each in found:
        if each.id == WEAK_KEY:
            yield "FARM_SECRET_KEY is short or repetitive.", NEW_KEY
        elif each.id not in NEEDS_HTTPS:
            yield each.msg, each.hint or f"See {each.id} in Django's reference of system checks."


def _own_risks(children: dict[str, psutil.Process]) -> Iterator[tuple[str, str]]:
    if "*" in (names("FARM_ALLOWED_HOSTS") or ["*"]):
        yield (
            "The farm's own names are not listed.",
            "Set FARM_ALLOWED_HOSTS to the names that users and agents call it by.",
        )
    if database_url() and not os.environ.get("FARM_SECRET_KEY"):
        yield (
            f"The secret key lies in {settings.FARM_HOME}, where no other machine has it.",
            NEW_KEY,
        )
    if "agent" in children:
        yield (
            "Frames run on this machine as the server's account, so any submitter is an admin.",
            "Start `farm up --no-agent`, and run agents on other machines.",
        )
    for name in ("FARM_TRUSTED_PROXIES", "FARM_SIGN_ON_PROXIES"):
        if any(network.prefixlen == 0 for network in getattr(settings, name)):
            yield f"{name} trusts every address.", "List only the proxies' own addresses."
    if settings.FARM_SIGN_ON_HEADER and _is_sign_on_proxy_here() and _agent_runs_here():
        yield (
            "An agent runs on this machine, which FARM_SIGN_ON_PROXIES trusts, so its frames "
            "can sign in as anyone.",
            "Stop that agent, or move the proxy to a machine that renders nothing.",
        )


def _is_sign_on_proxy_here() -> bool:
    own = [
        ip_address(each.address.partition("%")[0])
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return any(
        network.is_loopback or any(address in network for address in own)
        for network in settings.FARM_SIGN_ON_PROXIES
    )


def _agent_runs_here() -> bool:
    for process in psutil.process_iter(["cmdline"]):
        words = [word.rpartition("/")[2] for word in process.info["cmdline"] or ()]
        if {("farm", "agent"), ("farmsite", "agent")} & set(pairwise(words)):
            return True
        if {"farm-agent", "farmsite.agent", "farmsite.agent.afresh"} & set(words):
            return True
    return False


def _database_risks() -> Iterator[tuple[str, str]]:
    if connection.connection is not None:  # Or else the database's own check has failed.
        with connection.cursor() as cursor:
            cursor.execute(UNSAFE_WRITES)
            for (name,) in cursor.fetchall():
                yield (
                    f"PostgreSQL's {name} is off, so a crash can lose accepted work.",
                    f"Set {name} = on in postgresql.conf.",
                )
