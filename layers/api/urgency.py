from rest_framework import serializers


class EstimateSerializer(serializers.Serializer):
    finish = serializers.DateTimeField(allow_null=True, help_text="The best single figure.")
    earliest = serializers.DateTimeField(allow_null=True)
    latest = serializers.DateTimeField(allow_null=True)
    core_hours_left = serializers.FloatField(allow_null=True)
    why_not = serializers.CharField(help_text="Why `finish` or `latest` is null.")
    borrowed = serializers.BooleanField(help_text="Some frame times come from like past work.")
    blocked_by = serializers.CharField(help_text="The upstream layer or job that it waits for.")
