"""Submitting a job, through the serializer and the action that REST uses."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any
from uuid import uuid4

from django.http import JsonResponse, QueryDict
from django.template.loader import render_to_string
from django.urls import path, reverse
from rest_framework.exceptions import APIException

from farmsite.dashboard.forms import form_view
from farmsite.dashboard.live.pages import ANY, Page, Region
from farmsite.dashboard.views.submit.draft import MOST_LAYERS, FileDraft, FormDraft
from farmsite.dashboard.views.submit.templates import TemplateDraft, form_of
from layers.actions.batches import review_batch, submit_batch
from layers.actions.submission import review_and_submit
from layers.api.submission import PREVIEWED_COMMANDS
from layers.history.values import LearntMemory
from layers.jobfile.notations import command_text
from layers.jobfile.ranges import format_range
from layers.jobfile.tokens import expand_command, expand_outputs
from layers.models import Job, JobTemplate, Preset
from layers.why.warnings import submission_warnings
from sessions.access.actors import Actor
from sessions.access.once import once_prepared
from sessions.actions.pool_policy import admit, pools_open_to
from sessions.actions.pools import find_pool
from sessions.hosts.status import present_hosts
from sessions.models import Limit

RECENT_JOBS = 5
# A dry run writes every frame and takes it back, which is too much to do at each keystroke.
MOST_CHUNKS_REHEARSED = 20_000


class SubmitPage(Page):
    folder = "dashboard/submit"
    regions = ("recent",)

    def context(self) -> dict[str, Any]:
        template = JobTemplate.objects.filter(name=self.text("template")).first()
        return {
            "templates": JobTemplate.objects.order_by("name").values_list("name", flat=True),
            "template": template,
            "form": template and form_of(template),
            "pools": [pool.name for pool in pools_open_to(self.actor)],
            "limits": Limit.objects.order_by("name").values_list("name", flat=True),
            "presets": Preset.objects.order_by("name").values_list("name", flat=True).distinct(),
            "has_windows": present_hosts().filter(platform="windows").exists(),
            "nonce": uuid4().hex,
            "most_layers": MOST_LAYERS,
        }

    def recent(self) -> Region:
        own = Job.objects.filter(session__user=self.actor.require_user()).select_related("session")
        jobs = list(own.order_by("-pk")[:RECENT_JOBS])
        return Region({"jobs": jobs}, on={"sessions": {job.pk for job in jobs}, "clock": ANY})


def draft_of(posted: QueryDict) -> FileDraft:
    kinds = {"file": FileDraft, "template": TemplateDraft}
    return kinds.get(posted.get("source", ""), FormDraft)(posted)


@form_view
def preview(actor: Actor, posted: QueryDict) -> JsonResponse:
    """A half-typed job is the usual case here, so its errors come with a 200."""
    draft = draft_of(posted)
    try:
        unnamed = {"name": "untitled"} if isinstance(draft, FormDraft) else {}
        jobs = draft.validated(unnamed | draft.with_inputs(draft.document()))
        [job, *_] = review_batch(jobs, actor, draft.context, dry_run=True)
        priority = admit(find_pool(job["pool"]), actor, priority=job.get("priority"))
        chunks = sum(len(layer["chunks"]) for layer in job["layers"])
        if rehearsed := chunks <= MOST_CHUNKS_REHEARSED:
            submit_batch([job], actor=actor, dry_run=True)
    except APIException as refusal:
        return JsonResponse({"errors": draft.errors(refusal)})
    layers = [_previewed(layer) for layer in job["layers"][:MOST_LAYERS]]
    context = {"job": job, "layers": layers, "chunks": chunks, "rehearsed": rehearsed}
    context |= {"job_count": len(jobs), "priority": priority}
    context["warnings"] = submission_warnings(job)
    context["driver"] = job["driver"] and command_text(job["driver"])
    return JsonResponse({"preview": render_to_string("dashboard/submit/preview.html", context)})


@form_view
def submit(actor: Actor, posted: QueryDict) -> JsonResponse:
    draft = draft_of(posted)
    try:
        document = draft.with_inputs(draft.document())
        jobs = draft.validated(document)
        # The same form sent twice is one job. Edited in between, it is another.
        nonce = posted.get("nonce") or uuid4().hex
        key = sha256(json.dumps([nonce, document, jobs[0]["shell"]]).encode()).hexdigest()
        if draft.is_wedge(document):
            batch = once_prepared(
                actor,
                key,
                lambda: review_batch(jobs, actor, draft.context),
                lambda reviewed: submit_batch(reviewed, actor=actor)[0].batch,
            )
            return JsonResponse({"url": reverse("dashboard:batch", args=[batch])}, status=201)
        job, _ = review_and_submit(jobs[0], draft.context, actor=actor, idempotency_key=key)
    except APIException as refusal:
        return JsonResponse({"errors": draft.errors(refusal)}, status=refusal.status_code)
    assert job is not None
    return JsonResponse({"url": reverse("dashboard:job", args=[job.pk])}, status=201)


def _previewed(layer: Mapping[str, Any]) -> dict[str, Any]:
    """A layer for the preview, with the commands of its first few chunks and of its last."""
    chunks = layer["chunks"]
    shown = chunks[:PREVIEWED_COMMANDS] + chunks[PREVIEWED_COMMANDS:][-1:]
    return {
        **layer,
        "learnt": (learnt := layer.get("learnt_memory")) and LearntMemory(**learnt),
        "frame_count": sum(map(len, chunks)),
        "skipped": len(chunks) - len(shown),
        "runs": [
            (format_range(chunk), command_text(expand_command(layer["command"], chunk)))
            for chunk in shown
        ],
        "files": expand_outputs(layer["outputs"], chunks[0][:PREVIEWED_COMMANDS]),
    }


urlpatterns = [
    path("submit/", SubmitPage.as_view(), name="submit"),
    path("submit/preview/", preview, name="preview-job"),
    path("submit/job/", submit, name="submit-job"),
]
