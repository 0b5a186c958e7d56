"""The settings that are edited in place: how each is shown, typed and saved."""

import shlex
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.http import QueryDict
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.fields import IntegerField

from farmsite.dashboard.buttons import form_button
from farmsite.dashboard.templatetags.dashboard import moment
from layers import actions
from layers.jobfile.serializers import JobSettingsSerializer, LayerSettingsSerializer
from layers.models import Job, Layer
from layers.stored_settings import read
from sessions.access.actors import Actor
from sessions.values.units import format_cores, format_duration, format_size

SIZE, DURATION, YES_OR_NO = "Such as 512M or 4G.", "Such as 90s or 2h; 0 for none.", "Yes or no."
MOMENT = "Such as 2030-01-31 08:00+01:00; with no offset it is UTC. Empty for none."
# By job-file key: a label, and a hint at what to type.
JOB = {
    "pool": ("Pool", "The name of a pool."),
    "priority": ("Priority", "0 to 100; higher goes first."),
    "deadline": ("Due", MOMENT),
    "max_retries": ("Retries", "After a frame's first attempt."),
    "max_cores": ("Max cores", "For the whole job. Empty for no maximum."),
}
IN_LAYER_ROW = {
    "min_cores": ("Cores", "For each frame, such as 4 or 0.5."),
    "min_memory": ("Memory", SIZE),
    "tags": ("Tags", "With commas between them; a|b means either."),
}
LAYER = {
    **IN_LAYER_ROW,
    "max_cores": ("Max cores", "For a threadable frame. Empty for no maximum."),
    "threadable": ("Threadable", YES_OR_NO),
    "memory_optimizer": ("Memory optimizer", YES_OR_NO),
    "min_gpus": ("GPUs", "For each frame."),
    "min_gpu_memory": ("GPU memory", SIZE),
    "limits": ("Limits", "Names, with commas between them."),
    "timeout": ("Timeout", DURATION),
    "timeout_llu": ("Silence timeout", DURATION),
    "start_after": ("Start after", MOMENT),
    "dispatch_order": ("Order", "The lowest books first."),
    "output_check": ("Output check", "fresh, exists or off."),
    "command": ("Command", "Frames that start from now on will run it."),
}


class Setting(NamedTuple):
    key: str
    label: str
    hint: str
    typed: str
    shown: str
    layer: Layer | None = None


def job_settings(job: Job) -> list[Setting]:
    return [Setting(key, *JOB[key], *_texts(key, read(key, job, job.session))) for key in JOB]


def layer_settings(layer: Layer, keys: list[str]) -> list[Setting]:
    def value(key: str) -> Any:
        if key == "limits":
            return sorted(limit.name for limit in layer.demand.limits.all())
        return read(key, layer, layer.demand)

    return [Setting(key, *LAYER[key], *_texts(key, value(key)), layer) for key in keys]


def _texts(key: str, value: Any) -> tuple[str, str]:
    """A value as it is typed, and as it is shown."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(" ", "seconds"), moment(value)
    if value is None:
        text = ""
    elif isinstance(value, bool):
        text = "yes" if value else "no"
    elif isinstance(value, list):
        text = shlex.join(value) if key == "command" else ", ".join(value)
    elif key.endswith("_cores"):
        text = format_cores(value)
    elif key.endswith("_memory"):
        text = format_size(value)
    elif key.startswith("timeout"):
        return format_duration(value), format_duration(value) if value else "none"
    else:
        text = str(value)
    return text, text or "none"


@form_button
def change(actor: Actor, reason: str, form: QueryDict, job_id: int) -> str:
    key, text = form.get("setting", ""), form.get("value", "").strip()
    layer = _posted_layer(form, job_id)
    labels = LAYER if layer else JOB
    if key not in labels:
        raise ValidationError("That setting cannot be changed here.")
    rules = LayerSettingsSerializer if layer else JobSettingsSerializer
    checked = rules(data={key: _as_in_job_file(key, text, layer)}, partial=True)
    if not checked.is_valid():
        raise ValidationError(checked.errors[key])
    if layer:
        actions.update_layer(layer.pk, checked.validated_data, actor=actor, reason=reason)
    else:
        actions.update_job(job_id, checked.validated_data, actor=actor, reason=reason)
    return f"{labels[key][0]} of {layer or 'the job'} changed."


def _posted_layer(form: QueryDict, job_id: int) -> Layer | None:
    if not form.get("layer"):
        return None
    layer_id = IntegerField().run_validation(form["layer"])
    if layer := Layer.objects.filter(job=job_id, pk=layer_id).first():
        return layer
    raise NotFound(f"Job {job_id} has no layer {layer_id}.")


def _as_in_job_file(key: str, text: str, layer: Layer | None) -> Any:
    if key == "limits":
        return [name.strip() for name in text.split(",") if name.strip()]
    if key == "command" and layer and isinstance(layer.command, list):
        try:
            return shlex.split(text)  # A list stays a list, and so still runs with no shell.
        except ValueError as error:
            raise ValidationError(f"{error}.") from None
    return text
