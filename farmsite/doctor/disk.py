"""Checks the disks that the server writes to on this machine."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from farmsite.doctor.findings import Diagnosis, Health
from farmsite.home import database_url
from sessions.common.values.units import format_size

FULL = 256 * 2**20
LOW = 2 * 2**30  # The private database's write-ahead log may grow to this.
FEWEST_FILES = 100


def free_space() -> Iterator[Diagnosis]:
    if not database_url():
        fix = "Free some space, or move FARM_HOME. A shorter FARM_KEEP_LOGS slows the growth."
        yield judge_disk(settings.FARM_HOME / "postgres", "the database", fix)
    else:
        uploads = Path(tempfile.gettempdir())
        found = judge_disk(uploads, "large requests", "Free some space, or set TMPDIR.")
        yield found._replace(message=f"{found.message} The database's own disk is not checked.")


def judge_disk(folder: Path, holds: str, fix: str) -> Diagnosis:
    # The home may not exist yet, or be closed to this account.
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    disk = os.statvfs(nearest)
    free = disk.f_bavail * disk.f_frsize
    if disk.f_files and disk.f_favail < FEWEST_FILES:
        return Diagnosis(Health.FAILED, f"{nearest} has no inodes left for {holds}.", fix)
    message = f"{nearest} has {format_size(free)} free for {holds}."
    if free >= LOW:
        return Diagnosis(Health.OK, message)
    return Diagnosis(Health.FAILED if free < FULL else Health.WARNING, message, fix)
