"""Checks of the server's processes, by their heartbeats."""

from collections.abc import Iterator
from datetime import timedelta

from django.db import connection
from django.db.models.functions import Now

from farmsite import health
from farmsite.doctor.findings import Diagnosis, Health
from layers.models import Command
from sessions.common.values.units import format_duration
from sessions.common.wording import count_of
from sessions.cycle.leader import LEADER_LOCK
from sessions.models import Service
from sessions.services import DOWN_AFTER, processes_with_another_key

LOCK_HOLDER = """
    SELECT pid FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid = %s
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
SLOW_COMMAND = timedelta(minutes=5)


def web() -> Iterator[Diagnosis]:
    if silence := _silence(Service.Kind.WEB):
        message = f"No web process {silence}, so users and agents cannot reach the farm."
        yield Diagnosis(Health.FAILED, message, _start("web"))
    else:
        yield Diagnosis(Health.OK, "A web process is running.")


def scheduler() -> Iterator[Diagnosis]:
    with connection.cursor() as cursor:
        cursor.execute(LOCK_HOLDER, [LEADER_LOCK])
        holder = cursor.fetchone()
    if holder is None:
        yield Diagnosis(
            Health.FAILED, "No scheduler leads, so nothing is booked.", _start("scheduler")
        )
    elif silence := _silence(Service.Kind.SCHEDULER):
        yield Diagnosis(
            Health.FAILED,
            f"PostgreSQL's process {holder[0]} holds the leader's lock, but no leader {silence}.",
            "Restart the frozen scheduler, or start another `farm scheduler`, which removes it.",
        )
    else:
        leader = Service.objects.filter(kind=Service.Kind.SCHEDULER).latest("seen_at")
        lately = Now() - timedelta(seconds=DOWN_AFTER[Service.Kind.SCHEDULER])
        standbys = Service.objects.filter(kind=Service.Kind.STANDBY, seen_at__gt=lately).count()
        yield Diagnosis(Health.OK, f"The leader is {leader}, with {count_of(standbys, 'standby')}.")


def commands() -> Iterator[Diagnosis]:
    late = Command.objects.filter(ended_at=None, created_at__lt=Now() - SLOW_COMMAND)
    if silence := _silence(Service.Kind.COMMANDS):
        message = f"No command worker {silence}, so kills and retries wait."
        yield Diagnosis(Health.FAILED, message, _start("commands"))
    elif oldest := late.order_by("pk").first():
        yield Diagnosis(
            Health.WARNING,
            f"The workers run, but command {oldest.pk} on job {oldest.job_id} has waited over "
            f"{format_duration(SLOW_COMMAND.total_seconds())}.",
            "Read the log of `farm commands`. If it is only busy, start another.",
        )
    else:
        yield Diagnosis(Health.OK, "The command workers are running.")


def secret_key() -> Iterator[Diagnosis]:
    if others := processes_with_another_key():
        yield Diagnosis(
            Health.FAILED,
            f"These processes have a different key from this command's: {', '.join(others)}.",
            "Give every server process, and this command, the same FARM_SECRET_KEY.",
        )
    else:
        yield Diagnosis(Health.OK, "No running process has a different key.")


def _silence(kind: Service.Kind) -> str:
    """How long a service that is down has been so, or nothing."""
    with connection.cursor() as cursor:
        silent_for = health.silences(cursor)
    if kind not in health.services_down(silent_for):
        return ""
    since = f"for {format_duration(silent_for[kind])}" if kind in silent_for else "lately"
    return f"has been heard {since}"


def _start(command: str) -> str:
    return f"Start `farm {command}` (or `farm up`). If it is running, read its log and restart it."
