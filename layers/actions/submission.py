"""New jobs and new layers, from validated job files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from rest_framework.exceptions import ValidationError

from layers.actions.dependencies import lock_job_to_link
from layers.actions.hook import review_jobs, review_layer
from layers.actions.presets import reading_context
from layers.actions.setting_checks import (
    default_shell,
    find_limits,
    require_wrangler_for,
    resolve_job_settings,
)
from layers.dependencies.links import DependencyResolver, link
from layers.dependencies.loops import refuse_loops
from layers.dependencies.outside import UpstreamJobs
from layers.dependencies.sizes import refuse_too_many
from layers.history.memory import learn_memory
from layers.jobfile import DRIVER
from layers.jobfile.ranges import MAX_FRAMES, TOO_MANY_FRAMES, format_range, parse_range
from layers.jobfile.serializers import MAX_LAYERS, LayerSerializer
from layers.lifecycle.admission import admit_more_work, admit_new_job, cap_if_reopened
from layers.lifecycle.amendments import hold_amendments
from layers.lifecycle.frame_changes import FrameChanges
from layers.models import Dependency, Frame, Job, JobSource, Layer
from layers.store.inputs import manifest_for_job
from sessions.access.actors import Actor
from sessions.access.models import User
from sessions.actions.confinement import require_may_change_code
from sessions.common.bus import notify
from sessions.common.errors import Conflict
from sessions.common.queries import copy_rows
from sessions.common.values.fields import validated
from sessions.models import Demand, Session

Data = Mapping[str, Any]

MAX_KEY_LENGTH = 255
NOT_UPLOADED = (
    "The server cannot read your files. Submit with `farm submit` or the Python client, add "
    'them to the submit form, or send them to manifests/ and write {"manifest": ID} as `inputs`.'
)


def review_and_submit(
    data: dict[str, Any],
    context: Data,
    *,
    actor: Actor,
    idempotency_key: str = "",
    dry_run: bool = False,
) -> tuple[Job | None, Data]:
    """The new job, and its file as the site's hook left it. Call outside any transaction."""
    if settings.FARM_SUBMISSION_HOOK and idempotency_key.isprintable() and not dry_run:
        # The hook must not refuse the repeat of a job that is stored.
        key = f"{actor.require_user().pk}:{idempotency_key}"
        if first := Job.objects.filter(idempotency_key=key).first():
            return first, data
    [data] = review_jobs([data], actor, context, dry_run=dry_run)
    return submit_job(data, actor=actor, idempotency_key=idempotency_key, dry_run=dry_run), data


def read_added_layer(job: Job, document: Any, actor: Actor) -> Data:
    """A layer for `append_layer`, validated and past the hook. Call outside any transaction."""
    context = reading_context(default_shell(job, actor), job={"env": job.env, "show": job.show})
    return review_layer(job, validated(LayerSerializer, document, context=context), actor, context)


@transaction.atomic
def submit_job(
    data: Data,
    *,
    actor: Actor,
    idempotency_key: str = "",
    dry_run: bool = False,
    owner: User | None = None,
) -> Job | None:
    """A dry run makes every check, stores nothing and returns None.

    It writes on each layer of `data` the memory that it would start with, for a preview to show.
    With `owner`, whom the caller has checked the actor may act for, the job is theirs.
    """
    user = owner or actor.require_user()
    if len(idempotency_key) > MAX_KEY_LENGTH or not idempotency_key.isprintable():
        problem = f"A key is printable text of {MAX_KEY_LENGTH} characters at most."
        raise ValidationError({"Idempotency-Key": problem})
    job = Job()
    if idempotency_key and not dry_run:
        job.idempotency_key = f"{user.pk}:{idempotency_key}"
        if first := _first_submission(job.idempotency_key):
            return first
    _count_dependencies(data["layers"])
    targets = UpstreamJobs(entry for layer in data["layers"] for entry in layer["depends"])
    session = Session(kind=Session.Kind.JOB, user=user, confined=not user.is_admin)
    chosen = {key: value for key, value in data.items() if key in Job.SETTINGS}
    require_wrangler_for(job, chosen, actor)
    job.session = session
    job.has_gates = any(layer["approval"] for layer in data["layers"])
    if inputs := data["inputs"]:
        if not (inputs.is_uploaded or dry_run):
            raise ValidationError({"inputs": NOT_UPLOADED}, "not_uploaded")
        job.inputs = manifest_for_job(inputs.manifest, replace(actor, user=user))
    job.assign_settings(resolve_job_settings(chosen, user.pk))
    admit_new_job(job, data.get("priority"), actor)
    session.save()
    job.save(force_insert=True)
    hold_amendments(job, data)
    if source := data.get("source"):
        JobSource.objects.create(
            job=job, template=source.template, values=source.values, presets=source.presets
        )
    driver = [_driver(data["driver"], data["shell"])] if data["driver"] else []
    layers = _add_layers(job, [*data["layers"], *driver], actor)
    if dry_run:
        for spec, layer in zip(data["layers"], layers, strict=False):
            spec.update(min_memory=layer.demand.min_memory, learnt_memory=layer.learnt_memory)
        transaction.set_rollback(True)
        return None
    targets.lock_and_catch_up(job.pk)
    actor.record("submit", job, job_id=job.pk)
    notify(cycle=True, sessions=[job.pk])
    return job


@transaction.atomic
def append_layer(job_id: int, data: Data, *, actor: Actor, reason: str = "") -> Layer:
    job = lock_job_to_link(job_id, data["depends"], actor)
    require_may_change_code(job.session, actor)
    admit_more_work(job, actor)
    ranges = dict(job.layers.values_list("name", "range"))
    if data["name"] in ranges:
        raise Conflict(f"Job {job_id} already has a layer named {data['name']}.", "name_taken")
    if len(ranges) >= MAX_LAYERS:
        raise ValidationError({"layers": f"A job has at most {MAX_LAYERS:,} layers."})
    if sum(len(parse_range(text)) for text in (*ranges.values(), data["frames"])) > MAX_FRAMES:
        raise ValidationError({"frames": TOO_MANY_FRAMES})
    _count_dependencies([data], job_id)
    targets = UpstreamJobs(data["depends"])
    if data["approval"]:
        Job.objects.filter(pk=job_id).update(has_gates=True)
    [layer] = _add_layers(job, [data], actor)
    targets.lock_and_catch_up(job_id)
    cap_if_reopened(job, actor)
    actor.record("append", layer, job_id=job_id, reason=reason)
    return layer


def _driver(command: str | list[str], shell: str) -> Data:
    """The driver's layer. It books no cores, so a farm of one core can still run the frames."""
    shape = {"min_cores": 0, "min_memory": settings.FARM_DRIVER_SLICE}
    frames = {"frames": "1", "chunks": [[1]], "depends": [], "limits": []}
    return {"name": DRIVER, "command": command, "shell": shell, **shape, **frames}


def _first_submission(key: str) -> Job | None:
    """The job with this idempotency key, after waiting for one that is still being stored."""
    connection.cursor().execute("SELECT pg_advisory_xact_lock(1, hashtext(%s))", [key])
    return Job.objects.filter(idempotency_key=key).first()


def _count_dependencies(specs: Sequence[Data], job_id: int | None = None) -> None:
    sizes = [(spec["depends"], sum(map(len, spec["chunks"]))) for spec in specs]
    refuse_too_many([(entry, frames) for entries, frames in sizes for entry in entries], job_id)


def _add_layers(job: Job, specs: Sequence[Data], actor: Actor) -> list[Layer]:
    layers = _store_layers(job, specs, actor)
    learn_memory(job, layers)
    pairs = list(zip(layers, specs, strict=True))
    for layer, spec in pairs:
        hold_amendments(layer, spec)
    copy_rows(
        Frame,
        "layer_id, number, frames, size, position, state, changed_at",
        (line for layer, spec in pairs for line in _frame_lines(layer, spec["chunks"])),
    )
    frame_changes = FrameChanges()
    frame_changes.touch(layer.pk for layer in layers)
    if entries := [(entry, layer) for layer, spec in pairs for entry in spec["depends"]]:
        resolver = DependencyResolver(job.pk)
        link([resolver.dependency(entry, layer) for entry, layer in entries], frame_changes)
        refuse_loops(job.pk)
    frame_changes.settle()
    return layers


def _store_layers(job: Job, specs: Sequence[Data], actor: Actor) -> list[Layer]:
    layers = []
    for spec in specs:
        demand = Demand(session_id=job.pk, kind=Layer.DEMAND_KIND, driver=spec["name"] == DRIVER)
        layer = Layer(job=job, demand=demand, learns_memory=spec.get("learns_memory", False))
        chosen = {key: value for key, value in spec.items() if key in Layer.SETTINGS}
        require_wrangler_for(layer, chosen, actor)
        del chosen["limits"]  # Linked below, once the demand has an id.
        layer.assign_settings(chosen)
        layer.note_host_needs()
        layer.note_likeness()
        # Most frames with edges must wait, so storing them as `depend` saves a rewrite.
        blocked = any(entry["type"] in Dependency.WITH_EDGES for entry in spec["depends"])
        layer.count_new(spec["chunks"], blocked=blocked)
        layers.append(layer)
    links = []
    demands = Demand.objects.bulk_create(layer.demand for layer in layers)
    for layer, demand, spec in zip(layers, demands, specs, strict=True):
        layer.demand = demand  # Gives the layer its id.
        limits = find_limits(spec["limits"], layer.name).values()
        links += [Demand.limits.through(demand=demand, limit=limit) for limit in limits]
    Demand.limits.through.objects.bulk_create(links)
    return Layer.objects.bulk_create(layers)


def _frame_lines(layer: Layer, chunks: list[list[int]]) -> Iterator[str]:
    """Rows for COPY. A position counts frame numbers, so layers interleave whatever the chunk."""
    head = f"{layer.pk}\t"
    tail = f"\t{'depend' if layer.depend else 'waiting'}\t{timezone.now().isoformat()}\n"
    position = 0
    for chunk in chunks:
        text = chunk[0] if len(chunk) == 1 else format_range(chunk)
        yield f"{head}{chunk[0]}\t{text}\t{len(chunk)}\t{position}{tail}"
        position += len(chunk)
