"""`ServiceInterface`, and shows' overrides. OpenCue's services are the farm's presets."""

import math
from typing import Any

from django.db import transaction
from google.protobuf.unknown_fields import UnknownFieldSet
from opencue_proto import service_pb2
from rest_framework.exceptions import NotFound

from farmsite.opencue.calls import Caller, Fields, NameTaken, service
from farmsite.opencue.layer_services import service_settings
from farmsite.opencue.services.shows import show_in
from farmsite.opencue.tags import GENERAL, tag_entries
from farmsite.opencue.units import KB, LARGEST_INT32, MILLICORES_PER_UNIT, MINUTE, size_from_kb
from layers.actions.presets import PresetSettingsSerializer, delete_preset, save_preset
from layers.jobfile.presets import BOUNDS, PRESET_SETTINGS
from layers.models import Preset
from sessions.common.errors import Conflict
from sessions.common.values.fields import validated
from sessions.models.demands import ALL_CORES

serves = service("service.ServiceInterface")
on_overrides = service("service.ServiceOverrideInterface")
on_shows = service("show.ShowInterface")

SERVICE_ID = "service:"
USUAL_INCREASE = 2**21  # In kB. pycue saves no service without one.
SIZES = ("min_memory", "min_gpu_memory", "min_memory_increase")
DEFAULTS = {
    key: each.represent(each.default)
    for key, each in PRESET_SETTINGS.items()
    if not each.parser.required
}
GPUS = ("min_gpus", "max_gpus")
# What CueGUI's form can hold. It sends the nearest value for any other, and has no box for GPUs.
FORM_RANGES = {
    "min_cores": (50, math.inf),
    "min_memory": (512 * 1024, math.inf),
    "timeout": (0, 4320),
    "timeout_llu": (0, 4320),
}
# An unknown field, which a script's copy of a service keeps and the form's new message lacks. So
# a value that the form forced can be told from one that is meant.
READ_MARK = b"\xf8\x7f\x01"


@serves("GetDefaultServices")
def get_services(request: Any, caller: Caller) -> Fields:
    presets = Preset.objects.filter(show="").order_by("name")
    return {"services": {"services": [_message(preset) for preset in presets]}}


@serves("GetService")
def get_service(request: Any, caller: Caller) -> Fields:
    return {"service": _message(_named(request.name, ""))}


@serves("CreateService")
def create_service(request: Any, caller: Caller) -> Fields:
    return {"service": _message(_create(request.data, "", caller))}


@on_shows("GetServiceOverrides")
def get_overrides(request: Any, caller: Caller) -> Fields:
    presets = Preset.objects.filter(show=show_in(request)).order_by("name")
    return {"service_overrides": {"service_overrides": [_override(each) for each in presets]}}


@on_shows("GetServiceOverride")
def get_override(request: Any, caller: Caller) -> Fields:
    return {"service_override": _override(_named(request.name, show_in(request)))}


@on_shows("CreateServiceOverride")
def create_override(request: Any, caller: Caller) -> Fields:
    return {"service_override": _override(_create(request.service, show_in(request), caller))}


@serves("Update")
@on_overrides("Update")
@transaction.atomic
def update(request: Any, caller: Caller) -> None:
    """Only what the client changed is written, since its units are coarser than the preset's."""
    sent, preset = request.service, _with_id(request.service.id)
    shown = _message(preset)
    if _is_from_form(sent):
        for key, (least, most) in FORM_RANGES.items():
            if getattr(sent, key) == min(max(getattr(shown, key), least), most):
                setattr(sent, key, getattr(shown, key))
        sent.min_gpus, sent.max_gpus = shown.min_gpus, shown.max_gpus
    settings = _settings(sent)
    changed = {key for key in settings if _differs(key, getattr(sent, key), getattr(shown, key))}
    for pair in BOUNDS:
        if changed.intersection(pair):
            changed.update(pair)
    _save(preset.pk, {key: settings[key] for key in changed}, caller)


@serves("Delete")
@on_overrides("Delete")
def delete(request: Any, caller: Caller) -> None:
    delete_preset(_with_id(request.service.id).pk, actor=caller)


def _create(sent: Any, show: str, caller: Caller) -> Preset:
    settings = _settings(sent)
    if not show:  # An override keeps its zeros, which hide its namesake's values.
        settings = {key: value for key, value in settings.items() if value or key == "name"}
    elif _is_from_form(sent):
        settings |= dict.fromkeys(GPUS)
    return _save(None, settings | {"show": show}, caller)


def _is_from_form(sent: Any) -> bool:
    return not (len(UnknownFieldSet(sent)) or sent.min_gpus or sent.max_gpus)


def _save(preset_id: int | None, settings: Fields, caller: Caller) -> Preset:
    changes = validated(PresetSettingsSerializer, settings, partial=preset_id is not None)
    try:
        return save_preset(preset_id, changes, actor=caller)
    except Conflict as error:
        raise NameTaken(error.detail) from None


def _named(name: str, show: str) -> Preset:
    if preset := Preset.objects.filter(name=name, show=show).first():
        return preset
    raise NotFound(f"There is no service {name!r}{show and f' for the show {show!r}'}.")


def _with_id(text: str) -> Preset:
    digits = text.removeprefix(SERVICE_ID)
    is_id = text != digits and digits.isdecimal() and len(digits) < 19
    if is_id and (preset := Preset.objects.filter(pk=int(digits)).first()):
        return preset
    raise NotFound(f"There is no service with the id {text[:80]!r}.")


def _override(preset: Preset) -> Fields:
    message = _message(preset)
    return {"id": message.id, "data": message}


def _message(preset: Preset) -> Any:
    has = DEFAULTS | service_settings(preset.name, preset.show)
    message = service_pb2.Service(
        id=f"{SERVICE_ID}{preset.pk}",
        name=preset.name,
        threadable=has["threadable"],
        min_cores=0 if has["min_cores"] == ALL_CORES else _core_units(has["min_cores"]),
        max_cores=_core_units(has["max_cores"] or 0),
        min_memory=has["min_memory"] // KB,
        min_gpus=has["min_gpus"],
        max_gpus=has["max_gpus"] or 0,
        min_gpu_memory=has["min_gpu_memory"] // KB,
        tags=[tag for entry in has["tags"] for tag in entry.split("|")] or [GENERAL],
        timeout=math.ceil(has["timeout"] / MINUTE),
        timeout_llu=math.ceil(has["timeout_llu"] / MINUTE),
        min_memory_increase=min(has["min_memory_increase"] // KB or USUAL_INCREASE, LARGEST_INT32),
    )
    message.MergeFromString(READ_MARK)
    return message


def _core_units(cores: float) -> int:
    return math.ceil(round(cores * 1000) / MILLICORES_PER_UNIT)


def _settings(sent: Any) -> Fields:
    """A service's fields as a job file's keys, which have the same names."""
    least, most = sent.min_cores, sent.max_cores
    return {
        "name": sent.name,
        "threadable": sent.threadable,
        "min_cores": least / 100 if least else ALL_CORES,
        # CueGUI's form starts with a maximum of one core, whatever minimum is then typed.
        "max_cores": max(least, most) / 100 if least and most else None,
        "min_gpus": sent.min_gpus,
        "max_gpus": max(sent.min_gpus, sent.max_gpus) if sent.max_gpus else None,
        "tags": tag_entries("|".join(sent.tags)),
        "timeout": sent.timeout * MINUTE,
        "timeout_llu": sent.timeout_llu * MINUTE,
        **{key: getattr(sent, key) and size_from_kb(getattr(sent, key)) for key in SIZES},
    }


def _differs(key: str, sent: Any, shown: Any) -> bool:
    if key == "tags":
        return set(sent) != set(shown)
    if key in SIZES:  # CueGUI rounds them down to MB.
        return sent not in (shown, shown // 1024 * 1024)
    return bool(sent != shown)
