"""Moving a job to the top of its pool, and what that would cost the others."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from farmsite.api.forecast import OutcomeSerializer
from farmsite.wrangling.forecast.comparison import Outcome, compare
from farmsite.wrangling.forecast.effects import moved_jobs
from farmsite.wrangling.rush import preview_rush
from layers.actions.urgency import boost_job
from layers.api.jobs import JobViewSet
from layers.forecast.changes import Change
from layers.forecaster.process import ForecastUnavailable
from sessions.access.viewsets import ReasonSerializer
from sessions.common.values.fields import CoresField, DurationField
from sessions.common.values.ids import id_list
from sessions.snapshot import take_snapshot


class LossSerializer(serializers.Serializer):
    job = serializers.IntegerField(source="session.id")
    name = serializers.CharField(source="session.name")
    frames = serializers.IntegerField()
    cores = CoresField(source="millicores")
    core_hours = serializers.FloatField(help_text="Rendered so far, and lost if preempted.")


class RushSerializer(serializers.Serializer):
    priority = serializers.IntegerField(help_text="What a boost would give it.")
    place = serializers.IntegerField(allow_null=True, help_text="In its pool's queue, now.")
    still_ahead = serializers.IntegerField(help_text="Rivals at the top priority that stay ahead.")
    rival_pools = serializers.ListField(
        child=serializers.CharField(), help_text="Below their shares, so served first."
    )
    frames = serializers.IntegerField(help_text="That preempting would stop.")
    core_hours = serializers.FloatField(help_text="That preempting would lose.")
    preempt = id_list(source="grant_ids", help_text="The attempts to stop, for the POST.")
    losses = LossSerializer(many=True)


class RushForecastSerializer(serializers.Serializer):
    forecast = OutcomeSerializer(
        many=True, allow_null=True, help_text="The job, and those whose finish the boost moves."
    )
    forecast_preempting = OutcomeSerializer(
        many=True, allow_null=True, help_text="The same with `preempt`, unless that is empty."
    )


class RushPreviewSerializer(RushSerializer, RushForecastSerializer):
    """Only for the description of the route."""


class RushQuery(serializers.Serializer):
    duration = DurationField(default=3600.0, help_text="Of the boost to forecast.")
    forecast = serializers.BooleanField(
        default=True, help_text="False leaves the forecasts null, and answers sooner."
    )


class BoostSerializer(ReasonSerializer):
    duration = DurationField(help_text="Seconds, or such as `2h`; at most 7 days.")
    preempt = id_list(default=list, help_text="Attempts to stop for it, as the GET gave them.")


class RushViewSet(JobViewSet):
    """Routed apart from the other job routes, whose app cannot import `preview_rush`."""

    @extend_schema(parameters=[RushQuery], responses=RushPreviewSerializer)
    def preview(self, request: Request, pk: str) -> Response:
        """What a boost would do, and what preempting for it would cost. It changes nothing."""
        self.actor.require_within_job(None)  # It names other jobs.
        job, query = self.find_plain(), self.parse(RushQuery, request.query_params.dict())
        rush = preview_rush(job, take_snapshot(with_hosts=True))
        forecasts: dict[str, list[Outcome] | None] = {}
        for name, preempting in ("forecast", False), ("forecast_preempting", True):
            is_wanted = query["forecast"] and (rush.losses or not preempting)
            change = rush.change(job.pk, query["duration"], preempting=preempting)
            forecasts[name] = self._moved_by(change, job.pk) if is_wanted else None
        return Response(RushSerializer(rush).data | RushForecastSerializer(forecasts).data)

    def _moved_by(self, change: Change, job_id: int) -> list[Outcome] | None:
        try:
            return moved_jobs(compare([change], actor=self.actor), first=job_id)
        except ForecastUnavailable:
            return None  # A rush must not depend on the forecast.

    @extend_schema(request=BoostSerializer)
    def boost(self, request: Request, pk: str) -> Response:
        """Move it to the top of its pool for a while. Setting its priority ends the boost."""
        asked = self.parse(BoostSerializer)
        boost_job(self.object_id, asked.pop("duration"), actor=self.actor, **asked)
        return self.reply_fresh(self.object_id)
