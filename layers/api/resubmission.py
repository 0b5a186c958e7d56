"""A job's file, and submitting it again."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from layers.actions.exporting import export_job
from layers.actions.resubmission import ONLY, prepare_resubmission, resubmit_job
from layers.api.repeats import IDEMPOTENCY_KEY, request_key
from layers.jobfile.serializers import JobFileSerializer
from sessions.access.viewsets import FarmViewSet, ReasonSerializer


class ResubmitSerializer(ReasonSerializer):
    values = serializers.DictField(default=dict, help_text="For its template's parameters.")
    only = serializers.ChoiceField(ONLY, default=None, allow_null=True)


@extend_schema(responses=JobFileSerializer)
@action(["get"], detail=True)
def file(self: FarmViewSet, request: Request, pk: str) -> Response:
    """The job as it stands, as a job file. Only its owner and wranglers get its `env`."""
    return Response(export_job(self.find_plain(), self.actor))


@extend_schema(request=ResubmitSerializer, parameters=[IDEMPOTENCY_KEY])
@action(["post"], detail=True)
def resubmit(self: FarmViewSet, request: Request, pk: str) -> Response:
    """Submit it again, for the same owner. Answers 201 with the new one."""
    asked, job_id = self.parse(ResubmitSerializer), self.object_id
    prepare_resubmission(job_id, asked["only"], actor=self.actor)
    made = resubmit_job(job_id, actor=self.actor, key=request_key(self), **asked)
    return self.reply_fresh(made.pk, 201)
