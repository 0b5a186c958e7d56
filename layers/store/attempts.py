"""What a host may read and write: the inputs and the outputs of its live attempts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from rest_framework.exceptions import NotFound

from layers.models import Manifest, OutputFile
from layers.queries import files_sql
from layers.store.inputs import sizes_in
from layers.store.reading import Place, find_places
from layers.store.unblocked import waived_targets
from layers.store.uploads import IncomingUpload, Progress, progress_of
from sessions.common.errors import Conflict
from sessions.manifests import Entry


class TravellingAttempt(NamedTuple):
    uuid: UUID
    is_live: bool
    job_id: int
    layer_id: int
    frame_id: int
    user_id: int
    manifest_id: UUID


class _Upstream(NamedTuple):
    path: str
    sha256: str
    size: int
    executable: bool
    user_id: int


def find_attempt(grant_uuid: UUID, host_name: str) -> TravellingAttempt:
    found = files_sql.attempt.rows(TravellingAttempt, grant=grant_uuid, host=host_name)
    if not found:
        detail = "This host has no live attempt of a travelling job by that UUID."
        raise NotFound(detail, "no_grant")
    if not found[0].is_live:
        detail = "This attempt was lost with its host, and may yet be adopted. Try again."
        raise Conflict(detail, "grant_lost")
    return found[0]


def upstream_entries(attempt: TravellingAttempt) -> list[Entry]:
    """The outputs of the frames that it waits for. Of two with one path, the later."""
    return list({each.path: Entry(*each[:4]) for each in _upstream(attempt)}.values())


def _upstream(attempt: TravellingAttempt, hashes: Collection[str] = ()) -> list[_Upstream]:
    waived = list(waived_targets(attempt.frame_id))
    return files_sql.upstream_outputs.rows(
        _Upstream,
        job=attempt.job_id,
        layer=attempt.layer_id,
        frame=attempt.frame_id,
        waived_layers=[layer_id for layer_id, _ in waived],
        waived_frames=[frame_id for _, frame_id in waived],
        hashes=",".join(hashes),
    )


def readable_places(attempt: TravellingAttempt, hashes: Collection[str]) -> list[Place]:
    inputs = sizes_in(Manifest(pk=attempt.manifest_id))
    owners = {sha256: attempt.user_id for sha256 in hashes if sha256 in inputs}
    if others := set(hashes) - owners.keys():
        owners |= {each.sha256: each.user_id for each in _upstream(attempt, others)}
    if refused := others - owners.keys():
        raise NotFound(f"The blob {min(refused)} is not an input of this attempt.", "no_blob")
    by_owner = defaultdict(list)
    for sha256, user_id in owners.items():
        by_owner[user_id].append(sha256)
    return [place for each in by_owner.items() for place in find_places(*each).values()]


@transaction.atomic
def declare_outputs(attempt: TravellingAttempt, entries: Sequence[Entry]) -> None:
    """Replaces its earlier list. A host sends even what the owner has: a hash proves nothing."""
    files_sql.keep_blobs(user=attempt.user_id)
    files_sql.lock_outputs(grant=str(attempt.uuid))
    earlier = OutputFile.objects.filter(grant_uuid=attempt.uuid)
    sent = set(earlier.filter(uploaded=True).values_list("sha256", "size"))
    earlier.delete()
    rows = (
        OutputFile(
            job_id=attempt.job_id,
            user_id=attempt.user_id,
            grant_uuid=attempt.uuid,
            uploaded=not entry.size or (entry.sha256, entry.size) in sent,
            **entry._asdict(),
        )
        for entry in entries
    )
    OutputFile.objects.bulk_create(rows, batch_size=2000)


def upload_from(attempt: TravellingAttempt) -> IncomingUpload:
    sizes = OutputFile.objects.filter(grant_uuid=attempt.uuid).values_list("sha256", "size")
    return IncomingUpload(attempt.user_id, dict(sizes), attempt.uuid)


def outputs_progress(attempt: TravellingAttempt) -> Progress:
    sent = OutputFile.objects.filter(grant_uuid=attempt.uuid, uploaded=True)
    return progress_of(upload_from(attempt), set(sent.values_list("sha256", flat=True)))
