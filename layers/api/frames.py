from typing import Any
from uuid import UUID

import django_filters
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from layers.api import rescue
from layers.api.depends import DependingViewSet
from layers.api.frame_paging import FramePagination
from layers.api.thumbnails import THUMBNAIL_RESPONSE, ThumbnailQuerySerializer, thumbnail_response
from layers.files.pictures import thumbnails_of
from layers.models import Edge, Frame, FrameState, Layer
from layers.models.frames import DISPATCH_ORDER, STALE
from layers.models.selection import frames_in_range
from sessions.api.grants import (
    LOG_HEADERS,
    LOG_RESPONSE,
    GrantSerializer,
    LogQuerySerializer,
    PhaseFields,
    log_response,
)
from sessions.common.api.filters import (
    AnyOfFilter,
    DurationFilter,
    FlagFilter,
    IdFilter,
    SizeFilter,
    TimeFilter,
)
from sessions.hosts.phases import processes_of
from sessions.models import Grant
from sessions.protocol import Process
from sessions.usage.labels import with_labels

ATTEMPT_HEADER = OpenApiParameter(
    "X-Log-Attempt",
    int,
    OpenApiParameter.HEADER,
    description="Which attempt wrote it; 0 if the frame has not started.",
    response=[200],
)


class FrameListSerializer(serializers.ListSerializer):
    def to_representation(self, data: Any) -> list[Any]:
        frames = list(data)
        self.processes = _processes_of(frames)
        return super().to_representation(frames)


def _processes_of(frames: list[Frame]) -> dict[UUID, Process]:
    return processes_of(frame.grant for frame in frames if frame.grant)


class FrameSerializer(PhaseFields, serializers.ModelSerializer):
    """One chunk of a layer. `host` and the fields after it are those of its latest attempt."""

    job = serializers.IntegerField(source="layer.job_id")
    layer_name = serializers.CharField(source="layer.name")
    state = serializers.ChoiceField(FrameState.choices, source="shown_state")
    stale = serializers.BooleanField(
        source="is_stale", help_text="Made from a frame that has since been retried."
    )
    parameters = serializers.DictField(
        child=serializers.CharField(),
        allow_null=True,
        help_text="Those of its task, if its layer is a step of Open Job Description.",
    )
    host = serializers.CharField(source="grant.host.name", allow_null=True)
    progress = serializers.FloatField(
        source="grant.progress", allow_null=True, help_text="0 to 100, while it runs."
    )
    cause = serializers.SerializerMethodField()
    exit_code = serializers.IntegerField(source="grant.exit_code", allow_null=True)
    error_line = serializers.CharField(source="grant.error_line", allow_null=True)
    peak_memory = serializers.IntegerField(source="grant.peak_memory", allow_null=True)
    run_time = serializers.FloatField(source="grant.run_time", allow_null=True)
    started_at = serializers.DateTimeField(source="grant.started_at", allow_null=True)
    ended_at = serializers.DateTimeField(source="grant.ended_at", allow_null=True)

    class Meta:
        model = Frame
        fields = [
            "id",
            "job",
            "layer",
            "layer_name",
            "number",
            "frames",
            "size",
            "parameters",
            "state",
            "stale",
            "left_killed",
            "attempts",
            "retries_used",
            "done_by_hand",
            "overlapped",
            "changed_at",
            "host",
            "phase",
            "transfer",
            "progress",
            "cause",
            "exit_code",
            "error_line",
            "peak_memory",
            "run_time",
            "started_at",
            "ended_at",
        ]
        list_serializer_class = FrameListSerializer

    def to_representation(self, frame: Any) -> dict[str, Any]:
        parent = self.parent
        known = (
            parent.processes if isinstance(parent, FrameListSerializer) else _processes_of([frame])
        )
        frame.process_now = frame.grant and known.get(frame.grant.uuid)
        return super().to_representation(frame)

    def get_cause(self, frame: Frame) -> str | None:
        return frame.grant.cause if frame.grant and frame.grant.ended_at else None


class FrameLogQuerySerializer(LogQuerySerializer):
    attempt = serializers.IntegerField(
        min_value=1, max_value=2**31, required=False, help_text="From 1; the last by default."
    )


class FrameFilters(django_filters.FilterSet):
    job = IdFilter("layer__job")
    layer = IdFilter()
    state = AnyOfFilter(choices=FrameState.choices, method="in_states")
    range = django_filters.CharFilter(method="in_range", help_text="Needs `job` or `layer`.")
    stale = FlagFilter(method="is_stale")
    host = django_filters.CharFilter("grant__host__name")
    min_peak_memory = SizeFilter("grant__peak_memory", "gte")
    max_peak_memory = SizeFilter("grant__peak_memory", "lte")
    min_run_time = DurationFilter("grant__run_time", "gte")
    max_run_time = DurationFilter("grant__run_time", "lte")
    changed_after = TimeFilter("changed_at", "gte")
    changed_before = TimeFilter("changed_at", "lt")

    def in_states(self, frames: Any, name: str, states: list[str]) -> QuerySet[Frame]:
        return frames.in_states(states) if states else frames

    def is_stale(self, frames: QuerySet[Frame], name: str, stale: bool) -> QuerySet[Frame]:
        return frames.filter(STALE if stale else ~STALE)

    def in_range(self, frames: QuerySet[Frame], name: str, text: str) -> QuerySet[Frame]:
        if not (scope := self.layer_scope()):
            raise serializers.ValidationError({"range": "Give a job or a layer with a range."})
        return frames.filter(frames_in_range(Layer.objects.filter(**scope), text))

    def layer_scope(self) -> dict[str, int]:
        """The filters `job` and `layer`, as a filter of layers."""
        given = self.form.cleaned_data
        scope = {"job": given["job"], "pk": given["layer"]}
        return {field: value for field, value in scope.items() if value is not None}


class FrameViewSet(DependingViewSet):
    """Frames, in dispatch order."""

    # Prefetched, not joined: only the page's rows need them, not every row that is sorted.
    queryset = Frame.objects.prefetch_related(
        Prefetch("layer", Layer.objects.only("name", "job", "openjd", "gated")),
        Prefetch(
            "grant",
            Grant.objects.select_related("host__presence").defer(
                "outputs", "host__presence__processes"
            ),
        ),
    ).order_by(*DISPATCH_ORDER)
    serializer_class = FrameSerializer
    filterset_class = FrameFilters
    pagination_class = FramePagination
    level = "frame"
    job_field = "layer__job"
    retry_elsewhere = rescue.retry_elsewhere

    def listed_layers(self) -> QuerySet[Layer]:
        filters = FrameFilters(self.request.query_params, self.queryset)
        filters.is_valid()
        return Layer.objects.filter(**filters.layer_scope())

    def scope(self) -> tuple[int, int, int]:
        return self.find(Frame.objects.values_list("layer__job", "layer", "pk"))

    def naming(self, field: str) -> Q:
        """Also the frame-by-frame and previous-frame dependencies that reach this frame."""
        named = super().naming(field)
        return named | Q(pk__in=Edge.objects.filter(named).values("dependency"))

    @extend_schema(responses=GrantSerializer(many=True))
    @action(["get"], detail=True)
    def attempts(self, request: Request, pk: str) -> Response:
        """Oldest first."""
        attempts = self._attempts().select_related("host", "session", "demand")
        return self.reply_page(with_labels(attempts), GrantSerializer)

    @extend_schema(
        parameters=[FrameLogQuerySerializer, *LOG_HEADERS, ATTEMPT_HEADER], responses=LOG_RESPONSE
    )
    @action(["get"], detail=True)
    def log(self, request: Request, pk: str) -> HttpResponse:
        """The bytes that an attempt wrote. Empty until the frame has started."""
        query = self.parse_query(FrameLogQuerySerializer)
        attempts = list(self._attempts().only("uuid", "ended_at", "log_removed"))
        number = query.pop("attempt", len(attempts))
        if number > len(attempts):
            raise NotFound(f"Frame {pk} has no attempt {number}: it has had {len(attempts)}.")
        response = log_response(attempts[number - 1] if attempts else None, **query)
        response["X-Log-Attempt"] = number
        return response

    @extend_schema(parameters=[ThumbnailQuerySerializer], responses=THUMBNAIL_RESPONSE)
    @action(["get"], detail=True)
    def thumbnail(self, request: Request, pk: str) -> HttpResponse:
        """A small JPEG of a picture that the latest attempt wrote."""
        query = self.parse_query(ThumbnailQuerySerializer)
        thumbnail = thumbnails_of(self.find_plain()).filter(**query).first()
        if thumbnail is None:
            raise NotFound(
                f"Frame {pk} has no such thumbnail. One is made of each PNG, JPEG or EXR in its "
                "layer's outputs, soon after it succeeds."
            )
        return thumbnail_response(request, thumbnail)

    def _attempts(self) -> QuerySet[Grant]:
        frame = self.find_plain()
        return Grant.objects.filter(demand=frame.layer_id, unit__in=frame.units).order_by("pk")
