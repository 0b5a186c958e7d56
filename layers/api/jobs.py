from typing import Any

from django.db import transaction
from django.db.models import Prefetch
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response

from layers.actions.commands import kill_job
from layers.actions.deletion import delete_job
from layers.actions.notes import NewNoteSerializer, add_note
from layers.actions.presets import reading_context
from layers.actions.settings import lift_holds, pause_job, resume_job, update_job
from layers.actions.submission import append_layer, read_added_layer, review_and_submit
from layers.actions.templates import with_kept_template
from layers.actions.urgency import end_boost, pin_job, unpin_job
from layers.api import files, rescue, resubmission
from layers.api.commands import CommandSerializer, DryRunSerializer, reply_queued
from layers.api.job_filters import JobFilters
from layers.api.layers import LAYERS, LayerDetailSerializer, LayerSummarySerializer
from layers.api.merging import MergeSerializer
from layers.api.notes import NoteSerializer
from layers.api.repeats import IDEMPOTENCY_KEY, made_once
from layers.api.submission import JOB_FILE_PARSERS, WARNINGS, JobPreviewSerializer
from layers.api.urgency import EstimateSerializer
from layers.api.work import WorkSerializer, WorkViewSet
from layers.commands.stale import STALE_FRAMES
from layers.forecaster.shared import forecast_of
from layers.jobfile.serializers import JobFileSerializer, JobSettingsSerializer, LayerSerializer
from layers.lifecycle.locks import lock_job
from layers.models import Job, Layer, Note
from layers.why.jobs import why_job
from layers.why.warnings import submission_warnings
from sessions.access.viewsets import ReasonSerializer, action_route
from sessions.why.serializers import WhySerializer


class JobSerializer(WorkSerializer):
    user = serializers.CharField(source="session.user.username")
    submitted_at = serializers.DateTimeField(source="session.started_at")
    ended_at = serializers.DateTimeField(source="session.ended_at", allow_null=True)
    stale = serializers.SerializerMethodField(help_text="The sum of its layers' stale frames.")
    layers = LayerSummarySerializer(source="work_layers", many=True)
    driver = LayerSummarySerializer(allow_null=True, help_text="The layer that its driver runs as.")
    inputs = files.JobInputsSerializer(allow_null=True, help_text="Null unless it travels.")
    values = serializers.SerializerMethodField(
        help_text="Its template's values. Null if it has none, and but for its owner and wranglers."
    )

    class Meta:
        model = Job
        fields = [
            *("id", "user", "state", "counts", "stale", "held", "pinned", "boosted_until"),
            *("submitted_at", "ended_at", "layers", "driver", "inputs", "values", "paused_itself"),
        ]

    def get_values(self, job: Job) -> dict[str, Any] | None:
        may_see = self.context["actor"].may_change(job.session.user_id, job.pk)
        return job.source.values if may_see and hasattr(job, "source") else None

    def get_stale(self, job: Any) -> int:
        return sum(layer.stale for layer in job.layers.all())


class SubmittedJobSerializer(JobSerializer):
    warnings = serializers.ListField(child=serializers.CharField(), help_text=WARNINGS)

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "warnings"]


@extend_schema_serializer(component_name="JobSettings")
class JobChangesSerializer(JobSettingsSerializer, MergeSerializer):
    pass


LAYER_SUMMARIES = Layer.objects.defer("env", "outputs", "log_rules", "openjd").annotate(
    stale=STALE_FRAMES
)


class JobViewSet(WorkViewSet):
    """Jobs, newest first."""

    queryset = (
        Job.objects.select_related("session__user", "session__pool", "inputs", "source")
        .defer("source__template", "inputs__data")
        .prefetch_related(Prefetch("layers", LAYER_SUMMARIES))
        .order_by("-pk")
    )
    serializer_class = JobSerializer
    filterset_class = JobFilters
    level = "job"
    job_field = "pk"
    unblock_frames = rescue.unblock_frames
    file, resubmit = resubmission.file, resubmission.resubmit
    files, download_file, download_files = files.files, files.download_file, files.download_files

    pause = action_route("pause", pause_job, "Start no more frames. Those running finish.")
    resume = action_route("resume", resume_job, "Let a paused job start frames again.")
    lift_holds = action_route(
        "lift-holds",
        lift_holds,
        "Let its owner change again what wranglers set on it and its layers. The values stay.",
    )
    pin = action_route(
        "pin", pin_job, "Mark it as one that must finish. Scheduling is not affected."
    )
    unpin = action_route("unpin", unpin_job, "Take the must-finish mark off it.")
    end_boost = action_route(
        "end-boost", end_boost, "Give it back the priority that it had before its boost."
    )

    def get_parsers(self) -> list[BaseParser]:
        takes_job_file = "create" in self.action_map.values()
        return JOB_FILE_PARSERS if takes_job_file else super().get_parsers()

    def scope(self) -> tuple[int, None]:
        return self.object_id, None

    @extend_schema(
        request=JobFileSerializer,
        responses={201: SubmittedJobSerializer, 200: JobPreviewSerializer},
        parameters=[
            DryRunSerializer,
            OpenApiParameter(
                "Idempotency-Key",
                location=OpenApiParameter.HEADER,
                description="A repeated POST with the same key returns the first job.",
            ),
        ],
    )
    def create(self, request: Request) -> Response:
        """Submit a job file. A dry run stores nothing, and shows what would run."""
        dry_run = self.parse_query(DryRunSerializer)["dry_run"]
        context = reading_context(self.actor.shell)
        sent = with_kept_template(dict(request.data))
        key = request.headers.get("Idempotency-Key", "")
        job, document = review_and_submit(
            self.parse(JobFileSerializer, sent, context=context),
            context,
            actor=self.actor,
            idempotency_key=key,
            dry_run=dry_run,
        )
        if job is None:
            return self.reply(document, JobPreviewSerializer)
        reply = self.reply_fresh(job.pk, 201)
        reply.data["warnings"] = submission_warnings(document)
        return reply

    @extend_schema(request=JobChangesSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        with transaction.atomic():
            changes, reason = self.parse_changes(JobSettingsSerializer, lock_job)
            update_job(self.object_id, changes, actor=self.actor, reason=reason)
        return self.reply_fresh(self.object_id)

    @extend_schema(parameters=[ReasonSerializer], responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete an ended job, with its attempts and logs. A 409 names what still needs it."""
        delete_job(self.object_id, actor=self.actor, reason=self.parse_reason())
        return Response(status=204)

    @extend_schema(
        request=ReasonSerializer, parameters=[IDEMPOTENCY_KEY], responses={202: CommandSerializer}
    )
    @action(["post"], detail=True)
    def kill(self, request: Request, pk: str) -> Response:
        """Stop the job and all its frames. Only a retry reopens it."""
        reason = self.parse_reason()
        return reply_queued(
            self, lambda: kill_job(self.object_id, actor=self.actor, reason=reason).pk
        )

    @extend_schema(responses=LayerDetailSerializer(many=True))
    @action(["get"], detail=True)
    def layers(self, request: Request, pk: str) -> Response:
        return self.reply_page(LAYERS.filter(job=self.find_plain()), LayerDetailSerializer)

    @extend_schema(request=LayerSerializer, responses={201: LayerDetailSerializer})
    @layers.mapping.post
    def append_layer(self, request: Request, pk: str) -> Response:
        """Append a layer, written as in a job file."""
        job, body = self.find_plain(), dict(request.data)
        reason = self.parse(ReasonSerializer, {"reason": body.pop("reason", "")})["reason"]
        document = read_added_layer(job, body, self.actor)
        layer = append_layer(self.object_id, document, actor=self.actor, reason=reason)
        return self.reply(LAYERS.get(pk=layer.pk), LayerDetailSerializer, 201)

    @extend_schema(responses=EstimateSerializer)
    @action(["get"], detail=True)
    def estimate(self, request: Request, pk: str) -> Response:
        """When it will finish, with a range, or why that cannot be told."""
        return self.reply(forecast_of(self.find_plain()), EstimateSerializer)

    @extend_schema(responses=WhySerializer)
    @action(["get"], detail=True)
    def why(self, request: Request, pk: str) -> Response:
        """Why its frames are waiting."""
        return self.reply(why_job(self.find_plain()), WhySerializer)

    @extend_schema(responses=NoteSerializer(many=True))
    @action(["get"], detail=True)
    def notes(self, request: Request, pk: str) -> Response:
        """What people have noted about it, newest first."""
        notes = self.find_plain().notes.select_related("user").order_by("-pk")
        return self.reply_page(notes, NoteSerializer)

    @extend_schema(
        request=NewNoteSerializer, parameters=[IDEMPOTENCY_KEY], responses={201: NoteSerializer}
    )
    @notes.mapping.post
    def add_note(self, request: Request, pk: str) -> Response:
        text = self.parse(NewNoteSerializer)["text"]
        made = made_once(self, lambda: add_note(self.object_id, text, actor=self.actor).pk)
        return self.reply(get_object_or_404(Note, pk=made), NoteSerializer, 201)
