"""The shift's report: as JSON, as plain text, or its usage as CSV."""

from typing import Any

from django.http import HttpResponse
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from farmsite.wrangling.handover import DEFAULT_SINCE, Shift, read_since
from farmsite.wrangling.handover_files import report_text, usage_csv
from layers.api.notes import NoteSerializer
from layers.api.work import CountsSerializer
from sessions.api.history import AuditEntrySerializer, EventSerializer
from sessions.common.values.fields import StrictSerializer, validated
from sessions.common.values.moments import typed_in


class HandoverQuerySerializer(StrictSerializer):
    since = serializers.CharField(
        default=DEFAULT_SINCE, allow_blank=True, help_text="A time, or a duration before now."
    )
    zone = serializers.CharField(
        default="", allow_blank=True, help_text="Of `since`, and of the text's times."
    )
    format = serializers.ChoiceField(["json", "text", "csv"], default="json")


class ShiftJobSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="pk")
    name = serializers.CharField(source="session.name")
    user = serializers.CharField(source="session.user.username")
    state = serializers.CharField()
    pinned = serializers.BooleanField()
    counts = CountsSerializer()
    deadline = serializers.DateTimeField(source="session.deadline", allow_null=True)
    ended_at = serializers.DateTimeField(source="session.ended_at", allow_null=True)


class KilledJobSerializer(ShiftJobSerializer):
    killed_by = serializers.CharField(source="killer", allow_null=True)
    reason = serializers.CharField(source="why", allow_null=True)


class EatenSerializer(serializers.Serializer):
    job = serializers.IntegerField(source="job_id")
    name = serializers.CharField(source="job", help_text="The job's.")
    layer = serializers.CharField()
    frames = serializers.IntegerField()
    range = serializers.CharField()
    at = serializers.DateTimeField()


class HostOutSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    status = serializers.CharField()
    lock_reason = serializers.CharField()
    quarantine_reason = serializers.CharField()


class UseSerializer(serializers.Serializer):
    pool = serializers.CharField()
    user = serializers.CharField()
    core_hours = serializers.FloatField()


class ShiftUsageSerializer(serializers.Serializer):
    since = serializers.DateTimeField(help_text="The report's, or as late as the next midnight.")
    core_hours = serializers.FloatField(source="total")
    results = UseSerializer(source="rows", many=True)


def listing(row: type[serializers.Serializer], name: str, **options: Any) -> Any:
    """The first rows as `results`, and how many there are."""
    fields = {"total": serializers.IntegerField(), "results": row(source="rows", many=True)}
    return inline_serializer(f"Shift{name}", fields, **options)


class HandoverSerializer(serializers.Serializer):
    since = serializers.DateTimeField()
    until = serializers.DateTimeField()
    counts = serializers.DictField(
        child=serializers.IntegerField(),
        help_text="Jobs finished, failed, killed, late and active.",
    )
    finished = listing(ShiftJobSerializer, "Finished")
    failed = listing(ShiftJobSerializer, "Failed")
    killed = listing(KilledJobSerializer, "Killed")
    late = listing(ShiftJobSerializer, "Late")
    eaten = listing(EatenSerializer, "Eaten")
    notes = listing(NoteSerializer, "Notes")
    hosts_out = listing(HostOutSerializer, "HostsOut")
    events = listing(EventSerializer, "Events", source="by_farm")
    actions = listing(AuditEntrySerializer, "Actions", source="first_actions")
    usage = ShiftUsageSerializer()


@method_decorator(never_cache, "get")
class HandoverView(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # `format` is ours to read, and a refusal is JSON in any format.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        parameters=[HandoverQuerySerializer],
        responses={
            (200, "application/json"): HandoverSerializer,
            (200, "text/plain"): OpenApiTypes.STR,
            (200, "text/csv"): OpenApiTypes.STR,
        },
    )
    def get(self, request: Request, **fixed: str) -> HttpResponse:
        """What happened since a given time, for the next shift. Each list has its first 500."""
        query = validated(HandoverQuerySerializer, request.query_params.dict() | fixed)
        zone = query["zone"] or request.headers.get("Time-Zone", "")
        try:
            with typed_in(zone):
                shift = Shift(read_since(query["since"]))
        except ValueError as error:
            raise serializers.ValidationError({"since": str(error)}) from None
        if query["format"] == "text":
            return HttpResponse(report_text(shift, zone), "text/plain; charset=utf-8")
        if query["format"] == "csv":
            saved_as = f'attachment; filename="usage-{shift.until:%Y-%m-%d}.csv"'
            headers = {"Content-Disposition": saved_as}
            return HttpResponse(usage_csv(shift), "text/csv; charset=utf-8", headers=headers)
        return Response(HandoverSerializer(shift).data)
