"""The submit form's fields as a job file, and a job file's errors as those of the fields."""

from collections import defaultdict
from typing import Any

from django.http import QueryDict
from rest_framework.exceptions import APIException, ValidationError

from layers.actions.batches import WEDGE_KEYS, read_batch
from layers.actions.presets import reading_context
from layers.actions.templates import with_kept_template
from layers.jobfile.document import DocumentError, load_document
from layers.jobfile.rules import LayerError
from layers.jobfile.serializers import JobFileSerializer
from sessions.common.errors import FieldPath, complaints
from sessions.common.values.fields import validated

MOST_LAYERS = 50
JOB_KEYS = ("name", "pool", "priority", "deadline", "show", "shot", "workdir", "paused", "verbatim")
LAYER_KEYS = (
    *("name", "preset", "command", "frames", "chunk"),
    *("min_cores", "min_memory", "tags", "max_per_host"),
)


class FileDraft:
    """A pasted job file."""

    errors_name_layers = True

    def __init__(self, posted: QueryDict) -> None:
        self.posted = posted
        shell = "cmd" if posted.get("shell") == "cmd" else "sh"
        self.context = reading_context(shell, errors_name_layers=self.errors_name_layers)

    def document(self) -> dict[str, Any]:
        try:
            return load_document(self.posted.get("file", "").encode())
        except DocumentError as error:
            raise ValidationError(str(error)) from None

    def with_inputs(self, document: dict[str, Any]) -> dict[str, Any]:
        """The files that were added to the form replace a job file's own list."""
        if manifest := self.posted.get("manifest"):
            return document | {"inputs": {"manifest": manifest}}
        return document | ({"inputs": ["not uploaded yet"]} if self.posted.get("travels") else {})

    def is_wedge(self, document: dict[str, Any]) -> bool:
        return any(key in document for key in WEDGE_KEYS)

    def validated(self, document: dict[str, Any]) -> list[dict[str, Any]]:
        """Its one job, or a wedge's."""
        if self.is_wedge(document):
            return read_batch(document, self.context)
        return [validated(JobFileSerializer, with_kept_template(document), context=self.context)]

    def errors(self, refusal: APIException) -> dict[str, str]:
        by_field = defaultdict(list)
        for path, message in complaints(refusal.detail):
            field, text = ("", message) if path == ("inputs",) else self.place(path, message)
            by_field[field].append(text)
        return {field: "\n".join(messages) for field, messages in by_field.items()}

    def place(self, path: FieldPath, message: str) -> tuple[str, str]:
        """The field that an error belongs beside, and its words there."""
        return "file", f"{'.'.join(map(str, path))}: {message}" if path else message


class FormDraft(FileDraft):
    """Each `layer` is a key, and that layer's fields are named `KEY-command` and so on."""

    errors_name_layers = False  # Each stands beside its layer's field.

    def document(self) -> dict[str, Any]:
        keys = self.posted.getlist("layer")
        if len(keys) > MOST_LAYERS:
            raise ValidationError(f"The form takes {MOST_LAYERS} layers. Paste a job file instead.")
        return self._filled(JOB_KEYS) | {"layers": [self._layer(key) for key in keys]}

    def errors(self, refusal: APIException) -> dict[str, str]:
        if isinstance(refusal, LayerError):
            keys = {self._text(f"{key}-name"): key for key in self.posted.getlist("layer")}
            if refusal.layer in keys:  # Or the site's hook has added it.
                return {f"{keys[refusal.layer]}-{refusal.key}": refusal.problem}
        return super().errors(refusal)

    def place(self, path: FieldPath, message: str) -> tuple[str, str]:
        match path:
            case ("layers", int(index), str(field), *_):
                return f"{self.posted.getlist('layer')[index]}-{field}", message
            case (str(field),) if field in JOB_KEYS:
                return field, message
        return "", message

    def _layer(self, key: str) -> dict[str, Any]:
        layer = self._filled(LAYER_KEYS, f"{key}-")
        layer["limits"] = self._entries(f"{key}-limits", ",")
        if outputs := self._entries(f"{key}-outputs", "\n"):
            layer["outputs"] = outputs
        if target := self._text(f"{key}-depends"):
            kind = self._text(f"{key}-type") or "whole"
            layer["depends"] = [{"layer": self._text(f"{target}-name"), "type": kind}]
        return layer

    def _filled(self, keys: tuple[str, ...], prefix: str = "") -> dict[str, Any]:
        return {key: text for key in keys if (text := self._text(prefix + key))}

    def _entries(self, field: str, separator: str) -> list[str]:
        return [entry.strip() for entry in self._text(field).split(separator) if entry.strip()]

    def _text(self, field: str) -> str:
        # Browsers send a line break as CR LF, and a shell would take the CR for a letter.
        return self.posted.get(field, "").replace("\r\n", "\n").strip()
