"""Wedges: one job file many times, submitted all or none under one `batch` label."""

import json
import math
import ntpath
import re
from collections.abc import Mapping, Sequence
from itertools import islice, product
from secrets import token_hex
from typing import Any

from django.db import transaction
from django.utils.text import slugify
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from layers.actions.hook import review_jobs
from layers.actions.submission import submit_job
from layers.actions.templates import laid_over, with_kept_template
from layers.jobfile.document import MAX_DOCUMENT_BYTES
from layers.jobfile.fields import ListField
from layers.jobfile.ranges import MAX_FRAMES
from layers.jobfile.serializers import JobFileSerializer, prefixed
from layers.jobfile.templates.filling import names_in
from layers.jobfile.templates.params import MAX_PARAMS, VARIANT, TextField
from layers.jobfile.tokens import tokens_in
from layers.models import Job
from sessions.access.actors import Actor
from sessions.common.values.fields import validated

Data = dict[str, Any]

MAX_JOBS = 1000
MAX_LAYERS = 10_000
MAX_BYTES = 5 * MAX_DOCUMENT_BYTES
WEDGE_KEYS = ("each", "jobs")


class WedgeSerializer(serializers.Serializer):
    """A job file, and beside its keys these."""

    each = serializers.DictField(
        child=ListField(child=TextField(), allow_empty=False, max_length=MAX_JOBS),
        default=dict,
        help_text="By parameter, its values. There is a job for each combination.",
    )
    jobs = ListField(
        child=serializers.DictField(),
        default=[{}],
        allow_empty=False,
        max_length=MAX_JOBS,
        help_text="For each job, keys such as `values` to lay over the file's.",
    )


def read_batch(body: Mapping[str, Any], context: Mapping[str, Any]) -> list[Data]:
    """The batch's jobs, validated. Nothing is stored."""
    wedge = validated(WedgeSerializer, body)
    each, count = wedge["each"], len(wedge["jobs"]) * math.prod(map(len, wedge["each"].values()))
    if count > MAX_JOBS:
        raise ValidationError({"each": [f"A batch has {MAX_JOBS:,} jobs at most, not {count:,}."]})
    shared = with_kept_template({key: body[key] for key in body if key not in WEDGE_KEYS})
    if count * len(json.dumps(shared, default=str)) > MAX_BYTES:
        raise ValidationError(f"A batch's job files are {MAX_BYTES // 2**20} MB at most, in all.")
    owns = [
        laid_over(own, {"values": dict(zip(each, chosen, strict=True))}) if each else own
        for own, chosen in product(wedge["jobs"], product(*each.values()))
    ]
    documents = _with_variants([laid_over(shared, own) for own in owns])
    jobs: list[Data] = []
    frames = layers = 0
    for own, document in zip(owns, documents, strict=True):
        try:
            job = validated(JobFileSerializer, document, context=context)
        except ValidationError as error:
            place = f"Job {len(jobs) + 1} of {count}{_described(own.get('values'))}: "
            raise ValidationError(prefixed(error.detail, place)) from None
        jobs.append(job)
        layers += len(job["layers"])
        frames += _frames_in(job)
        _refuse_too_large(frames, layers)
    _refuse_shared_outputs(jobs)
    label = next(filter(None, (job["batch"] for job in jobs)), "") or _new_label(jobs)
    return [job | {"batch": label} for job in jobs]


def review_batch(
    jobs: Sequence[Data], actor: Actor, context: Mapping[str, Any], *, dry_run: bool = False
) -> list[Data]:
    """The batch's jobs as the site's hook leaves them. Call it outside any transaction."""
    reviewed = review_jobs(jobs, actor, context, dry_run=dry_run)
    if any("amended" in job for job in reviewed):
        _refuse_too_large(sum(map(_frames_in, reviewed)), sum(len(j["layers"]) for j in reviewed))
        _refuse_shared_outputs(reviewed)
    return reviewed


@transaction.atomic
def submit_batch(jobs: Sequence[Data], *, actor: Actor, dry_run: bool = False) -> list[Job]:
    """A dry run makes every check, and returns no jobs."""
    made = [submit_job(job, actor=actor, dry_run=dry_run) for job in jobs]
    return [job for job in made if job]


def _frames_in(job: Data) -> int:
    return sum(len(chunk) for layer in job["layers"] for chunk in layer["chunks"])


def _refuse_too_large(frames: int, layers: int) -> None:
    if frames > MAX_FRAMES or layers > MAX_LAYERS:
        raise ValidationError(
            f"A batch has {MAX_FRAMES:,} frames and {MAX_LAYERS:,} layers at most, in all."
        )


def _with_variants(documents: list[Data]) -> list[Data]:
    """A parameter named `variant` gets the values that differ, unless an output has them."""
    first = documents[0]
    given = [document.get("values") or {} for document in documents]
    params, layers = first.get("params"), first.get("layers")
    has_variant = isinstance(params, dict) and VARIANT in params and isinstance(layers, list)
    if not has_variant or not all(isinstance(own, dict) for own in given):
        return documents
    in_outputs = names_in([each.get("outputs") for each in layers or () if isinstance(each, dict)])
    differing = [
        name
        for name in islice(params or (), MAX_PARAMS)
        if name not in in_outputs and any(own.get(name) != given[0].get(name) for own in given)
    ]

    def variant(own: Data) -> str:
        words = (f"_{name}-{str(own[name])[-40:]}" for name in differing if name in own)
        return re.sub(r"[^\w.-]+", "-", "".join(words))

    return [
        document | {"values": {VARIANT: variant(own)} | own}
        for document, own in zip(documents, given, strict=True)
    ]


def _new_label(jobs: Sequence[Data]) -> str:
    first, *others = (slugify(job["name"]).split("-") for job in jobs)
    shared = [word for word in first if all(word in name for name in others)]
    return f"{'-'.join(shared)[:40].strip('-_') or 'batch'}-{token_hex(3)}"


def _refuse_shared_outputs(jobs: Sequence[Data]) -> None:
    """A wedge whose jobs write the same files would keep only the last one's pictures."""
    writers: dict[tuple[str, int | None], int] = {}
    for number, job in enumerate(jobs, 1):
        for layer in job["layers"]:
            for output in layer["outputs"]:
                path = ntpath.normpath(ntpath.join(job["workdir"], output))
                frames = [frame for chunk in layer["chunks"] for frame in chunk]
                for frame in frames if tokens_in(output) else [None]:
                    if (other := writers.setdefault((path, frame), number)) != number:
                        raise ValidationError(
                            f"Jobs {other} and {number} of the batch would both write {output}. "
                            "Put what differs between them in the output's name."
                        )


def _described(values: Any) -> str:
    if not (isinstance(values, dict) and values):
        return ""
    text = ", ".join(f"{name}={value}" for name, value in values.items())
    return f" ({text[:120].encode(errors='replace').decode()})"
