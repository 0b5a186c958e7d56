"""The accounts: as pages of JSON, or all at once as CSV."""

import io
from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from typing import Any

from django.core import signing
from django.http import HttpResponseBase
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from sessions.common.api.paging import MAX_PAGE_SIZE
from sessions.common.api.streams import BLOCK, DownloadResponse
from sessions.common.spreadsheets import UTF8_MARK, write_csv
from sessions.common.values.fields import validated
from sessions.usage.days import today
from sessions.usage.questions import QuestionSerializer, question_of
from sessions.usage.totals import AMOUNTS, Row, Usage

DECIMALS = 6  # Of an hour: a few milliseconds.


class UsageQuerySerializer(QuestionSerializer):
    format = serializers.ChoiceField(["json", "csv"], default="json", help_text="CSV has no pages.")
    page_size = serializers.IntegerField(
        min_value=1, max_value=MAX_PAGE_SIZE, default=MAX_PAGE_SIZE
    )
    cursor = serializers.CharField(default="", help_text="Part of a page's `next` URL.")


class UsageRowSerializer(serializers.Serializer):
    """It has a key for each name in `group_by`."""

    day = serializers.DateField(required=False)
    show = serializers.CharField(required=False)
    shot = serializers.CharField(required=False)
    user = serializers.CharField(required=False)
    pool = serializers.CharField(required=False)
    host = serializers.CharField(required=False)
    core_hours = serializers.FloatField(help_text="Cores times hours, from granted to ended.")
    gpu_hours = serializers.FloatField()
    wasted_core_hours = serializers.FloatField(
        help_text="The part of core_hours that failed, preempted and lost attempts took."
    )
    frames = serializers.IntegerField(help_text="That succeeded.")


class UsagePageSerializer(serializers.Serializer):
    since = serializers.DateTimeField(allow_null=True, help_text="The moment that was meant.")
    until = serializers.DateTimeField(allow_null=True, help_text="The first that is left out.")
    results = UsageRowSerializer(many=True)
    next = serializers.URLField(allow_null=True)


@method_decorator(never_cache, "get")
class UsageView(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # This view reads `format` itself, and its refusals are always JSON.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        parameters=[UsageQuerySerializer],
        responses={
            (200, "application/json"): UsagePageSerializer,
            (200, "text/csv"): OpenApiTypes.STR,
        },
    )
    def get(self, request: Request) -> HttpResponseBase:
        """What was used, with what still runs. Ordered by day, then by the other groups."""
        query = validated(UsageQuerySerializer, request.query_params)
        usage = Usage(question_of(query))
        if query["format"] == "csv":
            saved_as = {"Content-Disposition": f'attachment; filename="usage-{today()}.csv"'}
            return DownloadResponse(
                _csv(usage), content_type="text/csv; charset=utf-8", headers=saved_as
            )
        size, salt = query["page_size"], f"usage by {usage.keys}"
        rows = usage.page(size + 1, _read_cursor(query["cursor"], salt, usage.keys))
        following = None
        if len(rows) > size:
            cursor = signing.dumps([str(rows[size - 1][key]) for key in usage.keys], salt=salt)
            following = replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        page = {
            "since": query["since"] and usage.since,
            "until": query["until"] and usage.until,
            "results": [_rounded(row) for row in rows[:size]],
            "next": following,
        }
        return Response(UsagePageSerializer(page).data)


def _read_cursor(cursor: str, salt: str, keys: list[str]) -> list[Any]:
    try:
        after = signing.loads(cursor, salt=salt) if cursor else []
    except signing.BadSignature:
        problem = "Use the `next` URL of this list as it is."
        raise serializers.ValidationError({"cursor": problem}) from None
    return [date.fromisoformat(after[0]), *after[1:]] if after and "day" in keys else after


def _rounded(row: Row) -> Row:
    return row | {name: round(row[name], DECIMALS) for name in AMOUNTS}


def _csv(usage: Usage) -> Iterator[bytes]:
    """Through a file, so that a slow reader holds no database connection."""
    columns = [*usage.question.group_by, *AMOUNTS]
    rows = ([row[name] for name in columns] for row in map(_rounded, usage.rows()))
    with io.TextIOWrapper(TemporaryFile(), "utf-8", newline="") as file:
        write_csv(file, chain([columns], rows))

        def blocks() -> Iterator[bytes]:
            file.seek(0)
            return iter(partial(file.buffer.read, BLOCK), b"")

        # Excel needs the mark only beyond ASCII, and it trips many scripts.
        if not all(block.isascii() for block in blocks()):
            yield UTF8_MARK.encode()
        yield from blocks()
