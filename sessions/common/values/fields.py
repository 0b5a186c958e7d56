"""Serializer fields for a farm's quantities, each bounded to fit its column."""

import difflib
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail, ValidationError

from sessions.common.values.moments import parse_moment
from sessions.common.values.units import parse_duration, parse_size

T = TypeVar("T")

MAX_NAME_LENGTH = 255
MAX_PATH_LENGTH = 4096
MAX_CORES = 1_000_000
MAX_TAGS = 100
MAX_UNKNOWN_REPORTED = 20
MAX_COMMAND_BYTES = 64 * 1024
MAX_ENV_BYTES = 128 * 1024

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Controls, line breaks, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_STRING = {"type": "string"}
_STRINGS = {"type": "array", "items": _STRING}


def as_text(value: Any) -> str:
    """A scalar as text that PostgreSQL and a process can both take."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        raise ValidationError(
            'Expected text, but got a mapping. In YAML, quote text such as "{frame}" or "a: b".'
        )
    if not isinstance(value, str | int | float):
        raise ValidationError(f"Expected text, but got {reprlib.repr(value)}.")
    text = str(value)
    if found := _UNSTORABLE.search(text):
        raise ValidationError(f"Text cannot hold the character U+{ord(found[0]):04X}.")
    return text


def parsed(parse: Callable[[str], T], value: Any) -> T:
    """Run a parser on a scalar, reporting its ValueError as the field's error."""
    try:
        return parse(as_text(value))
    except ValueError as error:
        raise ValidationError(str(error)) from None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, if a known name is near."""
    names = list(known)
    nearest = [each for each in names if each != name and each.casefold() == name.casefold()]
    nearest = nearest or difflib.get_close_matches(name, names, 1)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def validated(serializer: type[serializers.BaseSerializer], data: Any, **options: Any) -> Any:
    """What the serializer makes of the data, or its ValidationError."""
    reader = serializer(data=data, **options)
    reader.is_valid(raise_exception=True)
    return reader.validated_data


class BlankIsNull(serializers.Field):
    """Job files are read as text, so YAML's ways of writing "none" arrive as strings."""

    def validate_empty_values(self, data: Any) -> tuple[bool, Any]:
        if self.allow_null and data in ("", "~", "null", "Null", "NULL"):
            data = None
        return super().validate_empty_values(data)


class PlainField(BlankIsNull):
    """A field whose validated value is also what replies show."""

    def to_representation(self, value: Any) -> Any:
        return value


@extend_schema_field({"oneOf": [{"type": "integer", "minimum": 0}, _STRING], "example": "4G"})
class SizeField(PlainField):
    def to_internal_value(self, data: Any) -> int:
        return parsed(parse_size, data)


@extend_schema_field({"oneOf": [{"type": "number", "minimum": 0}, _STRING], "example": "1h30m"})
class DurationField(PlainField):
    def to_internal_value(self, data: Any) -> float:
        return parsed(parse_duration, data)


@extend_schema_field({"type": "number", "minimum": 0, "maximum": MAX_CORES, "example": 2})
class CoresField(BlankIsNull):
    """Cores on the wire, millicores inside: a `default` is in millicores too."""

    example = "4 or 0.5"

    def __init__(self, *, allow_zero: bool = False, **options: Any) -> None:
        self.least = 0 if allow_zero else 0.001
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> int:
        try:
            cores = float(as_text(data))
        except ValueError:
            raise ValidationError(
                f"{reprlib.repr(data)} is not a number of cores. Write it like {self.example}."
            ) from None
        if not self.least <= cores <= MAX_CORES:
            raise ValidationError(f"Cores must be from {self.least} to {MAX_CORES:,}.")
        return round(cores * 1000)

    def to_representation(self, value: int) -> float:
        return value / 1000 if value % 1000 else value // 1000


class NameField(serializers.CharField):
    """One line of printable text, kept exactly."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"max_length": MAX_NAME_LENGTH, "trim_whitespace": False, **options})

    def to_internal_value(self, data: Any) -> str:
        name = as_text(super().to_internal_value(data))
        if found := _UNPRINTABLE.search(name):
            raise ValidationError(
                f"The character U+{ord(found[0]):04X} is not printable. If a backslash became it, "
                "put the text in single quotes."
            )
        if not name.strip() and not self.allow_blank:
            self.fail("blank")
        return name


class PathField(NameField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"max_length": MAX_PATH_LENGTH, **options})


class MomentField(BlankIsNull, serializers.DateTimeField):
    """With `past`, a bare `18:00` is the last one, and not the next."""

    def __init__(self, *, past: bool = False, **options: Any) -> None:
        self.past = past
        super().__init__(**options)

    def to_internal_value(self, value: Any) -> datetime:
        text = value.isoformat() if isinstance(value, datetime) else value
        return parsed(partial(parse_moment, past=self.past), text)


@extend_schema_field({**_STRINGS, "maxItems": MAX_TAGS})
class TagsField(PlainField):
    """A list, or text with commas. An entry `a|b` means either, and `!a` excludes."""

    def to_internal_value(self, data: Any) -> list[str]:
        entries = data if isinstance(data, list) else [data]
        tags = [tag for entry in entries for tag in as_text(entry).split(",") if tag.strip()]
        if len(tags) > MAX_TAGS:
            raise ValidationError(f"At most {MAX_TAGS} tags are allowed.")
        return list(dict.fromkeys(self._tidy(tag) for tag in tags))

    def _tidy(self, tag: str) -> str:
        choices = [choice.strip() for choice in tag.split("|")]
        if not all(choices):
            raise ValidationError(f"{reprlib.repr(tag)} needs a tag on each side of the bar.")
        # An interactive shell leaves the backslash of "\!gpu" in place.
        tag = "|".join(re.sub(r"^\\?!\s*", "!", choice) for choice in choices)
        if tag == "!" or re.search(r"[|!\s]!|^!.*\|", tag):
            raise ValidationError(
                f"{reprlib.repr(tag)}: ! excludes one tag, as an entry of its own. "
                "Write it like linux, !gpu, !desk."
            )
        return NameField().run_validation(tag)


class HostTagsField(TagsField):
    def _tidy(self, tag: str) -> str:
        if "|" in (tag := super()._tidy(tag)):
            raise ValidationError(f"{tag} is a choice, which only a layer may make.")
        if tag.startswith("!"):
            raise ValidationError(f"{tag} is an exclusion, which only a layer may make.")
        return tag


@extend_schema_field({"oneOf": [{**_STRINGS, "minItems": 1}, {**_STRING, "minLength": 1}]})
class CommandField(PlainField):
    """A list of arguments, run as it is, or text for the host's shell."""

    def to_internal_value(self, data: Any) -> str | list[str]:
        is_list = isinstance(data, list)
        words = [as_text(word) for word in (data if is_list else [data])]
        if not words or not words[0].strip():
            raise ValidationError("The command is empty.")
        if len(" ".join(words).encode()) > MAX_COMMAND_BYTES:
            raise ValidationError(f"A command is at most {MAX_COMMAND_BYTES // 1024} kB.")
        return words if is_list else words[0]


@extend_schema_field({"type": "object", "additionalProperties": _STRING})
class EnvField(PlainField):
    def to_internal_value(self, data: Any) -> dict[str, str]:
        if data == "":
            return {}
        if not isinstance(data, Mapping):
            raise ValidationError("Expected a mapping of names to values, like {NAME: value}.")
        env = {as_text(name): as_text(value) for name, value in data.items()}
        for name in env:
            if not name or "=" in name or _UNPRINTABLE.search(name):
                raise ValidationError(
                    f"{reprlib.repr(name)} cannot name a variable. Write it like NAME: value."
                )
        if sum(len(f"{name}={value} ".encode()) for name, value in env.items()) > MAX_ENV_BYTES:
            raise ValidationError(f"An environment is at most {MAX_ENV_BYTES // 1024} kB.")
        return env


class BoundedListField(serializers.ListField):
    """DRF's would read every entry of a list that is too long, and complain of each bad one."""

    MOST_REPORTED = 20

    def run_child_validation(self, data: Any) -> list[Any]:
        if self.max_length and len(data) > self.max_length:
            message = f"At most {self.max_length:,} {self.field_name} are allowed."
            raise ValidationError(message, "max_length")
        entries = []
        errors: dict[Any, Any] = {}
        for index, entry in enumerate(data):
            try:
                entries.append(self.child.run_validation(entry))
            except ValidationError as error:
                errors[index] = error.detail
                if len(errors) == self.MOST_REPORTED:
                    break
        if errors:
            raise ValidationError(errors)
        return entries


class StrictSerializer(serializers.Serializer):
    """Refuses an unknown key, which is usually a misspelt one."""

    misplaced: Mapping[str, str] = {}  # What to say of a key that is spelt well, for another place.

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            known = [name for name, field in self.fields.items() if not field.read_only]
            refuse_unknown(data, known, self.misplaced)
        return super().to_internal_value(data)


def refuse_unknown(
    keys: Iterable[Any], known: list[str], misplaced: Mapping[str, str] | None = None
) -> None:
    if unknown := [_escaped(key) for key in keys if key not in known][:MAX_UNKNOWN_REPORTED]:
        hints = misplaced or {}
        raise ValidationError({key: [_unknown_key(key, known, hints.get(key))] for key in unknown})


def _escaped(key: Any) -> str:
    """Escaped, so that an invisible character in a key shows in the error."""
    return str(key)[:80].encode("unicode_escape").decode()


def _unknown_key(key: str, known: list[str], instead: str | None) -> ErrorDetail:
    spelling = key.lower()
    nearest = [name for name in known if name == f"min_{spelling}"]
    nearest += difflib.get_close_matches(spelling, known, n=1)
    hint = f'Did you mean "{nearest[0]}"?' if nearest else f"Known keys: {', '.join(known)}."
    return ErrorDetail(f'Unknown key "{key}". {instead or hint}', code="unknown_key")
