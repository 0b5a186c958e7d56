"""A job as it stands, as a job file."""

from collections import defaultdict
from typing import Any

from rest_framework.exceptions import PermissionDenied, ValidationError

from layers.jobfile.declaring import StoredSettings
from layers.jobfile.rules import looks_pasted
from layers.models import Dependency, Job, Layer
from sessions.access.actors import Actor
from sessions.actions.reservations import find_reservation

Document = dict[str, Any]


def export_job(job: Job, actor: Actor, *, with_driver: bool = True) -> Document:
    """A job with a driver leaves out the layers added since, which the driver would add again."""
    may_see = actor.may_change(job.session.user_id, job.pk)
    layers = list(job.layers.select_related("demand").prefetch_related("demand__limits"))
    if not may_see and any(layer.openjd for layer in layers):
        raise PermissionDenied(
            "An Open Job Description job holds its values, so only its owner and wranglers may "
            "export it."
        )
    document = _settings_of(job, may_see)
    if job.priority_before_boost is not None:
        document["priority"] = job.priority_before_boost
    if job.paused_itself:
        document.pop("paused", None)
    if not actor.is_wrangler:
        document = {k: v for k, v in document.items() if not Job.SETTINGS[k].wranglers_only}
    if "reservation" in document and not _may_use(document["reservation"], actor):
        del document["reservation"]
    if job.inputs_id:
        document["inputs"] = {"manifest": str(job.inputs_id)}
    if driver := next((layer for layer in layers if layer.demand.driver), None):
        layers.remove(driver)
        if with_driver:
            document |= {"driver": driver.command, "shell": driver.shell or "sh"}
            layers = [layer for layer in layers if layer.pk < driver.pk]
    env = document.get("env", {})
    if looks_pasted(document, {}) or any(
        looks_pasted(StoredSettings(layer), env) for layer in layers
    ):
        document["verbatim"] = True
    depends = _depends_by_layer(job, layers, actor)
    document["layers"] = [
        _settings_of(layer, may_see) | ({"depends": own} if (own := depends[layer.pk]) else {})
        for layer in layers
    ]
    return document


def _settings_of(work: Job | Layer, may_see: bool) -> Document:
    """A preset is exported as the label `from_preset`, since it may have changed or gone."""
    return {
        "from_preset" if key == "preset" else key: value
        for key, value in work.job_file_settings().items()
        if may_see or not work.SETTINGS[key].secret
    }


def _may_use(reservation_id: int, actor: Actor) -> bool:
    try:
        find_reservation(reservation_id, actor.user.pk if actor.user else 0)
    except ValidationError:
        return False
    return True


def _depends_by_layer(job: Job, layers: list[Layer], actor: Actor) -> dict[int, list[Any]]:
    """What the whole job waits for is written on each of its layers."""
    ids = {layer.pk for layer in layers}
    entries: dict[int, list[Any]] = defaultdict(list)
    for each in job.depends.select_related("frame", "on_layer", "on_frame").order_by("pk"):
        if each.on_job_id == job.pk and each.on_layer_id not in ids:
            continue
        if each.on_layer_id and actor.only_job_id not in (None, each.on_job_id):
            raise PermissionDenied(
                "The file would name another job's layer, which a driver may not read."
            )
        entry = _entry(each)
        for layer_id in [each.layer_id] if each.layer_id else ids:
            if not (each.narrowed and entry in entries[layer_id]):
                entries[layer_id].append(entry)
    return entries


def _entry(dependency: Dependency) -> Document | str:
    is_own = not dependency.narrowed  # In a new job, an unblocked frame waits like the others.
    keys = {
        "job": dependency.on_job_id if dependency.on_job_id != dependency.job_id else None,
        "layer": dependency.on_layer and dependency.on_layer.name,
        "frame": dependency.on_frame and dependency.on_frame.number,
        "for_frame": dependency.frame.number if dependency.frame and is_own else None,
        "type": dependency.type if dependency.type != Dependency.Type.WHOLE else None,
        "when": dependency.when if dependency.when != Dependency.When.DONE else None,
    }
    entry = {key: value for key, value in keys.items() if value is not None}
    return str(entry["layer"]) if entry.keys() == {"layer"} else entry
