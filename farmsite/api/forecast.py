"""When jobs will finish, what some changes would do to that, and making those changes."""

from collections.abc import Sequence
from datetime import UTC

from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from farmsite.wrangling.forecast.applying import apply_changes
from farmsite.wrangling.forecast.changes import ChangesSerializer
from farmsite.wrangling.forecast.comparison import play_both, run_what_if
from layers.forecast.changes import Change
from sessions.access.viewsets import FarmViewSet, ReasonSerializer


def _time(source: str, help_text: str = "") -> serializers.DateTimeField:
    return serializers.DateTimeField(source=source, allow_null=True, help_text=help_text or None)


class OutcomeSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    deadline = serializers.DateTimeField(allow_null=True)
    start = _time("after.start", "When it first holds cores; `at`, if it does already.")
    finish = _time("after.finish", "The best single figure.")
    earliest = _time("after.earliest")
    latest = _time("after.latest")
    finish_before = _time("before.finish", "Without the changes.")
    late = serializers.BooleanField(
        allow_null=True, help_text="Null if it has a deadline, and the forecast cannot tell."
    )
    late_before = serializers.BooleanField(allow_null=True)
    borrowed = serializers.BooleanField(
        source="after.borrowed", help_text="Some of its frame times come from like past work."
    )
    why_not = serializers.CharField(source="after.why_not", help_text="Why a time is null.")


class ForecastSerializer(serializers.Serializer):
    at = serializers.DateTimeField(help_text="When the farm was read.")
    changes = serializers.ListField(child=serializers.CharField(), help_text="Each, in words.")
    jobs = OutcomeSerializer(many=True, help_text="Every active job, by id.")


class ApplySerializer(ChangesSerializer, ReasonSerializer):
    pass


class AppliedSerializer(serializers.Serializer):
    applied = serializers.ListField(child=serializers.CharField(), help_text="Each, in words.")


def write_answer(changes: Sequence[Change], sentences: list[str]) -> bytes:
    """For the forecaster to call: serializing a large farm's jobs takes seconds too."""
    with timezone.override(UTC):
        answer = ForecastSerializer(play_both(changes)._asdict() | {"changes": sentences})
        return JSONRenderer().render(answer.data)


class ForecastViewSet(FarmViewSet):
    @extend_schema(request=ChangesSerializer, responses={200: ForecastSerializer})
    def forecast(self, request: Request) -> HttpResponse:
        """When each active job would finish with these changes, and without. It changes nothing."""
        asked = self.parse(ChangesSerializer)["changes"]
        changes, sentences = [each.change for each in asked], [each.sentence for each in asked]
        answer = run_what_if(write_answer, changes, sentences, actor=self.actor)
        return HttpResponse(answer, "application/json")

    @extend_schema(request=ApplySerializer, responses={200: AppliedSerializer})
    def apply(self, request: Request) -> Response:
        """Make the changes, all or none, each as its own edit would. Hosts cannot be added."""
        body = self.parse(ApplySerializer)
        applied = apply_changes(body["changes"], actor=self.actor, reason=body["reason"])
        return self.reply({"applied": applied}, AppliedSerializer)
