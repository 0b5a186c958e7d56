"""Checks the store of travelling jobs' files."""

from collections.abc import Iterator

from django.conf import settings

from farmsite.doctor.disk import judge_disk
from farmsite.doctor.findings import Diagnosis, Health
from layers.models import Blob
from layers.store.sharing import CURE, SPLIT, is_split
from layers.store.storage import store, stored_sizes

SAMPLE = 20


def file_store() -> Iterator[Diagnosis]:
    """It looks for the newest files only. `farm check` looks for all."""
    where = settings.FARM_FILE_STORE
    if is_split():
        # Only a warning, since a farm whose jobs all use a shared disk needs no store.
        yield Diagnosis(Health.WARNING, f"{SPLIT} So no job can travel.", CURE)
        return
    try:
        store().try_writing()
        newest = set(Blob.objects.order_by("-pk").values_list("file", flat=True)[:SAMPLE])
        is_whole = None not in stored_sizes(newest).values()
    except OSError as error:
        fix = "Check FARM_FILE_STORE, its permissions and, for a bucket, the FARM_S3_* settings."
        yield Diagnosis(Health.FAILED, f"Files cannot be stored in {where}: {error}.", fix)
        return
    if not is_whole:
        fix = "Set FARM_FILE_STORE to where they are, or restore them. `farm check` lists them."
        yield Diagnosis(Health.FAILED, f"{where} lacks files that jobs need.", fix)
    elif not store().is_local:
        yield Diagnosis(Health.OK, f"Files are stored in {where}.")
    fix = "Free some space, or delete old jobs. A shorter FARM_KEEP_JOBS slows the growth."
    holds = "jobs' files" if store().is_local else "uploads on their way"
    yield judge_disk(settings.FARM_FILES_FOLDER, holds, fix)
