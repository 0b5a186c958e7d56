"""`manifests/`: how a user's inputs reach the store. A host's outputs come the same way."""

from typing import Any
from uuid import UUID

from django.conf import settings
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from layers.api.downloads import BYTES
from layers.models import Manifest
from layers.store.entries import parse_entries
from layers.store.inputs import declare_inputs, inputs_progress, renew_manifest, upload_to
from layers.store.uploads import IncomingUpload, receive_batch, receive_blob
from sessions.access.requests import actor_for
from sessions.common.api.streams import body_blocks, whole_body
from sessions.common.values.fields import StrictSerializer, validated
from sessions.manifests import BATCH_BYTES, MAX_MANIFEST_BYTES, Entry

BYTES_REQUEST = {BYTES: OpenApiTypes.BINARY}


class EntriesSerializer(serializers.Serializer):
    files = serializers.ListField(
        child=serializers.ListField(min_length=4, max_length=4),
        help_text="Each is `[path, sha256, size, executable]`.",
    )


class UploadProgressSerializer(serializers.Serializer):
    missing = serializers.ListField(child=serializers.CharField(), help_text="The hashes to send.")
    partial = serializers.DictField(  # type: ignore[assignment]
        child=serializers.IntegerField(), help_text="By hash, the bytes that came before a cut."
    )


class ManifestSerializer(UploadProgressSerializer):
    id = serializers.UUIDField()
    files = serializers.IntegerField(help_text="How many.")
    size = serializers.IntegerField()


class SizeLimitsSerializer(serializers.Serializer):
    max_file_size = serializers.IntegerField(help_text="In bytes.")
    max_upload_size = serializers.IntegerField(help_text="Of all the files in one manifest.")


class OffsetSerializer(StrictSerializer):
    offset = serializers.IntegerField(min_value=0, max_value=2**62, default=0)


class Unparsed(BaseParser):
    """The CSRF check has DRF parse the body, which is left for the view to stream."""

    media_type = "*/*"

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        return {}


class FileView(APIView):
    parser_classes = [Unparsed]

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)

    def entries(self) -> list[Entry]:
        return parse_entries(whole_body(self.request._request, MAX_MANIFEST_BYTES))

    def upload(self) -> IncomingUpload:
        raise NotImplementedError


class BatchView(FileView):
    @extend_schema(request=BYTES_REQUEST, responses={204: None})
    def post(self, request: Request, **ids: Any) -> Response:
        """Send small blobs, each after a line of its hash and its size. 8 MB at most."""
        upload = self.upload()
        receive_batch(upload, whole_body(request._request, BATCH_BYTES))
        return Response(status=204)


class BlobView(FileView):
    @extend_schema(
        request=BYTES_REQUEST,
        parameters=[OpenApiParameter("offset", int, description="Where the body starts.")],
        responses={204: None, 202: OffsetSerializer},
    )
    def put(self, request: Request, sha256: str, **ids: Any) -> Response:
        """Send one blob of any size, or its rest. A 202 says how much of it has come."""
        upload = self.upload()
        offset = validated(OffsetSerializer, request.query_params.dict())["offset"]
        held = receive_blob(upload, sha256, offset, body_blocks(request._request))
        return Response(status=204) if held is None else Response({"offset": held}, 202)


class InputsView(FileView):
    def manifest(self) -> Manifest:
        return renew_manifest(self.kwargs["manifest"], actor=actor_for(self.request, "api"))

    def upload(self) -> IncomingUpload:
        return upload_to(self.manifest())

    def reply(self, manifest: Manifest, status: int = 200) -> Response:
        about = {"id": manifest.pk, "files": manifest.files, "size": manifest.size}
        return Response(about | inputs_progress(manifest)._asdict(), status)


class ManifestsView(InputsView):
    @extend_schema(
        request={"application/json": EntriesSerializer}, responses={201: ManifestSerializer}
    )
    def post(self, request: Request) -> Response:
        """Declare a job's inputs, and learn which of their blobs to send."""
        return self.reply(declare_inputs(self.entries(), actor=actor_for(request, "api")), 201)


class ManifestView(InputsView):
    @extend_schema(responses=ManifestSerializer)
    def get(self, request: Request, manifest: UUID) -> Response:
        """What is still to be sent."""
        return self.reply(self.manifest())


class SizeLimitsView(APIView):
    @extend_schema(responses=SizeLimitsSerializer)
    def get(self, request: Request) -> Response:
        """The sizes that this farm takes, so that a client need not hash what would be refused."""
        file, upload = settings.FARM_MAX_FILE_SIZE, settings.FARM_MAX_UPLOAD_SIZE
        return Response({"max_file_size": file, "max_upload_size": upload})


class InputBatchView(InputsView, BatchView):
    pass


class InputBlobView(InputsView, BlobView):
    pass
