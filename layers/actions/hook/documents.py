"""A validated job as the plain document that the hook sees, and what it returns as a job again."""

import reprlib
from collections.abc import Mapping
from typing import Any

from rest_framework.exceptions import ValidationError

from layers.jobfile.declaring import Setting
from layers.jobfile.inputs import Inputs
from layers.jobfile.rules import looks_pasted
from layers.jobfile.serializers import JobFileSerializer
from layers.models import Job, Layer
from sessions.common.values.fields import validated

Data = dict[str, Any]


def document_of(job: Mapping[str, Any]) -> Data:
    """Every key is there, in the units that REST shows, so a hook needs no parsing or defaults."""
    return _shown(job, Job.SETTINGS) | {
        "driver": job["driver"],
        "shell": job["shell"],
        "inputs": _inputs(job["inputs"]),
        "layers": [_layer(layer) for layer in job["layers"]],
    }


def amended(
    job: Data, given: Data, result: Any, context: Mapping[str, Any], *, one_layer: bool
) -> Data:
    """The hook's result, checked as any job file is. `amended` notes the settings that it changed.

    With `one_layer`, only its changes to that layer count.
    """
    if result == given:
        return job
    layers = result.get("layers", []) if isinstance(result, dict) else None
    if not (isinstance(layers, list) and all(isinstance(each, dict) for each in layers)):
        raise ValidationError(f"Return the job, or None. It returned {reprlib.repr(result)}.")
    shown = {layer["name"]: layer for layer in given["layers"]}
    before = {layer["name"]: layer for layer in job["layers"]}
    if one_layer:
        layers = layers if len(layers) == 1 else [e for e in layers if str(e.get("name")) in shown]
        result = given
        if len(layers) != 1:
            raise ValidationError("Return the job with the layer that is being added to it.")
    is_moved = result.get("show") != given["show"]  # To a show that may override its presets.
    document = result | {
        "layers": [
            _written(layer, shown[name], before[name], job, is_moved)
            if (name := str(layer.get("name"))) in shown
            else _without_unset_memory(layer)
            for layer in layers
        ]
    }
    if looks_pasted(job, {}):
        document.setdefault("verbatim", True)
    if "priority" not in job and result.get("priority") == given["priority"]:
        del document["priority"]  # Nobody asked for it, so a pool may lower it.
    new = validated(JobFileSerializer, document, context=context)
    for layer in new["layers"]:
        if old := before.get(layer["name"]):
            layer["amended"] = _changes(old, layer, Layer.SETTINGS)
    source = {"source": job["source"]} if "source" in job else {}
    return new | source | {"amended": _changes(job, new, Job.SETTINGS)}


def _shown(work: Mapping[str, Any], declared: Mapping[str, Setting]) -> Data:
    return {key: each.represent(work.get(key, each.default)) for key, each in declared.items()}


def _inputs(inputs: Inputs | None) -> Any:
    if inputs is None:
        return None
    return {"manifest": str(inputs.manifest)} if inputs.manifest else list(inputs.patterns)


def _layer(layer: Mapping[str, Any]) -> Data:
    unset = {"min_memory": None} if layer["learns_memory"] else {}
    return _shown(layer, Layer.SETTINGS) | unset | {"depends": layer["depends"]}


def _written(layer: Data, shown: Data, before: Data, job: Data, is_moved: bool) -> Data:
    """A layer that the hook was given and returned, in a job file's notation."""
    kept = [key for key in Layer.SETTINGS if key in layer and layer[key] == shown[key]]
    written = layer | {
        key: Layer.SETTINGS[key].notation.in_job_file(layer[key])
        for key in kept
        if layer[key] is not None
    }
    if layer.get("preset") and (
        "preset" not in kept or (is_moved and "preset" in before["own_keys"])
    ):
        # The preset decides what neither the submitter nor the hook has set.
        for key in set(kept) - before["own_keys"] - {"preset"}:
            del written[key]
    elif label := written.pop("preset", ""):
        written["from_preset"] = label
    if looks_pasted(before, job["env"]):  # It has passed already, so it was meant as typed.
        written.setdefault("verbatim", True)
    return _without_unset_memory(written)


def _without_unset_memory(layer: Data) -> Data:
    return {key: value for key, value in layer.items() if (key, value) != ("min_memory", None)}


def _changes(old: Data, new: Data, declared: Mapping[str, Setting]) -> Data:
    """The old value of each changed setting or, for a mapping, the names of changed entries."""
    changes = {}
    for key, each in declared.items():
        was, now = old.get(key, each.default), new.get(key, each.default)
        if was != now and isinstance(now, dict):
            changes[key] = [name for name in was | now if was.get(name) != now.get(name)]
        elif was != now:
            changes[key] = was
    return changes
