"""What the routes of jobs and of layers have in common."""

from rest_framework import serializers

from layers.api.commands import (
    DropDependsSerializer,
    RetrySerializer,
    SelectionSerializer,
    command_route,
)
from layers.api.partitions import PartitionedViewSet
from layers.models import Command

Verb = Command.Verb


class CountsSerializer(serializers.Serializer):
    """Frames by state. A chunk counts as one."""

    waiting = serializers.IntegerField()
    depend = serializers.IntegerField()
    running = serializers.IntegerField()
    succeeded = serializers.IntegerField()
    dead = serializers.IntegerField()
    eaten = serializers.IntegerField()


class WorkViewSet(PartitionedViewSet):
    eat_frames = command_route(
        Verb.EAT_FRAMES, SelectionSerializer, "Give up on frames; by default the dead ones."
    )
    kill_frames = command_route(
        Verb.KILL_FRAMES, SelectionSerializer, "Stop running frames, and let them wait again."
    )
    retry_frames = command_route(
        Verb.RETRY_FRAMES, RetrySerializer, "Run frames again; by default the dead ones."
    )
    mark_done_frames = command_route(
        Verb.MARK_DONE_FRAMES, SelectionSerializer, "Make frames succeeded; by default all of them."
    )
    drop_depends = command_route(
        Verb.DROP_DEPENDS, DropDependsSerializer, "Drop dependencies within the job, or beyond it."
    )
