"""`transfers/`: the routes that agents call, each for one live attempt on their own host."""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.contrib.auth.models import AnonymousUser
from django.http import HttpResponse, HttpResponseBase
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from layers.api.downloads import attachment, blob_response
from layers.api.uploads import BatchView, BlobView, FileView
from layers.models import Manifest
from layers.store import attempts
from layers.store.entries import parse_hashes
from layers.store.reading import Place, read_many
from layers.store.uploads import IncomingUpload
from sessions.access.models import Token
from sessions.access.tokens import find_token
from sessions.common.api.streams import whole_body
from sessions.manifests import batch_header

LONGEST_LIST_OF_HASHES = 2**20


class HostAuthentication(TokenAuthentication):
    """A host's own credential. An enrolment token names no host, so it opens nothing here."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[AnonymousUser, Token]:
        token = find_token(key, Token.Kind.AGENT)
        if token is None or not token.host_name:
            raise AuthenticationFailed("This token is unknown, expired, revoked or not a host's.")
        return AnonymousUser(), token


class IsHost(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return request.auth is not None


class AttemptView(FileView):
    authentication_classes = [HostAuthentication]
    permission_classes = [IsHost]
    schema = None  # They belong to the agents' protocol, and not to the public API.

    def attempt(self) -> attempts.TravellingAttempt:
        token: Any = self.request.auth
        return attempts.find_attempt(self.kwargs["grant"], token.host_name)

    def upload(self) -> IncomingUpload:
        return attempts.upload_from(self.attempt())


class AttemptManifestView(AttemptView):
    def get(self, request: Request, grant: UUID) -> HttpResponse:
        manifest = Manifest.objects.get(pk=self.attempt().manifest_id)
        return HttpResponse(manifest.data, content_type="application/json")


class UpstreamView(AttemptView):
    def get(self, request: Request, grant: UUID) -> Response:
        return Response({"files": attempts.upstream_entries(self.attempt())})


class ReadBlobView(AttemptView):
    def get(self, request: Request, grant: UUID, sha256: str) -> HttpResponseBase:
        [place] = attempts.readable_places(self.attempt(), [sha256])
        return blob_response(request, place, sha256)


class ReadBatchView(AttemptView):
    def post(self, request: Request, grant: UUID) -> HttpResponseBase:
        attempt = self.attempt()
        hashes = parse_hashes(whole_body(request._request, LONGEST_LIST_OF_HASHES))
        return attachment(_batch(attempts.readable_places(attempt, hashes)), "blobs")


def _batch(places: Iterable[Place]) -> Iterator[bytes]:
    for place, blocks in read_many(places):
        yield batch_header(place.sha256, place.size)
        yield from blocks


class OutputsView(AttemptView):
    def get(self, request: Request, grant: UUID) -> Response:
        return Response(attempts.outputs_progress(self.attempt())._asdict())

    def put(self, request: Request, grant: UUID) -> Response:
        self.attempt()  # Before a byte is read, and again once the list has come.
        entries = self.entries()
        attempts.declare_outputs(self.attempt(), entries)
        return self.get(request, grant)


class OutputBatchView(AttemptView, BatchView):
    pass


class OutputBlobView(AttemptView, BlobView):
    pass
