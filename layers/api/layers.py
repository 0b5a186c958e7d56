from collections.abc import Iterable

import django_filters
from django.db import transaction
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from layers.actions.approval import approve_layer
from layers.actions.recutting.changing import RECUT_KEYS, lock_to_recut, preview_recut, recut_layer
from layers.actions.setting_checks import find_limits
from layers.actions.settings import add_limit, add_output, drop_limit, drop_output, update_layer
from layers.api import rescue
from layers.api.commands import ReorderSerializer, StaggerSerializer, command_route
from layers.api.learnt_memory import LearntMemorySerializer
from layers.api.merging import MergeSerializer
from layers.api.pictures import PictureSerializer, PicturesQuerySerializer, pictures_page
from layers.api.recutting import RecutOptionsSerializer, RecutPreviewSerializer
from layers.api.work import Verb, WorkSerializer, WorkViewSet
from layers.commands.stale import STALE_FRAMES
from layers.jobfile.declaring import Setting
from layers.jobfile.serializers import LayerEditSerializer
from layers.lifecycle.locks import lock_layer
from layers.models import Layer
from layers.why.jobs import why_layer
from sessions.access.viewsets import ReasonSerializer, action_route
from sessions.api.limits import LimitSerializer
from sessions.common.api.filters import IdFilter, NameFilters
from sessions.common.values.fields import NameField, PathField
from sessions.models import Limit
from sessions.why.serializers import WhySerializer


class LayerSummarySerializer(WorkSerializer):
    stale = serializers.IntegerField(help_text="Frames made from others that were retried since.")
    learnt_memory = LearntMemorySerializer(allow_null=True)

    class Meta:
        model = Layer
        fields = [
            *("id", "counts", "stale", "held", "skipped"),
            *("asked_at", "approved_at", "approved_by", "learnt_memory"),
        ]

    def shown_settings(self) -> Iterable[Setting]:
        keys = "name", "command", "frames", "chunk", "paused", "approval"
        return [Layer.SETTINGS[key] for key in keys]


class LayerDetailSerializer(LayerSummarySerializer):
    job_name = serializers.CharField(source="job.session.name")

    class Meta(LayerSummarySerializer.Meta):
        fields = [*LayerSummarySerializer.Meta.fields, "job", "job_name", "peak_memory"]

    def shown_settings(self) -> Iterable[Setting]:
        return Layer.SETTINGS.values()


@extend_schema_serializer(component_name="LayerSettings")
class LayerChangesSerializer(LayerEditSerializer, MergeSerializer, RecutOptionsSerializer):
    pass


class LayerRequestSerializer(LayerEditSerializer, RecutOptionsSerializer):
    pass


class ApprovalSerializer(ReasonSerializer):
    asked_at = serializers.DateTimeField(
        required=False, help_text="The layer's, as you saw it. A 409 if it has changed since."
    )


class LimitNameSerializer(ReasonSerializer):
    name = NameField()


class OutputSerializer(serializers.Serializer):
    path = serializers.CharField()


class OutputPathSerializer(ReasonSerializer):
    path = PathField()


class LayerFilters(NameFilters):
    job = IdFilter()
    job_name = django_filters.CharFilter("job__session__name")


LAYERS = (
    Layer.objects.select_related("demand", "job__session")
    .prefetch_related("demand__limits")
    .annotate(stale=STALE_FRAMES)
)


class LayerViewSet(WorkViewSet):
    """The steps of jobs, in the order they were submitted."""

    queryset = LAYERS
    serializer_class = LayerDetailSerializer
    filterset_class = LayerFilters
    level = "layer"
    job_field = "job"
    raise_memory = rescue.raise_memory
    approve = action_route(
        "approve", approve_layer, "Let a layer with `approval` start.", ApprovalSerializer
    )

    reorder_frames = command_route(
        Verb.REORDER_FRAMES, ReorderSerializer, "Move a range first or last, or reverse it."
    )
    stagger_frames = command_route(
        Verb.STAGGER_FRAMES, StaggerSerializer, "Dispatch every nth frame of a range first."
    )

    def scope(self) -> tuple[int, int]:
        return self.find(Layer.objects.values_list("job", "pk"))

    @extend_schema(request=LayerChangesSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change settings. Timeouts and added limits also reach frames that are running.

        With `preview`, nothing changes, and the answer is what `frames` and `chunk` would do:
        `added`, `dropped`, `dropped_succeeded`, `stopped`, `redone`, `recut`, `remade` and `stale`
        in frames, `effects` in sentences, and a `confirmation`.
        """
        layer_id, actor = self.object_id, self.actor
        recuts = not RECUT_KEYS.isdisjoint(request.data)
        with transaction.atomic():
            lock = lock_to_recut if recuts else lock_layer
            changes, reason = self.parse_changes(LayerRequestSerializer, lock)
            confirmation = changes.pop("confirmation", "")
            if changes.pop("preview", False):
                report, confirmation = preview_recut(layer_id, changes, actor=actor)
                answer = report._asdict() | {"confirmation": confirmation}
                return self.reply(answer, RecutPreviewSerializer)
            if recuts or confirmation or "keep_stale" in changes:
                recut_layer(
                    layer_id, changes, actor=actor, reason=reason, confirmation=confirmation
                )
            else:
                update_layer(layer_id, changes, actor=actor, reason=reason)
        return self.reply_fresh(self.object_id)

    @extend_schema(responses=WhySerializer)
    @action(["get"], detail=True)
    def why(self, request: Request, pk: str) -> Response:
        """Why its frames are waiting."""
        return self.reply(why_layer(self.find_plain()), WhySerializer)

    @extend_schema(responses=LimitSerializer(many=True))
    @action(["get"], detail=True)
    def limits(self, request: Request, pk: str) -> Response:
        return self.reply_page(Limit.objects.filter(demands=self.find_plain().pk), LimitSerializer)

    @extend_schema(request=LimitNameSerializer, responses={201: LimitSerializer})
    @limits.mapping.post
    def add_limit(self, request: Request, pk: str) -> Response:
        entry = self.parse(LimitNameSerializer)
        add_limit(self.object_id, entry["name"], actor=self.actor, reason=entry["reason"])
        [limit] = find_limits([entry["name"]], "").values()
        return self.reply(limit, LimitSerializer, 201)

    @extend_schema(parameters=[LimitNameSerializer], responses={204: None})
    @limits.mapping.delete
    def drop_limit(self, request: Request, pk: str) -> Response:
        entry = self.parse_deletion(LimitNameSerializer)
        drop_limit(self.object_id, entry["name"], actor=self.actor, reason=entry["reason"])
        return Response(status=204)

    @extend_schema(parameters=[PicturesQuerySerializer], responses=PictureSerializer(many=True))
    @action(["get"], detail=True)
    def pictures(self, request: Request, pk: str) -> Response:
        """Each declared file, marked if it is missing or looks wrong."""
        return pictures_page(request, self.find_plain(), self.parse_query(PicturesQuerySerializer))

    @extend_schema(responses=OutputSerializer(many=True))
    @action(["get"], detail=True)
    def outputs(self, request: Request, pk: str) -> Response:
        paths = [{"path": path} for path in self.find_plain().outputs]
        return self.reply_page(paths, OutputSerializer)

    @extend_schema(request=OutputPathSerializer, responses={201: OutputSerializer})
    @outputs.mapping.post
    def add_output(self, request: Request, pk: str) -> Response:
        entry = self.parse(OutputPathSerializer)
        add_output(self.object_id, entry["path"], actor=self.actor, reason=entry["reason"])
        return self.reply(entry, OutputSerializer, 201)

    @extend_schema(parameters=[OutputPathSerializer], responses={204: None})
    @outputs.mapping.delete
    def drop_output(self, request: Request, pk: str) -> Response:
        entry = self.parse_deletion(OutputPathSerializer)
        drop_output(self.object_id, entry["path"], actor=self.actor, reason=entry["reason"])
        return Response(status=204)
