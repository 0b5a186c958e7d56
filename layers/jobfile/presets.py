"""What a preset may hold, and how a layer's own keys are laid over it."""

from collections.abc import Mapping
from contextlib import suppress
from math import inf
from typing import Any

from rest_framework.exceptions import ValidationError

from layers.jobfile.host_needs import has_text_command
from layers.jobfile.settings import LayerSettings
from sessions.models.demands import ALL_CORES

Settings = dict[str, Any]

PRESET_SETTINGS = {key: each for key, each in LayerSettings.SETTINGS.items() if each.in_presets}
BOUNDS = (("min_cores", "max_cores"), ("min_gpus", "max_gpus"))


def in_job_file(settings: Mapping[str, Any]) -> Settings:
    return {
        key: each.notation.in_job_file(settings[key])
        for key, each in PRESET_SETTINGS.items()
        if key in settings
    }


def as_typed(settings: Mapping[str, Any]) -> dict[str, str]:
    """What a form's fields open with. One that the preset does not set is empty."""
    return {
        key: each.notation.typed(settings[key]) if key in settings else ""
        for key, each in PRESET_SETTINGS.items()
    }


def as_shown(settings: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The label and the value of each that it sets."""
    held = (each for key, each in PRESET_SETTINGS.items() if key in settings)
    return [(each.label, each.notation.shown(settings[each.key])) for each in held]


def read_typed(settings: Mapping[str, Any], key: str, text: str, was: str) -> Any:
    """What was typed into a form's field, in job-file form. An empty field removes the key."""
    if not text.strip():
        return None
    setting = PRESET_SETTINGS[key]
    current = settings.get(key, None if setting.parser.required else setting.default)
    return setting.notation.read(text.replace("\r\n", "\n"), was.replace("\r\n", "\n"), current)


def over_preset(own: Mapping[str, Any], preset: Settings, job: Mapping[str, Any]) -> Settings:
    """A layer as it is written, with the preset's keys for those that it leaves out.

    `job` has the job's `env` and `shell`. A bad value is left for the layer's own field to refuse.
    """
    layer = in_job_file(preset) | dict(own)
    if "env" in preset:
        unset = {name: text for name, text in preset["env"].items() if name not in job["env"]}
        with suppress(ValidationError):
            layer["env"] = unset | _parsed(own, "env")
    if "limits" in preset:  # Naming one more limit must not free a layer from its licence.
        with suppress(ValidationError):
            layer["limits"] = list(dict.fromkeys([*preset["limits"], *_parsed(own, "limits")]))
    for least, most in BOUNDS:
        with suppress(ValidationError):
            if _amount(layer, least) > _amount(layer, most):
                if most not in own:
                    layer[most] = None if _amount(layer, least) == inf else layer[least]
                elif least not in own and least in preset:
                    layer[least] = own[most]
            elif _amount(layer, least) == inf and most not in own:
                layer.pop(most, None)
    # A template's values were quoted for the job's shell, so a preset must not swap it unasked.
    if (
        has_text_command(own)
        and "shell" not in own
        and layer.get("shell") not in (None, job["shell"])
    ):
        problem = (
            f"Its preset is for {layer['shell']}, and its own command is for {job['shell']}. "
            f"If that runs in {layer['shell']} too, give the layer shell: {layer['shell']}."
        )
        raise ValidationError({"shell": [problem]})
    return layer


def _parsed(layer: Mapping[str, Any], key: str) -> Any:
    setting = PRESET_SETTINGS[key]
    return setting.parser.run_validation(layer[key]) if key in layer else setting.default


def _amount(layer: Mapping[str, Any], key: str) -> float:
    value = _parsed(layer, key)
    return inf if value in (None, ALL_CORES) else value
