"""Runs the checks in order. Each yields its findings, and none stops the others."""

from collections.abc import Callable, Iterable, Iterator

from django.db import Error

from farmsite.doctor import database, disk, encryption, files, hook, production, programs, services
from farmsite.doctor.findings import Diagnosis, Health
from farmsite.runtime.database import first_line

Check = Callable[[], Iterable[Diagnosis]]

# Each with the check that it cannot do without.
CHECKS: dict[str, tuple[Check, str | None]] = {
    "database": (database.server, None),
    "migrations": (database.migrations, "database"),
    "web": (services.web, "migrations"),
    "scheduler": (services.scheduler, "migrations"),
    "commands": (services.commands, "migrations"),
    "secret_key": (services.secret_key, "migrations"),
    "tls": (encryption.tls, "migrations"),
    "programs": (programs.found_programs, "migrations"),
    "files": (files.file_store, "migrations"),
    "hook": (hook.submission_hook, None),
    "disk": (disk.free_space, None),
    "production": (production.readiness, None),
}


def examine() -> Iterator[tuple[str, Diagnosis]]:
    blocked_by: dict[str | None, str] = {}
    for name, (check, needs) in CHECKS.items():
        if needs in blocked_by:
            blocked_by[name] = blocked_by[needs]
            yield name, Diagnosis(Health.SKIPPED, f"Put the {blocked_by[name]} right first.")
            continue
        for finding in _run(check):
            if finding.status == Health.FAILED:
                blocked_by[name] = name
            yield name, finding


def _run(check: Check) -> Iterator[Diagnosis]:
    try:
        yield from check()
    except Error as error:
        yield Diagnosis(
            Health.FAILED,
            f"The database did not answer: {first_line(error)}.",
            "Wait for any migration or restore to end, and read PostgreSQL's log.",
        )
