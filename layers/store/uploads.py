"""Receiving blobs. Users and hosts send them alike, once they have declared them."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from rest_framework.exceptions import NotFound, ParseError

from layers.queries import files_sql
from layers.store.errors import store_errors, wrong_hash
from layers.store.partials import held_sizes, new_path, open_partial
from layers.store.storage import name_of, require_room, store
from sessions.common.queries import int_array, release_connection
from sessions.manifests import read_batch

LONGEST_WRITE = timedelta(days=1)
# A larger batch is stored as one file: 10,000 files would cost as many syncs, or requests to S3.
MOST_STORED_APART = 8


@dataclass(frozen=True)
class IncomingUpload:
    """What one manifest, or one attempt, may send."""

    user_id: int  # Whose blobs they become.
    sizes: Mapping[str, int]  # By hash.
    grant_uuid: UUID | None = None

    @property
    def sender(self) -> str:
        """Those with the same sender carry on each other's cut uploads."""
        return f"grant-{self.grant_uuid}" if self.grant_uuid else f"user-{self.user_id}"

    def size_of(self, sha256: str) -> int:
        if sha256 not in self.sizes:
            raise NotFound(f"The blob {sha256} is not among the declared files.", "no_blob")
        return self.sizes[sha256]


class Progress(NamedTuple):
    missing: list[str]
    partial: dict[str, int]


class _Span(NamedTuple):
    sha256: str
    start: int
    size: int


@store_errors()
def progress_of(upload: IncomingUpload, present: Collection[str]) -> Progress:
    """Refuses at once what the disk has no room for."""
    missing = {key: size for key, size in upload.sizes.items() if size and key not in present}
    partial = {key: held for key, held in held_sizes(upload.sender).items() if key in missing}
    to_come = [size - partial.get(key, 0) for key, size in missing.items()]
    require_room(sum(to_come) if store().is_local else max(to_come, default=0))
    return Progress(list(missing), partial)


@store_errors()
def receive_batch(upload: IncomingUpload, data: bytes) -> None:
    try:
        spans = {key: _Span(key, start, size) for key, start, size in read_batch(data) if size}
    except ValueError as error:
        raise ParseError(str(error)) from None
    view = memoryview(data)
    for sha256, start, size in spans.values():
        if hashlib.sha256(view[start : start + size]).hexdigest() != sha256:
            raise wrong_hash(sha256)
        _require_size(upload, sha256, size)
    require_room(len(data))
    if len(spans) > MOST_STORED_APART:
        _store_bytes(upload, hashlib.sha256(data).hexdigest(), view, list(spans.values()))
        return
    for sha256, start, size in spans.values():
        _store_bytes(upload, sha256, view[start : start + size], [_Span(sha256, 0, size)])


@store_errors()
def receive_blob(
    upload: IncomingUpload, sha256: str, offset: int, blocks: Iterable[bytes]
) -> int | None:
    """Returns how many bytes are held if more must come, and None once the blob is stored."""
    size = upload.size_of(sha256)
    release_connection()
    with open_partial(upload.sender, sha256, offset) as partial:
        for block in blocks:
            if partial.size + len(block) > size:
                with partial.locked():
                    partial.path.unlink()
                raise wrong_hash(sha256)
            require_room(size - partial.size)
            partial.append(block)
        if partial.size < size:
            return partial.size
        with partial.locked():
            if partial.hash.hexdigest() != sha256:
                partial.path.unlink()
                raise wrong_hash(sha256)
            _store(upload, sha256, partial.path, [_Span(sha256, 0, size)])
    return None


def _require_size(upload: IncomingUpload, sha256: str, size: int) -> None:
    if (declared := upload.size_of(sha256)) != size:
        detail = f"The blob {sha256} has {size:,} bytes, and was declared with {declared:,}."
        raise ParseError(detail, "wrong_hash")


def _store_bytes(
    upload: IncomingUpload, name: str, data: memoryview, spans: Sequence[_Span]
) -> None:
    path = new_path("batch")
    try:
        path.write_bytes(data)
        _store(upload, name, path, spans)
    finally:
        path.unlink(missing_ok=True)


def _store(upload: IncomingUpload, name: str, source: Path, spans: Sequence[_Span]) -> None:
    """The row first, so that retention knows of the file; then the bytes; then the blobs."""
    until = timezone.now() + LONGEST_WRITE
    files_sql.begin_writing(sha256=name, size=source.stat().st_size, until=until)
    release_connection()
    store().take(name_of(name), source)
    hashes, starts, sizes = zip(*sorted(spans), strict=True)  # One order, so no deadlock.
    with transaction.atomic():
        files_sql.keep_blobs(user=upload.user_id)
        files_sql.add_blobs(
            user=upload.user_id,
            file=name,
            hashes=",".join(hashes),
            starts=int_array(starts),
            sizes=int_array(sizes),
        )
        files_sql.end_writing(sha256=name, until=until)
        if upload.grant_uuid:
            files_sql.outputs_arrived(grant=upload.grant_uuid, hashes=",".join(hashes))
