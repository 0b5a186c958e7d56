"""Holds the settings that the site's hook changed, so that editing the job cannot undo them.

A validated job's or layer's `amended` has, by key, the value before the hook, or for a mapping the
names of the entries that it changed.
"""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from layers.lifecycle.holds import BY_HOOK, plain
from layers.models import Job, Layer

# Whoever's frames run out of memory must be able to ask for more.
NEVER_HELD = ("min_memory",)


def hold_amendments(work: Job | Layer, data: Mapping[str, Any]) -> None:
    """Hold what the hook changed in a job or a layer that has just been stored from `data`."""
    held = {}
    for key, was in data.get("amended", {}).items():
        setting = work.SETTINGS[key]
        value, was = plain(setting.stored(work)), plain(was)
        if key in NEVER_HELD or setting.fixed or (key == "paused" and not value):
            continue
        if isinstance(value, dict):
            value = {name: value.get(name) for name in was}
        elif setting.held_against and isinstance(value, list):
            value = [entry for entry in value if entry.casefold() not in map(str.casefold, was)]
        if setting.held_against is None or setting.held_against(was, value):
            who = {"by": "The submission hook", "at": timezone.now().isoformat(), "reason": ""}
            held[key] = who | {"value": value, "was": was, BY_HOOK: True}
    if held:
        work.held = held
        work.save(update_fields=["held"])


def inherit_amendments(data: dict[str, Any], old: Job) -> None:
    """A copy of a job has its amendments already, so the hook finds nothing to change."""
    layers = {layer.name: layer for layer in old.layers.exclude(held={})}
    for new, work in [(data, old), *((each, layers.get(each["name"])) for each in data["layers"])]:
        amended = new.setdefault("amended", {})
        for key, hold in work.held.items() if work else ():
            if hold.get(BY_HOOK):
                is_mapping = isinstance(hold["value"], dict)
                amended[key] = [*hold["was"], *amended.get(key, [])] if is_mapping else hold["was"]
