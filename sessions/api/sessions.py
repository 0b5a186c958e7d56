from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from sessions.access.viewsets import FarmViewSet, action_route
from sessions.api import driver_messages as messages
from sessions.common.api.filters import AnyOfFilter, NameFilters
from sessions.common.api.long_poll import hold
from sessions.common.values.fields import DurationField, MomentField, NameField, StrictSerializer
from sessions.drivers import actions
from sessions.models import Demand, DriverEvent, DriverRequest, Grant, RequestCounters, Session
from sessions.why.demands import why_session
from sessions.why.serializers import WhySerializer

MOST_EVENTS_PER_HEARTBEAT = 1000
LONGEST_TIMEOUT = 7 * 86400


class SessionSettingsSerializer(StrictSerializer):
    name = NameField()
    url = NameField(max_length=2000, allow_blank=True, default="", help_text="The driver's page.")
    priority = serializers.IntegerField(
        min_value=0, max_value=100, required=False, help_text="Unset: 50, or its pool's ceiling."
    )
    deadline = MomentField(default=None, allow_null=True)


class NewSessionSerializer(SessionSettingsSerializer):
    pool = NameField(default="default")
    no_preempt = serializers.BooleanField(default=False)
    timeout = DurationField(default=300, help_text="The longest silence that it survives.")
    reservation = messages.whole_number(default=None, allow_null=True, help_text="One of yours.")

    def validate_timeout(self, timeout: float) -> float:
        if not 1 <= timeout <= LONGEST_TIMEOUT:
            raise serializers.ValidationError("A timeout is from 1 second to 7 days.")
        return timeout


class SessionSerializer(serializers.ModelSerializer):
    user = serializers.CharField(source="user.username")
    pool = serializers.CharField(source="pool.name")
    reservation = serializers.IntegerField(source="inside_id", allow_null=True)
    url = serializers.CharField(source="driver_session.url", allow_null=True)
    address = serializers.CharField(source="driver_session.address", allow_null=True)
    timeout = serializers.FloatField(source="driver_session.timeout", allow_null=True)
    seen_at = serializers.DateTimeField(source="driver_session.seen_at", allow_null=True)
    counters = serializers.SerializerMethodField(help_text="By type; only a driver has any.")

    class Meta:
        model = Session
        fields = [
            "id",
            "kind",
            "name",
            "url",
            "user",
            "address",
            "pool",
            "reservation",
            "priority",
            "deadline",
            "no_preempt",
            "timeout",
            "status",
            "counters",
            "started_at",
            "seen_at",
            "ended_at",
        ]

    def get_counters(self, session: Session) -> dict[str, dict[str, int]]:
        return {
            row.resource_type: {name: getattr(row, name) for name in RequestCounters.NAMES}
            for row in session.counters.all()
        }


class SessionFilters(NameFilters):
    kind = AnyOfFilter(choices=Session.Kind.choices)
    status = AnyOfFilter(choices=Session.Status.choices)
    user = django_filters.CharFilter("user__username")
    pool = django_filters.CharFilter("pool__name")


class RequestQuerySerializer(serializers.Serializer):
    state = serializers.ListField(
        child=serializers.ChoiceField(DriverRequest.State.choices),
        default=list,
        help_text="By default, all but `released`.",
    )


class SessionViewSet(FarmViewSet):
    """Accounts with the scheduler, newest first. Only a driver's can be changed here."""

    queryset = (
        Session.objects.select_related("user", "pool", "driver_session")
        .prefetch_related("counters")
        .order_by("-pk")
    )
    serializer_class = SessionSerializer
    filterset_class = SessionFilters

    end = action_route(
        "end",
        actions.end_session,
        "End the session for good, releasing everything.",
        messages.EndSerializer,
    )

    @extend_schema(request=NewSessionSerializer, responses={201: SessionSerializer})
    def create(self, request: Request) -> Response:
        session = actions.open_session(self.parse(NewSessionSerializer), actor=self.actor)
        return self.reply_fresh(session.pk, 201)

    @extend_schema(request=SessionSettingsSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        changes, reason = self.parse_with_reason(SessionSettingsSerializer, partial=True)
        actions.update_session(self.object_id, changes, actor=self.actor, reason=reason)
        return self.reply_fresh(self.object_id)

    @extend_schema(
        parameters=[RequestQuerySerializer], responses=messages.RequestSerializer(many=True)
    )
    @action(["get"], detail=True)
    def requests(self, request: Request, pk: str) -> Response:
        """The session's requests, in order of their ids."""
        states = self.parse(RequestQuerySerializer, request.query_params)["state"]
        states = states or [*DriverRequest.OPEN, DriverRequest.State.FINISHED]
        found = self.find_plain().driver_requests.filter(state__in=states)
        return self.reply_page(_demands_of(found), messages.RequestSerializer, filters=["state"])

    @extend_schema(
        request=messages.NewRequestsSerializer, responses={201: messages.RequestListSerializer}
    )
    @requests.mapping.post
    def add_requests(self, request: Request, pk: str) -> Response:
        """Ask for resources. Answers with these requests as they now stand."""
        specs = self.parse(messages.NewRequestsSerializer)["requests"]
        actions.add_requests(self.object_id, specs, actor=self.actor)
        stored = actions.unreleased(self.object_id, [spec["number"] for spec in specs])
        page = {"results": _demands_of(stored), "next": None}
        return self.reply(page, messages.RequestListSerializer, 201)

    @extend_schema(request=messages.HeartbeatSerializer, responses=messages.NewsSerializer)
    @action(["post"], detail=True)
    def heartbeat(self, request: Request, pk: str) -> Response:
        """Every live grant, and the events after `cursor`, waiting up to `wait` for one."""
        asked = self.parse(messages.HeartbeatSerializer)
        driver = actions.beat(self.object_id, actor=self.actor)
        news = _news(self.object_id, asked["cursor"] or 0)
        if not news["events"]:
            # Each time that it is asked again is a beat, so a waiting driver never times out.
            hold(request, asked["wait"], ask_again_after=min(driver.timeout / 3, 20))
        return self.reply(news, messages.NewsSerializer)

    @extend_schema(request=messages.ReleaseSerializer)
    @action(["post"], detail=True)
    def release(self, request: Request, pk: str) -> Response:
        """Drop requests in any state, stopping their commands. Unknown ids are ignored."""
        ids = self.parse(messages.ReleaseSerializer)["ids"]
        actions.release_requests(self.object_id, ids, actor=self.actor)
        return self.reply_fresh(self.object_id)

    @extend_schema(responses=WhySerializer)
    @action(["get"], detail=True)
    def why(self, request: Request, pk: str) -> Response:
        """Why its first pending request waits."""
        return self.reply(why_session(self.find_plain()), WhySerializer)


def _demands_of(requests: Any) -> Any:
    demands = Demand.objects.filter(driver_request__in=requests)
    return demands.select_related("driver_request", "session").order_by("dispatch_order", "pk")


def _news(session_id: int, cursor: int) -> dict[str, Any]:
    own = DriverEvent.objects.filter(session=session_id)
    later = own.filter(number__gt=cursor).select_related("request__grant__host").order_by("number")
    events = list(later[:MOST_EVENTS_PER_HEARTBEAT])
    if cursor and not events and not own.filter(number=cursor).exists():
        raise serializers.ValidationError({"cursor": f"This session has had no event {cursor}."})
    # Read after the events, so that no event is newer than the list.
    grants = Grant.objects.filter(demand__session=session_id, demand__granted__gt=0, ended_at=None)
    return {
        "grants": grants.select_related("host").order_by("unit", "pk"),
        "events": events,
        "cursor": events[-1].number if events else cursor,
    }
