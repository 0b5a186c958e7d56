import json
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response

from layers.actions.batches import WedgeSerializer, read_batch, review_batch, submit_batch
from layers.actions.presets import reading_context
from layers.api.commands import DryRunSerializer
from layers.api.jobs import JobSerializer, JobViewSet
from layers.api.repeats import IDEMPOTENCY_KEY
from layers.api.submission import JOB_FILE_PARSERS, WARNINGS, JobPreviewSerializer
from layers.why.warnings import submission_warnings
from sessions.access.once import once_prepared
from sessions.access.viewsets import FarmViewSet


class BatchSerializer(serializers.Serializer):
    batch = serializers.CharField(help_text="The label, for `GET jobs/?batch=`.")
    jobs = JobSerializer(many=True)
    warnings = serializers.ListField(child=serializers.CharField(), help_text=WARNINGS)


class BatchPreviewSerializer(serializers.Serializer):
    jobs = JobPreviewSerializer(many=True)


class BatchViewSet(FarmViewSet):
    queryset = JobViewSet.queryset

    def get_parsers(self) -> list[BaseParser]:
        return JOB_FILE_PARSERS

    @extend_schema(
        request=WedgeSerializer,
        responses={201: BatchSerializer, 200: BatchPreviewSerializer},
        parameters=[DryRunSerializer, IDEMPOTENCY_KEY],
    )
    def create(self, request: Request) -> Response:
        """Submit a job file many times with other values: all of the jobs, or none."""
        self.actor.require_user()
        context = reading_context(self.actor.shell)
        jobs = read_batch(dict(request.data), context)
        if self.parse_query(DryRunSerializer)["dry_run"]:
            jobs = review_batch(jobs, self.actor, context, dry_run=True)
            submit_batch(jobs, actor=self.actor, dry_run=True)
            return self.reply({"jobs": jobs}, BatchPreviewSerializer)
        key = request.headers.get("Idempotency-Key", "")

        def store(reviewed: list[dict[str, Any]]) -> list[int]:
            jobs[:] = reviewed  # For the warnings.
            return [job.pk for job in submit_batch(jobs, actor=self.actor)]

        ids = once_prepared(
            self.actor,
            key and json.dumps([key, request.path, request.data], default=str),
            lambda: review_batch(jobs, self.actor, context),
            store,
        )
        made = list(self.get_queryset().filter(pk__in=ids).order_by("pk"))
        warnings = dict.fromkeys(each for job in jobs for each in submission_warnings(job))
        reply = {"batch": made[0].batch if made else "", "jobs": made, "warnings": list(warnings)}
        return self.reply(reply, BatchSerializer, 201)
