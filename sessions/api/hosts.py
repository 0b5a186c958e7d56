import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from sessions import actions
from sessions.access.models import User
from sessions.api.base import FarmViewSet, ReasonSerializer
from sessions.api.filters import AnyOfFilter, FlagFilter, SearchFilter
from sessions.fields import CoresField, NameField, StrictSerializer, TagsField
from sessions.models import Host


class HostSerializer(serializers.ModelSerializer):
    cores = CoresField(source="millicores")
    used_cores = CoresField(source="used_millicores", read_only=True)
    owner = serializers.CharField(source="owner.username", allow_null=True)
    seen_at = serializers.DateTimeField(source="presence.seen_at", allow_null=True)
    trouble = serializers.CharField(
        source="presence.trouble", allow_null=True, help_text="Why its agent takes no new work."
    )

    class Meta:
        model = Host
        fields = [
            "id",
            "name",
            "state",
            "locked",
            "lock_reason",
            "quarantine_reason",
            "trouble",
            "cores",
            "memory",
            "gpus",
            "gpu_memory",
            "used_cores",
            "used_memory",
            "used_gpus",
            "used_gpu_memory",
            "tags",
            "rack",
            "owner",
            "platform",
            "agent_version",
            "seen_at",
        ]


class HostSettingsSerializer(StrictSerializer):
    tags = TagsField()
    rack = NameField(allow_blank=True)
    owner = NameField(allow_null=True, help_text="A user, who may then lock and unlock the host.")

    def validate_tags(self, tags: list[str]) -> list[str]:
        if either := next((tag for tag in tags if "|" in tag), None):
            raise serializers.ValidationError(f"{either} is a choice, which only a layer may make.")
        return tags

    def validate_owner(self, name: str | None) -> User | None:
        try:
            return User.objects.get(username=name) if name else None
        except User.DoesNotExist as error:
            raise serializers.ValidationError(f"There is no user named {name}.") from error


class HostFilters(django_filters.FilterSet):
    q = SearchFilter()
    name = django_filters.CharFilter()
    state = AnyOfFilter(choices=Host.State.choices)
    locked = FlagFilter()
    rack = django_filters.CharFilter()
    owner = django_filters.CharFilter("owner__username")


class HostViewSet(FarmViewSet):
    """The machines that agents have registered."""

    queryset = Host.objects.select_related("owner", "presence").defer("presence__processes")
    serializer_class = HostSerializer
    filterset_class = HostFilters

    @extend_schema(request=HostSettingsSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        changes, reason = self.parse_with_reason(HostSettingsSerializer, partial=True)
        actions.update_host(self.object_id, changes, actor=self.actor, reason=reason)
        return self.reply_fresh(self.object_id)

    @extend_schema(request=ReasonSerializer)
    @action(["post"], detail=True)
    def lock(self, request: Request, pk: str) -> Response:
        """Book nothing more here. What is running finishes."""
        actions.lock_host(self.object_id, actor=self.actor, reason=self.parse_reason())
        return self.reply_fresh(self.object_id)

    @extend_schema(request=ReasonSerializer)
    @action(["post"], detail=True)
    def unlock(self, request: Request, pk: str) -> Response:
        """Put the host back in service. A wrangler's unlock also lifts a quarantine."""
        actions.unlock_host(self.object_id, actor=self.actor, reason=self.parse_reason())
        return self.reply_fresh(self.object_id)

    @extend_schema(request=ReasonSerializer)
    @action(["post"], detail=True, url_path="release-name")
    def release_name(self, request: Request, pk: str) -> Response:
        """For admins: let the next agent that asks for this name have it, as after a reinstall."""
        actions.release_host_name(self.object_id, actor=self.actor, reason=self.parse_reason())
        return self.reply_fresh(self.object_id)
