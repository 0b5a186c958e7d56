from typing import Any, get_args

import django_filters
from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from sessions.access.viewsets import FarmViewSet, action_route
from sessions.agents.logs import read_log
from sessions.api.driver_messages import LaunchSerializer
from sessions.common.api.filters import AnyOfFilter, IdFilter
from sessions.common.values.fields import CommandField, CoresField
from sessions.drivers import actions
from sessions.hosts.phases import processes_of
from sessions.models import Cause, Demand, Grant
from sessions.protocol import Phase
from sessions.providers import started_with
from sessions.usage.labels import with_labels

MOST_DEMANDS_NAMED = 2000


class TransferSerializer(serializers.Serializer):
    done = serializers.IntegerField(help_text="Bytes.")
    total = serializers.IntegerField(help_text="The bytes that the other side lacked.")
    trouble = serializers.CharField(help_text="What holds it up, or empty.")


class PhaseFields(serializers.Serializer):
    """For an object that has been given its attempt's `process_now`, from `processes_of`."""

    phase = serializers.CharField(
        source="process_now.phase",
        allow_null=True,
        help_text=f"Of a live attempt, at the last heartbeat: {', '.join(get_args(Phase))}.",
    )
    transfer = TransferSerializer(
        source="process_now.transfer", allow_null=True, help_text="In fetch and upload."
    )


class GrantListSerializer(serializers.ListSerializer):
    def to_representation(self, data: Any) -> list[Any]:
        grants = list(data)
        self.started, self.processes = started_with(grants), processes_of(grants)
        return super().to_representation(grants)


class GrantSerializer(PhaseFields, serializers.ModelSerializer):
    host = serializers.CharField(source="host.name")
    user = serializers.CharField(read_only=True)
    pool = serializers.CharField(read_only=True, help_text="When it was booked.")
    show = serializers.CharField(read_only=True, help_text="When it was booked.")
    shot = serializers.CharField(read_only=True, help_text="When it was booked.")
    cores = CoresField(source="millicores")
    cause = serializers.SerializerMethodField(help_text="Null until the grant has ended.")
    command = CommandField(source="started.command", allow_null=True, help_text="As started.")
    workdir = serializers.CharField(source="started.workdir", allow_null=True)
    env = serializers.SerializerMethodField(help_text="Null but for its owner and wranglers.")

    class Meta:
        model = Grant
        fields = [
            "id",
            "session",
            "user",
            "pool",
            "show",
            "shot",
            "host",
            "parent",
            "state",
            "slot",
            "queued",
            "phase",
            "transfer",
            "cores",
            "memory",
            "gpus",
            "gpu_memory",
            "cause",
            "diagnostic",
            "error_line",
            "exit_code",
            "peak_memory",
            "run_time",
            "granted_at",
            "started_at",
            "ended_at",
            "command",
            "workdir",
            "env",
        ]
        extra_kwargs = {
            "parent": {"read_only": True, "help_text": "The reservation's grant that it is inside."}
        }
        list_serializer_class = GrantListSerializer

    def to_representation(self, grant: Any) -> dict[str, Any]:
        if isinstance(self.parent, GrantListSerializer):
            started, processes = self.parent.started, self.parent.processes
        else:
            started, processes = started_with([grant]), processes_of([grant])
        grant.started, grant.process_now = started.get(grant.pk), processes.get(grant.uuid)
        return super().to_representation(grant)

    def get_env(self, grant: Any) -> dict[str, str] | None:
        may_see = self.context["actor"].may_change(grant.session.user_id, grant.session_id)
        return grant.started.env if grant.started and may_see else None

    def get_cause(self, grant: Grant) -> str | None:
        return grant.cause if grant.ended_at else None


class LogQuerySerializer(serializers.Serializer):
    offset = serializers.IntegerField(
        min_value=0, max_value=2**53, default=0, help_text="The first byte wanted."
    )
    limit = serializers.IntegerField(
        min_value=1, max_value=2**53, required=False, help_text="The most bytes wanted."
    )


LOG_RESPONSE = {(200, "text/plain"): OpenApiTypes.STR}
LOG_HEADERS = [
    OpenApiParameter(name, kind, OpenApiParameter.HEADER, description=text, response=[200])
    for name, kind, text in [
        ("X-Log-Offset", int, "The `offset` to ask for next."),
        ("X-Log-Complete", bool, "The attempt has ended, and its log has no more bytes."),
    ]
]


def log_response(grant: Grant | None, offset: int, limit: int | None = None) -> HttpResponse:
    # The grant was read first and its chunks are stored before its end, so none can follow.
    log = read_log(grant, offset, limit) if grant else b""
    complete = grant is not None and grant.ended_at is not None and len(log) != limit
    headers = {
        "X-Log-Offset": str(offset + len(log)),
        "X-Log-Complete": "true" if complete else "false",
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(log, content_type="text/plain; charset=utf-8", headers=headers)


class GrantFilters(django_filters.FilterSet):
    session = IdFilter(method="of_session")
    job = IdFilter(method="of_session")
    host = django_filters.CharFilter("host__name")
    state = AnyOfFilter(choices=Grant.State.choices, method="in_states")
    cause = AnyOfFilter(choices=Cause.choices)

    def of_session(self, grants: QuerySet[Grant], name: str, session_id: int) -> QuerySet[Grant]:
        """Grants are indexed by demand. Given the ids, PostgreSQL knows which demands are large.

        With a join it would expect few grants, and sort all of a large job's for every page.
        """
        demands = Demand.objects.filter(session=session_id).values_list("pk", flat=True)
        ids = list(demands[:MOST_DEMANDS_NAMED])
        return grants.filter(demand__in=ids if len(ids) < MOST_DEMANDS_NAMED else demands)

    def in_states(self, grants: QuerySet[Grant], name: str, states: list[str]) -> QuerySet[Grant]:
        if states and Grant.State.ENDED not in states:
            grants = grants.filter(ended_at=None)  # The condition of the live grants' indexes.
        return grants.filter(state__in=states) if states else grants


class GrantViewSet(FarmViewSet):
    """Room on a host, held now or in the past. Every attempt at a frame is one."""

    queryset = with_labels(Grant.objects.select_related("host", "session", "demand"))
    serializer_class = GrantSerializer
    filterset_class = GrantFilters

    revoke = action_route(
        "revoke", actions.revoke_grant, "Take it back, stopping its process. For wranglers."
    )

    @extend_schema(parameters=[LogQuerySerializer, *LOG_HEADERS], responses=LOG_RESPONSE)
    @action(["get"], detail=True)
    def log(self, request: Request, pk: str) -> HttpResponse:
        """The bytes that the process wrote."""
        return log_response(self.find_plain(), **self.parse_query(LogQuerySerializer))

    @extend_schema(request=LaunchSerializer)
    @action(["post"], detail=True)
    def launch(self, request: Request, pk: str) -> Response:
        """Start a command in a grant that a driver holds. The grant ends when it does."""
        actions.launch(self.object_id, self.parse(LaunchSerializer), actor=self.actor)
        return self.reply_fresh(self.object_id)
