from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.utils.html import escape
from rest_framework.exceptions import ValidationError

from layers.actions.presets import LABELS, PresetSettingsSerializer, delete_preset, save_preset
from layers.jobfile.declaring import Setting
from layers.jobfile.presets import PRESET_SETTINGS, as_typed, read_typed
from layers.models import Preset
from sessions.access.admin_tools import NamedAdmin, SettingsForm, bulk_action
from sessions.common.errors import refusal_text


class PresetForm(SettingsForm):
    serializer = PresetSettingsSerializer
    create_row = staticmethod(partial(save_preset, None))
    update_row = staticmethod(save_preset)
    name = forms.CharField()
    show = forms.CharField(required=False, help_text="To override its namesake in one show.")
    description = forms.CharField(required=False)

    def current(self, row: Preset) -> dict[str, Any]:
        return {key: getattr(row, key) for key in LABELS} | as_typed(row.settings)

    def clean(self) -> dict[str, Any]:
        """Put what was typed into job-file form."""
        for key in PRESET_SETTINGS.keys() & self.cleaned_data.keys():
            text, was = self.cleaned_data[key], self.data.get(self.add_initial_prefix(key), "")
            try:
                self.cleaned_data[key] = read_typed(self.instance.settings, key, text, was)
            except ValidationError as refusal:
                self.add_error(key, refusal_text(refusal))
        return self.cleaned_data


def _field(setting: Setting) -> forms.Field:
    return forms.CharField(
        label=setting.label,
        help_text=escape(f"{setting.summary} {setting.notation.hint}"),
        widget=forms.Textarea({"rows": 3}) if setting.notation.editor == "lines" else None,
        required=False,
        strip=False,
    )


@admin.register(Preset)
class PresetAdmin(NamedAdmin):
    form = type("PresetForm", (PresetForm,), {k: _field(v) for k, v in PRESET_SETTINGS.items()})
    list_display = ["name", "show", "description"]
    actions = [bulk_action("delete", "Delete presets", delete_preset)]
