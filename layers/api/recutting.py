"""The preview of a layer's new range or chunk, and its confirmation."""

from rest_framework import serializers

from sessions.common.values.fields import StrictSerializer


class RecutOptionsSerializer(StrictSerializer):
    preview = serializers.BooleanField(
        default=False, help_text="Change nothing, and say what `frames` and `chunk` would do."
    )
    keep_stale = serializers.BooleanField(
        required=False, help_text="Mark what was made from the old range stale, and do not redo it."
    )
    confirmation = serializers.CharField(
        required=False, max_length=1000, help_text="From a preview: do just that, and only once."
    )


class RecutPreviewSerializer(serializers.Serializer):
    added = serializers.IntegerField()
    dropped = serializers.IntegerField()
    dropped_succeeded = serializers.IntegerField()
    stopped = serializers.IntegerField()
    redone = serializers.IntegerField()
    recut = serializers.IntegerField()
    remade = serializers.IntegerField()
    stale = serializers.IntegerField()
    effects = serializers.ListField(child=serializers.CharField())
    confirmation = serializers.CharField()
