"""Where a layer's memory came from, if nobody set it."""

from typing import Any

from rest_framework import serializers

from layers.history.values import MATCHES, LearntMemory


class LearntMemorySerializer(serializers.Serializer):
    """Null unless it started from what a like layer needed. A driver is never told."""

    memory = serializers.IntegerField(help_text="What it started with.")
    needed = serializers.IntegerField(help_text="The like layer's peak, or what it ran out of.")
    ran_out = serializers.BooleanField()
    layer = serializers.IntegerField(help_text="The like layer, which may since have been deleted.")
    layer_name = serializers.CharField()
    job = serializers.IntegerField()
    job_name = serializers.CharField()
    match = serializers.ChoiceField(list(MATCHES))
    summary = serializers.CharField(help_text="The rest, as a sentence.")

    def get_attribute(self, instance: Any) -> LearntMemory | None:
        stored = super().get_attribute(instance)
        if not stored or self.context["actor"].only_job_id:
            return None
        return LearntMemory(**stored)
