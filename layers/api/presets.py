from functools import partial
from typing import Any

from django_filters import CharFilter
from rest_framework import serializers
from rest_framework.fields import empty

from layers.actions import presets as actions
from layers.jobfile.presets import PRESET_SETTINGS
from layers.models import Preset
from sessions.access.viewsets import EditableViewSet
from sessions.common.api.filters import NameFilters


class PresetSerializer(serializers.ModelSerializer):
    """A setting that it leaves to the layer is null."""

    class Meta:
        model = Preset
        fields = ["id", *actions.LABELS]

    def get_fields(self) -> dict[str, serializers.Field]:
        fields = super().get_fields()
        for key, setting in PRESET_SETTINGS.items():
            field: Any = setting.notation.reply_field()
            field.required, field.default, field.allow_null = True, empty, True
            field.help_text = setting.summary
            # Its settings are stored as they are shown.
            field.get_attribute = lambda preset, key=key: preset.settings.get(key)
            field.to_representation = lambda value: value
            fields[key] = field
        return fields


class PresetFilters(NameFilters):
    show = CharFilter(help_text="Only the overrides of this show.")


class PresetViewSet(EditableViewSet):
    """Named layer settings. A layer starts from the one that its `preset` names."""

    queryset = Preset.objects.order_by("pk")
    serializer_class = PresetSerializer
    filterset_class = PresetFilters
    settings_serializer = actions.PresetSettingsSerializer
    create_row = staticmethod(partial(actions.save_preset, None))
    update_row = staticmethod(actions.save_preset)
    delete_row = staticmethod(actions.delete_preset)
