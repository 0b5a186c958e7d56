"""Reads a template as the job file that its values make of it."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rest_framework.exceptions import ErrorDetail, ValidationError

from layers.jobfile.openjd import is_template as is_openjd
from layers.jobfile.templates.filling import Template, names_in

Data = dict[str, Any]

FILLED_FROM = "It was filled in from:"


class Source(NamedTuple):
    """What a job keeps, so that it can be made again with other values."""

    template: str  # JSON, in which the keys keep their order.
    values: dict[str, Any]
    presets: dict[str, Any]  # By name, the settings that its layers' presets had.


def read_job(document: Any, shell: str, read: Callable[[Any], Data]) -> Data:
    """`read` validates a job file with no `params`. A template's result also has its `source`."""
    if is_openjd(document):
        job = read(document)
        return _with_source(job, document, document.get("values") or {}, job["shell"])
    if isinstance(document, Mapping) and ("params" in document or "values" in document):
        return _read_template(document, shell, read)
    return read(document)


def _with_source(
    job: Data, document: Mapping[str, Any], values: Mapping[str, Any], shell: str
) -> Data:
    template = {key: value for key, value in document.items() if key != "values"}
    text = json.dumps(template | {"shell": shell}, default=str)
    return job | {"source": Source(text, dict(values), job["presets"])}


def _read_template(document: Mapping[str, Any], shell: str, read: Callable[[Any], Data]) -> Data:
    template = Template(document, shell)
    if "params" not in document:  # Then it has no such tokens.
        return read(template.body)
    filled = template.filled()
    try:
        if all(re.fullmatch(r"[A-Za-z0-9./-]*", value) for value in template.values.values()):
            job = read(filled)
        else:
            read(template.filled(with_stand_ins=True))
            job = read(_verbatim(filled))
    except ValidationError as error:
        raise ValidationError(_naming_params(error.detail, template.body)) from None
    return _with_source(job, document, template.values, document.get("shell") or shell)


def _verbatim(job: Data) -> Data:
    layers = job.get("layers") or []
    layers = [
        each | {"verbatim": True} for each in (layers if isinstance(layers, list) else [layers])
    ]
    return job | {"verbatim": True, "layers": layers}


def _naming_params(detail: Any, written: Any) -> Any:
    """Adds to each error the parameters that went into its key."""
    if isinstance(detail, dict):
        return {key: _naming_params(each, _part(written, key)) for key, each in detail.items()}
    if isinstance(detail, list):
        return [_naming_params(each, written) for each in detail]
    if detail.code != "unknown_key" and (names := names_in(written)):
        return ErrorDetail(f"{detail} {FILLED_FROM} {', '.join(names)}.", detail.code)
    return detail


def _part(written: Any, key: str | int) -> Any:
    if isinstance(written, list) and isinstance(key, int):
        return written[key] if key < len(written) else None
    return written.get(key) if isinstance(written, dict) else None
