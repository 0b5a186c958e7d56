"""Answers that are a file's bytes. A browser saves them, and never shows them as a page."""

import re
from collections.abc import Iterable
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from layers.store.reading import Place, read
from sessions.common.api.streams import DownloadResponse

BYTES = "application/octet-stream"
BYTES_RESPONSE: dict[Any, Any] = {(200, BYTES): OpenApiTypes.BINARY}
RANGE_RESPONSES = {**BYTES_RESPONSE, (206, BYTES): OpenApiTypes.BINARY, 416: None}
ONE_RANGE = re.compile(r"bytes=(?:([0-9]{1,19})-([0-9]{0,19})|-([0-9]{1,19}))")


def attachment(blocks: Iterable[bytes], name: str, status: int = 200) -> HttpResponseBase:
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cache-Control": "private, no-store",
        "X-Accel-Buffering": "no",  # Or nginx would copy it to its own disk first.
    }
    return DownloadResponse(blocks, status=status, content_type=BYTES, headers=headers)


def blob_response(request: Request, place: Place, name: str) -> HttpResponseBase:
    etag = f'"{place.sha256}"'
    wanted = None
    if request.headers.get("If-Range", etag) == etag:
        wanted = _range(request.headers.get("Range", ""), place.size)
    if wanted is None:
        response = attachment(read(place), name)
    elif wanted:
        response = attachment(read(place, wanted.start, len(wanted)), name, 206)
        response["Content-Range"] = f"bytes {wanted.start}-{wanted[-1]}/{place.size}"
    else:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{place.size}"})
    response["Content-Length"] = len(wanted) if wanted else place.size
    response["Accept-Ranges"], response["ETag"] = "bytes", etag
    return response


def _range(header: str, size: int) -> range | None:
    """None for a header that HTTP lets a server ignore: a malformed one, or several ranges."""
    if not (found := ONE_RANGE.fullmatch(header)):
        return None
    first, last, tail = found.groups()
    if tail:
        return range(max(size - int(tail), 0), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)
