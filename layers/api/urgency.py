from typing import Any

from rest_framework import serializers

from layers.history.values import MATCHES


class LikeSourceSerializer(serializers.Serializer):
    job = serializers.IntegerField()
    job_name = serializers.CharField()
    layer = serializers.IntegerField()
    layer_name = serializers.CharField()
    match = serializers.ChoiceField(list(MATCHES))


class EstimateSerializer(serializers.Serializer):
    finish = serializers.DateTimeField(allow_null=True, help_text="The best single figure.")
    earliest = serializers.DateTimeField(allow_null=True)
    latest = serializers.DateTimeField(allow_null=True)
    core_hours_left = serializers.FloatField(allow_null=True)
    why_not = serializers.CharField(help_text="Why `finish` or `latest` is null.")
    borrowed = serializers.BooleanField(help_text="Some frame times come from like past work.")
    borrowed_from = LikeSourceSerializer(many=True, help_text="Empty for a driver.")
    blocked_by = serializers.CharField(help_text="The upstream layer or job that it waits for.")

    def to_representation(self, instance: Any) -> dict[str, Any]:
        shown = super().to_representation(instance)
        if self.context["actor"].only_job_id:  # A driver may know only its own job.
            shown["borrowed_from"] = []
        return shown
