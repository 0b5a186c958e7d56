"""Reads a job file, or a change to its settings. No database is touched."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from rest_framework.exceptions import ErrorDetail, ValidationError
from rest_framework.fields import BooleanField, CharField, DictField, Field, SkipField, empty

from layers.jobfile import DRIVER, ranges
from layers.jobfile.chunks import frame_taker, split_chunks
from layers.jobfile.declaring import Setting
from layers.jobfile.fields import (
    ChoiceField,
    CountField,
    ListField,
    range_text,
)
from layers.jobfile.host_needs import has_text_command
from layers.jobfile.inputs import InputsField
from layers.jobfile.openjd import is_template
from layers.jobfile.openjd.jobs import job_document
from layers.jobfile.presets import over_preset
from layers.jobfile.rules import check_layer_settings, refuse_mistakes
from layers.jobfile.settings import JobSettings, LayerSettings
from layers.jobfile.templates.reading import read_job
from sessions.common.values.fields import (
    MAX_NAME_LENGTH,
    CommandField,
    NameField,
    StrictSerializer,
)
from sessions.protocol import SHELLS

MAX_LAYERS = 2000
VERBATIM = "Skip the checks for pasted text in this request."


class DependsSerializer(StrictSerializer):
    type = ChoiceField(["whole", "frame_by_frame", "previous_frame", "any_frame"], default="whole")
    when = ChoiceField(["done", "ended", "failed"], default="done")
    for_frame = CountField(
        required=False,
        min_value=-ranges.MAX_FRAME_NUMBER,
        max_value=ranges.MAX_FRAME_NUMBER,
        help_text="Only this frame of the layer waits.",
    )
    job = CountField(required=False, min_value=1, max_value=2**63 - 1)
    layer = NameField(required=False)
    frame = CountField(
        required=False, min_value=-ranges.MAX_FRAME_NUMBER, max_value=ranges.MAX_FRAME_NUMBER
    )

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({"layer": data} if isinstance(data, str) else data)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "layer" not in attrs:
            if "job" not in attrs:
                raise ValidationError({"layer": ["Name the layer or the job to wait for."]})
            if "frame" in attrs:
                raise ValidationError({"layer": ["Name the layer that holds the frame."]})
            if attrs["type"] != "whole":
                raise ValidationError({"layer": [f"A {attrs['type']} dependency names a layer."]})
        if "frame" in attrs and attrs["type"] != "whole":
            raise ValidationError({"frame": [f"A {attrs['type']} dependency names no frame."]})
        if attrs["when"] != "done" and (attrs["type"] != "whole" or "frame" in attrs):
            problem = f"Only a whole layer or job has {attrs['when']}, so give no type or frame."
            raise ValidationError({"when": [problem]})
        return attrs


class SettingsSerializer(StrictSerializer):
    settings: Iterable[Setting]
    verbatim = BooleanField(required=False, write_only=True, help_text=VERBATIM)

    def get_fields(self) -> dict[str, Field]:
        return {each.key: each.input_field() for each in self.settings} | super().get_fields()


class LayerSettingsSerializer(SettingsSerializer):
    """What can still change once a layer is submitted."""

    settings: Iterable[Setting] = LayerSettings.changeable_settings()
    misplaced = {"preset": "A layer cannot take one once it is submitted: set its keys instead."}


class LayerEditSerializer(LayerSettingsSerializer):
    """With the settings that replace chunks."""

    settings = [each for each in LayerSettings.SETTINGS.values() if not each.fixed]


class LayerSerializer(LayerSettingsSerializer):
    settings = LayerSettings.SETTINGS.values()
    depends = ListField(child=DependsSerializer(), default=list, max_length=MAX_LAYERS)
    from_preset = NameField(
        required=False, help_text="Labels it as made from this preset, and takes none of its keys."
    )

    def validate_name(self, name: str) -> str:
        if name == DRIVER:
            raise ValidationError("This name is kept for the job's driver.")
        return name

    def run_validation(self, data: Any = empty) -> Any:
        try:
            whole = self._over_preset(data)
            return super().run_validation(whole) | {
                "own_keys": data.keys() & LayerSettings.SETTINGS.keys(),
                "learns_memory": "min_memory" not in whole,
            }
        except ValidationError as error:
            name = data.get("name") if isinstance(data, Mapping) else None
            has_name = isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH
            if not has_name or not self.context.get("errors_name_layers", True):
                raise
            raise ValidationError(prefixed(error.detail, f"Layer {name!r}: ")) from None

    def _over_preset(self, data: Any) -> Any:
        if not (isinstance(data, Mapping) and data.get("preset")):
            return data
        job = self.context.get("job", {})
        try:
            name = self.fields["preset"].run_validation(data["preset"])
            preset = self.context["find_preset"](name, job.get("show", ""))
        except ValidationError as error:
            raise ValidationError({"preset": error.detail}) from None
        job.get("presets", {})[name] = preset
        shell = job.get("shell") or self.context.get("shell", "sh")
        return over_preset(data, preset, {"env": job.get("env", {}), "shell": shell})

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        label = attrs.pop("from_preset", "")
        attrs["preset"] = attrs["preset"] or label
        check_layer_settings(attrs)
        job = self.context.get("job", {})
        if has_text_command(attrs) and not attrs["shell"]:
            attrs["shell"] = job.get("shell") or self.context.get("shell", "sh")
        if not attrs.pop("verbatim", job.get("verbatim")):
            refuse_mistakes(attrs, job.get("env", {}))
        frames = attrs["frames"]
        chunks = split_chunks(frames, attrs["chunk"], frame_taker(attrs))
        return attrs | {"frames": ranges.format_range(frames), "chunks": chunks}


class JobSettingsSerializer(SettingsSerializer):
    """What can still change once a job is submitted."""

    settings: Iterable[Setting] = JobSettings.changeable_settings()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.pop("verbatim", False):
            refuse_mistakes(attrs, {})
        return attrs


class JobFileSerializer(JobSettingsSerializer):
    settings = JobSettings.SETTINGS.values()
    misplaced = dict.fromkeys(LayerSettings.SETTINGS, "It is a layer's key: give it in `layers`.")
    driver = CommandField(default=None, allow_null=True)
    shell = ChoiceField(
        SHELLS, default=None, allow_null=True, help_text="For its driver, and layers with none."
    )
    inputs = InputsField(default=None, allow_null=True, help_text="With this key, the job travels.")
    layers = ListField(child=LayerSerializer(), default=list, max_length=MAX_LAYERS)
    description = CharField(required=False, allow_blank=True, help_text="For a template's form.")
    # These three are read before the others, and are fields for the schema's sake.
    params = DictField(required=False, help_text="By name, what `{param.NAME}` may be.")
    values = DictField(required=False, help_text="By name, the parameters' values.")
    template = CharField(required=False, help_text="One kept on the farm, to lay these keys over.")

    def run_validation(self, data: Any = empty) -> Any:
        return read_job(data, self.context.get("shell", "sh"), super().run_validation)

    def validate_template(self, name: str) -> str:
        raise ValidationError("A template cannot be named here.")

    def to_internal_value(self, data: Any) -> Any:
        if is_template(data):
            data = job_document(data)
        # Refuse a huge job before any of its frames are listed.
        layers = data.get("layers") if isinstance(data, Mapping) else None
        if isinstance(layers, list):
            written = sum(map(_written_frames, layers[:MAX_LAYERS]))
            if written > ranges.MAX_WRITTEN_FRAMES:
                raise ValidationError({"layers": [ranges.TOO_MANY_FRAMES]})
        # Its layers' checks need these. A bad value is reported with the job's other keys.
        job: dict[str, Any] = {"presets": {}}
        self._context = {**self.context, "job": job}
        for key in ("env", "verbatim", "shell", "show") if isinstance(data, Mapping) else ():
            with suppress(ValidationError, SkipField):
                job[key] = self.fields[key].run_validation(data.get(key, empty))
        attrs = super().to_internal_value(data)
        if "priority" not in data:
            del attrs["priority"]  # Its pool's ceiling may lower the default.
        return attrs | {"presets": job["presets"]}

    def validate_layers(self, layers: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for name, uses in Counter(layer["name"] for layer in layers).most_common(1):
            if uses > 1:
                raise ValidationError(f"{uses} layers have the name {name!r}; each needs its own.")
        if sum(sum(map(len, layer["chunks"])) for layer in layers) > ranges.MAX_FRAMES:
            raise ValidationError(ranges.TOO_MANY_FRAMES)
        return layers

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs["layers"] and attrs["driver"] is None:
            raise ValidationError({"layers": ["A job needs a layer, or a driver."]}, "required")
        attrs["shell"] = attrs["shell"] or self.context.get("shell", "sh")
        return super().validate(attrs)


def _written_frames(layer: Any) -> int:
    if isinstance(layer, Mapping):
        with suppress(ValueError, ValidationError):  # The layer's own field reports these.
            return ranges.count_written(range_text(layer.get("frames", 1)))
    return 0


def prefixed(detail: Any, prefix: str) -> Any:
    if isinstance(detail, dict):
        return {key: prefixed(value, prefix) for key, value in detail.items()}
    if isinstance(detail, list):
        return [prefixed(value, prefix) for value in detail]
    return ErrorDetail(prefix + detail, code=detail.code)
