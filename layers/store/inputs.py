"""Manifests: the trees of inputs that users declare, fill and give to jobs."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from uuid import UUID

import orjson
from django.db import transaction
from django.utils import timezone
from rest_framework.exceptions import NotFound, ValidationError

from layers.models import Manifest
from layers.queries import files_sql
from layers.store.errors import store_errors
from layers.store.reading import known_places
from layers.store.sharing import require_one_store
from layers.store.storage import stored_sizes
from layers.store.uploads import IncomingUpload, Progress, progress_of
from sessions.access.actors import Actor
from sessions.common.queries import release_connection
from sessions.common.wording import count_of
from sessions.manifests import Entry

UNUSED_STAYS = timedelta(days=1)
UNKNOWN = "You have no manifest {}. One that is unused for a day expires: upload the files again."


@transaction.atomic
def declare_inputs(entries: Sequence[Entry], *, actor: Actor) -> Manifest:
    """From here on, retention leaves the user's blobs that these checked entries name.

    The same tree gets the same manifest, so that a repeated submission is the same request.
    """
    user = actor.require_user()
    require_one_store()
    data = orjson.dumps({"files": list(map(tuple, entries))})
    files_sql.keep_blobs(user=user.pk)
    digest, expires_at = hashlib.sha256(data).hexdigest(), timezone.now() + UNUSED_STAYS
    same = Manifest.objects.filter(user=user, digest=digest)
    if same.update(expires_at=expires_at):
        return same.defer("data").earliest("pk")
    return Manifest.objects.create(
        user=user,
        digest=digest,
        files=len(entries),
        size=sum(entry.size for entry in entries),
        data=data.decode(),
        expires_at=expires_at,
    )


@transaction.atomic
def renew_manifest(manifest_id: UUID, *, actor: Actor) -> Manifest:
    """The actor's own manifest, kept for another day."""
    user = actor.require_user()
    files_sql.keep_blobs(user=user.pk)
    own = Manifest.objects.filter(pk=manifest_id, user=user)
    if not own.update(expires_at=timezone.now() + UNUSED_STAYS):
        raise NotFound(UNKNOWN.format(manifest_id))
    return own.defer("data").get()


def entries_of(manifest: Manifest) -> list[Entry]:
    return [Entry(*each) for each in orjson.loads(manifest.data)["files"]]


def sizes_in(manifest: Manifest) -> Mapping[str, int]:
    """By hash."""
    return _sizes_in(manifest.pk)


@lru_cache(maxsize=4)  # The largest takes 15 MB.
def _sizes_in(manifest_id: UUID) -> Mapping[str, int]:
    files = orjson.loads(Manifest.objects.get(pk=manifest_id).data)["files"]
    return {sha256: size for _, sha256, size, _ in files}


def upload_to(manifest: Manifest) -> IncomingUpload:
    return IncomingUpload(manifest.user_id, sizes_in(manifest))


def inputs_progress(manifest: Manifest) -> Progress:
    """It asks the store too, so that submitting again mends a file that has been lost."""
    upload = upload_to(manifest)
    places = known_places(manifest.user_id, upload.sizes)
    release_connection()
    with store_errors():
        stored = stored_sizes({place.file for place in places})
    present = {
        place.sha256
        for place in places
        if place.size == upload.sizes[place.sha256]
        and place.start + place.size <= (stored[place.file] or 0)
    }
    return progress_of(upload, present)


def manifest_for_job(manifest_id: UUID | None, actor: Actor) -> Manifest:
    """In a submission's transaction. With no id, that of an empty tree."""
    if manifest_id is None:
        return declare_inputs([], actor=actor)
    user = actor.require_user()
    files_sql.keep_blobs(user=user.pk)
    manifest = Manifest.objects.filter(pk=manifest_id, user=user).defer("data").first()
    if manifest is None:
        raise ValidationError({"inputs": UNKNOWN.format(manifest_id)}, "no_manifest")
    sizes = sizes_in(manifest)
    present = {each.sha256: each.size for each in known_places(user.pk, sizes)}
    if missing := {key for key, size in sizes.items() if present.get(key, 0) != size}:
        paths = [entry.path for entry in entries_of(manifest) if entry.sha256 in missing]
        problem = f"Still to be uploaded: {count_of(len(paths), 'file')}, from {paths[0]!r} on."
        raise ValidationError({"inputs": problem}, "missing_blobs")
    return manifest
