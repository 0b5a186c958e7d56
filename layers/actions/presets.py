"""Presets: keeping them, and finding them for the job files that name them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from django.db import models, transaction
from django.db.models import Func, QuerySet, Value
from rest_framework.exceptions import PermissionDenied, ValidationError
from rest_framework.fields import BooleanField, Field, empty

from layers.actions.setting_checks import find_limits
from layers.actions.settings import audited
from layers.jobfile.host_needs import has_text_command
from layers.jobfile.presets import BOUNDS, PRESET_SETTINGS, Settings, in_job_file
from layers.jobfile.rules import LayerError, check_layer_settings, refuse_mistakes
from layers.jobfile.serializers import VERBATIM
from layers.models import JobSource, Preset
from sessions.access.actors import Actor
from sessions.common.rows import assign, lock_row, save_named
from sessions.common.values.fields import NameField, StrictSerializer, suggestion, validated

LABELS = ("name", "show", "description")


class PresetSettingsSerializer(StrictSerializer):
    """Beside its name, any of a layer's settings as in a job file. Null removes one."""

    name = NameField()
    show = NameField(
        required=False, allow_blank=True, help_text="With it, it overrides its namesake there."
    )
    description = NameField(required=False, allow_blank=True)
    verbatim = BooleanField(required=False, write_only=True, help_text=VERBATIM)

    def get_fields(self) -> dict[str, Field]:
        fields = super().get_fields()
        for key, setting in PRESET_SETTINGS.items():
            field = fields[key] = setting.input_field()
            field.required, field.default, field.allow_null = False, empty, True
        return fields


@transaction.atomic
def save_preset(
    preset_id: int | None, changes: Mapping[str, Any], *, actor: Actor, reason: str = ""
) -> Preset:
    """Without an id, makes a new one."""
    actor.require_wrangler()
    preset = lock_row(Preset, preset_id) if preset_id else Preset()
    before = _as_stored(preset)
    after = before | {key: value for key, value in changes.items() if key in PRESET_SETTINGS}
    after = {key: value for key, value in after.items() if value is not None}
    if has_text_command(after):
        after.setdefault("shell", actor.shell)
    changed = [key for key in PRESET_SETTINGS if before.get(key) != after.get(key)]
    labels = {key: changes[key] for key in LABELS if key in changes}
    is_moved = any(labels.get(key, old) != old for key, old in _place(preset).items())
    _require_admin_for([*before, *after] if is_moved else changed, actor)
    check_layer_settings(after)
    if not changes.get("verbatim"):
        refuse_mistakes(after, {}, before)
    if "limits" in changed and "limits" in after:
        try:
            after["limits"] = list(find_limits(after["limits"], ""))
        except LayerError as error:
            raise ValidationError({"limits": [f"T{error.problem[1:]}"]}) from None
    details = {key: _change(key, before, after) for key in changed} | {
        key: {"from": getattr(preset, key), "to": label}
        for key, label in labels.items()
        if label != getattr(preset, key)
    }
    assign(preset, labels)
    preset.settings = {key: PRESET_SETTINGS[key].represent(value) for key, value in after.items()}
    save_named(preset)
    action = "update" if preset_id else "create"
    actor.record(action, preset, reason=reason, details=details if preset_id else None)
    return preset


@transaction.atomic
def delete_preset(preset_id: int, *, actor: Actor, reason: str = "") -> None:
    actor.require_wrangler()
    preset = lock_row(Preset, preset_id, to_delete=True)
    _require_admin_for(list(preset.settings), actor)
    actor.record("delete", preset, reason=reason)
    preset.delete()


def presets_with_limit(name: str) -> QuerySet[Preset]:
    return Preset.objects.filter(settings__limits__contains=[name]).order_by("name", "show")


def rename_limit_in_presets(old: str, new: str) -> None:
    """Also in the copies that jobs keep for their resubmission."""

    def rename(settings: Settings) -> None:
        if "limits" in settings:
            settings["limits"] = [new if name == old else name for name in settings["limits"]]

    for preset in presets_with_limit(old).select_for_update():
        rename(preset.settings)
        preset.save(update_fields=["settings"])
    has_it = Func(
        "presets",
        Value("$.*.limits[*] ? (@ == $name)"),
        Value({"name": old}, models.JSONField()),
        function="jsonb_path_exists",
        output_field=models.BooleanField(),
    )
    sources = list(
        JobSource.objects.filter(has_it).only("presets").order_by("pk").select_for_update()
    )
    for source in sources:
        for settings in source.presets.values():
            rename(settings)
    JobSource.objects.bulk_update(sources, ["presets"], batch_size=500)


def changeable_keys(actor: Actor) -> list[str]:
    """Only admins may set what frames run, since admins' unconfined jobs use presets too."""
    is_admin = actor.user is None or actor.user.is_admin
    keys = [key for key, each in PRESET_SETTINGS.items() if is_admin or not each.reaches_process]
    return keys if actor.is_wrangler else []


def find_preset(name: str, show: str) -> Settings:
    """The preset's settings for a job of that show."""
    rows = Preset.objects.filter(show__in=["", show])
    found = list(rows.filter(name=name).order_by("show"))
    if not found:
        hint = suggestion(name, rows.values_list("name", flat=True))
        raise ValidationError([f"The farm has no preset {name!r}.{hint}"], "not_found")
    settings: Settings = {}
    for preset in found:
        # A minimum and its maximum come from the same preset, or they could cross.
        pairs = [key for pair in BOUNDS if preset.settings.keys() & pair for key in pair]
        settings = {key: value for key, value in settings.items() if key not in pairs}
        env = settings.get("env", {}) | preset.settings.get("env", {})
        settings |= preset.settings | ({"env": env} if env else {})
    return settings


def reading_context(shell: str, **more: Any) -> dict[str, Any]:
    """What a job file's or a layer's serializer needs. It reads each preset once."""
    return {"shell": shell, "find_preset": cache(find_preset), **more}


def _as_stored(preset: Preset) -> Settings:
    """The preset's settings in the units that a layer stores, which the checks expect."""
    return dict(validated(PresetSettingsSerializer, in_job_file(preset.settings), partial=True))


def _place(preset: Preset) -> dict[str, str]:
    return {"name": preset.name, "show": preset.show}


def _change(key: str, before: Settings, after: Settings) -> dict[str, Any]:
    setting = PRESET_SETTINGS[key]
    return {"from": audited(setting, before.get(key)), "to": audited(setting, after.get(key))}


def _require_admin_for(keys: list[str], actor: Actor) -> None:
    if refused := sorted(set(keys).difference(changeable_keys(actor))):
        raise PermissionDenied(
            f"A preset's {', '.join(refused)} would change what an admin's job runs. So only an "
            "admin may set that, or rename or remove a preset that has it."
        )
