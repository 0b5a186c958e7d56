"""A template of either kind as the fields of a form, and the check of one that is to be kept."""

from collections.abc import Mapping
from typing import Any

from rest_framework.exceptions import ValidationError

from layers.jobfile.openjd import is_template as is_openjd
from layers.jobfile.openjd.forms import form_fields as openjd_fields
from layers.jobfile.serializers import JobFileSerializer
from layers.jobfile.templates.params import Param, read_params
from layers.jobfile.templates.reading import FILLED_FROM
from sessions.common.errors import complaints
from sessions.common.values.fields import validated


def form_fields(document: Mapping[str, Any]) -> list[dict[str, Any]]:
    if is_openjd(document):
        return openjd_fields(document)
    return [_field(param) for param in read_params(document.get("params")).values()]


def _field(param: Param) -> dict[str, Any]:
    return {
        "name": param.name,
        "label": param.label or param.name,
        "help": param.help,
        "group": "",
        "type": param.type,
        "control": "choice" if param.choices else "line",
        "required": param.default is None,
        "default": param.default,
        "choices": param.choices,
        "minimum": param.min,
        "maximum": param.max,
    }


def mistakes_in(document: Mapping[str, Any], context: Mapping[str, Any]) -> list[str]:
    """What no values could put right. It is tried with samples, whose own errors are dropped."""
    try:
        fields = form_fields(document)
        if not is_openjd(document):
            samples = {each["name"]: _sample(each) for each in fields if each["required"]}
            validated(JobFileSerializer, {"values": samples, **document}, context=context)
    except ValidationError as error:
        return [
            f"{'.'.join(map(str, path))}: {message}" if path else message
            for path, message in complaints(error.detail)
            if FILLED_FROM not in message
        ]
    return []


def _sample(field: Mapping[str, Any]) -> str:
    return next(iter(field["choices"]), field["minimum"] or field["maximum"] or "1")
