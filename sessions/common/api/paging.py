"""Keyset paging: no COUNT, no OFFSET, and no row skipped or repeated as others come and go."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import F, Q, QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from sessions.common.values.fields import validated

DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000


class PageQuerySerializer(serializers.Serializer):
    page_size = serializers.IntegerField(
        min_value=1, max_value=MAX_PAGE_SIZE, default=DEFAULT_PAGE_SIZE
    )
    cursor = serializers.CharField(default="")


class KeysetPagination(BasePagination):
    """Pages a queryset by its own ordering, which must be of integers and end in a unique one.

    DRF's cursor holds one column, and dispatch order takes several. A list in order of name is
    short, and is paged by position.
    """

    next_url: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        query = validated(PageQuerySerializer, request.query_params)
        size, cursor = query["page_size"], query["cursor"]
        if isinstance(queryset, QuerySet) and queryset.query.order_by != ("name",):
            rows, last_key = self._page_of_queryset(queryset, cursor, size, view)
        else:
            rows, last_key = _page_of_sequence(queryset, cursor, size)
        if last_key:
            cursor = "_".join(map(str, last_key))
            self.next_url = replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        return rows

    def stretches(self, queryset: QuerySet[Any], after: list[int], view: Any) -> Iterator[Q]:
        """Filters to try until one fills the page, each for a longer start of the list's rest."""
        yield Q()

    def _page_of_queryset(
        self, queryset: QuerySet[Any], cursor: str, size: int, view: Any
    ) -> tuple[list[Any], list[int] | None]:
        ordering = [str(column) for column in queryset.query.order_by] or ["pk"]
        keys = {f"page_key_{i}": F(column.lstrip("-")) for i, column in enumerate(ordering)}
        after = _read(cursor, len(keys)) if cursor else []
        later, tied = Q(), Q()
        for key, column, value in zip(keys, ordering, after, strict=False):
            later |= tied & Q(**{f"{key}__{'lt' if column.startswith('-') else 'gt'}": value})
            tied &= Q(**{key: value})
        rest = queryset.annotate(**keys).order_by(*ordering).filter(later)
        for stretch in self.stretches(queryset, after, view):
            rows = list(rest.filter(stretch)[: size + 1])
            if len(rows) > size:
                return rows[:size], [getattr(rows[size - 1], key) for key in keys]
        return rows, None

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next_url})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {
                "results": schema,
                "next": {"type": "string", "format": "uri", "nullable": True},
            },
        }

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        sizes = {"minimum": 1, "maximum": MAX_PAGE_SIZE, "default": DEFAULT_PAGE_SIZE}
        return [
            {"name": "page_size", "in": "query", "schema": {"type": "integer", **sizes}},
            {
                "name": "cursor",
                "in": "query",
                "description": "Part of a page's `next` URL.",
                "schema": {"type": "string"},
            },
        ]


def _page_of_sequence(
    items: Sequence[Any], cursor: str, size: int
) -> tuple[list[Any], list[int] | None]:
    start = _read(cursor, 1)[0] if cursor else 0
    return list(items[start : start + size]), [start + size] if len(items) > start + size else None


def _read(cursor: str, length: int) -> list[int]:
    parts = cursor.split("_")
    if len(parts) != length or not all(re.fullmatch(r"-?[0-9]{1,19}", part) for part in parts):
        raise serializers.ValidationError({"cursor": "Use the `next` URL of this list as it is."})
    return [int(part) for part in parts]
