"""Which preset a spec's layer starts from, by Cuebot's rules for services."""

from collections.abc import Callable
from functools import cache

from farmsite.opencue.calls import Fields
from layers.actions.presets import find_preset
from layers.jobfile.presets import Settings, in_job_file
from layers.models import Preset

DEFAULT_SERVICE = "default"


def service_settings(name: str, show: str) -> Settings:
    """A service always has a memory, so a preset with none takes the default service's."""
    settings = find_preset(name, show)
    if "min_memory" not in settings:
        default = Preset.objects.filter(name=DEFAULT_SERVICE, show="").first()
        if default and "min_memory" in default.settings:
            return settings | {"min_memory": default.settings["min_memory"]}
    return settings


def service_applier(show: str) -> Callable[[Fields], None]:
    """Makes the function that gives a layer of this show the first of its services that exists."""
    known = set(Preset.objects.filter(show__in=["", show]).values_list("name", flat=True))
    settings_of, find = cache(service_settings), cache(find_preset)

    def apply(layer: Fields) -> None:
        listed = list(dict.fromkeys(layer.pop("services")))
        name = next((each for each in [*listed, DEFAULT_SERVICE] if each in known), None)
        systems = layer.pop("systems")
        settings = in_job_file(settings_of(name, show)) if name else {}
        if name:
            layer["preset"] = name
            if "min_memory" in settings and "min_memory" not in find(name, show):
                layer.setdefault("min_memory", settings["min_memory"])
        whole: Fields = {"tags": [], "min_cores": 1} | settings | layer
        if systems:
            layer["tags"] = [*whole["tags"], *systems]
        if _is_fraction(whole["min_cores"]):
            layer["threadable"] = False

    return apply


def _is_fraction(cores: str | float) -> bool:
    try:
        return float(cores) < 1
    except ValueError:
        return False  # It is `all`, or the layer's own field refuses it.
