"""What a declaration in `settings.py` says, and how its value is read and stored."""

import re
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

from django.db import models
from django.utils import timezone
from rest_framework.fields import Field

from layers.jobfile.notations import Notation, notation_of
from layers.jobfile.ranges import each_written

Home = TypeVar("Home")


class Column(NamedTuple):
    """One of the scheduler's: on a job's session or a layer's demand. By default, the key's."""

    row: str
    name: str = ""
    writes: tuple[str, ...] = ()  # If `name` is a property: the columns behind it.


def higher(value: float | None, held: float | None) -> bool:
    return (inf if value is None else value) > (inf if held is None else held)


def sooner(value: float | None, held: float | None) -> bool:
    return (held or 0) > max(value or 0, timezone.now().timestamp())


def different(value: object, held: object) -> bool:
    return value != held


def wider(value: str, held: str) -> bool:
    return not set(each_written(held)).issuperset(each_written(value))


def lacking(value: list[str], held: list[str]) -> bool:
    return not set(held).issubset(value)


@dataclass
class Setting:
    home: "models.Field[Any, Any] | Column"
    parser: Field  # With the default.
    meaning: str  # Markdown, for the table in docs/artists/job-file.md.
    key: str = ""  # By default, the name that it is declared under.
    label: str = ""  # By default, the key in words.
    fixed: bool = False  # It cannot change after submission.
    recuts: bool = False  # Changing it replaces chunks, so it has an action and a form of its own.
    headline: bool = False  # The job's page always shows it.
    wranglers_only: bool = False  # Others may only give it its default.
    reaches_process: bool = False  # So only an admin may change it in an admin's job.
    secret: bool = False  # Only those who may change the job see it.
    in_presets: bool = True  # A layer's setting that a preset may hold.
    # After a wrangler has set it, whether a value is one that the owner may not go back to.
    held_against: Callable[[Any, Any], bool] | None = None
    row: str = field(init=False)  # "" for the job or layer itself.
    column: str = field(init=False)

    def contribute_to_class(self, model: type["HasSettings"], name: str) -> None:
        """Django calls this as it builds the model."""
        self.key = self.key or name
        self.label = self.label or self.key.replace("_", " ").capitalize()
        if isinstance(self.home, Column):
            self.row, self.column = self.home.row, self.home.name or name
        else:
            self.row, self.column = "", name
            model.add_to_class(name, self.home)
        model.SETTINGS = {**model.SETTINGS, self.key: self}

    @cached_property
    def notation(self) -> Notation:
        return notation_of(self.parser)

    @cached_property
    def summary(self) -> str:
        """The meaning as plain text."""
        return re.sub(r"\[(.*?)\]\(.*?\)", r"\1", self.meaning).replace("`", "") + "."

    @property
    def hint(self) -> str:
        empty = "Empty for none." if self.parser.allow_null else ""
        return " ".join(filter(None, [self.summary, self.notation.hint, empty]))

    @property
    def default(self) -> Any:
        default = self.parser.default
        return default() if callable(default) and not self.parser.required else default

    def input_field(self) -> Field:
        copy = deepcopy(self.parser)
        copy.help_text = self.summary
        return copy

    def row_of(self, work: models.Model) -> models.Model:
        return getattr(work, self.row) if self.row else work

    def stored(self, work: models.Model) -> Any:
        """As the farm holds it: in millicores, say, or as a pool's row."""
        value = getattr(self.row_of(work), self.column)
        return sorted(map(str, value.all())) if isinstance(value, models.Manager) else value

    def represent(self, stored: Any) -> Any:
        return None if stored is None else self.parser.to_representation(stored)

    def value(self, work: models.Model) -> Any:
        """As REST shows it."""
        return self.represent(self.stored(work))

    def read_typed(self, work: models.Model, text: str, was: str) -> Any:
        """What a person typed into an editor that opened with `was`, in job-file form."""
        # Browsers send a line break as CR LF, and a shell would take the CR for a letter.
        text, was = text.replace("\r\n", "\n"), was.replace("\r\n", "\n")
        return self.notation.read(text, was, self.value(work))


def setting(home: Home, parser: Field, meaning: str, **rules: Any) -> Home:
    """Typed as its `home`, since a model field given here becomes that field of the model."""
    return cast(Home, Setting(cast(Any, home), parser, meaning, **rules))


class StoredSettings(Mapping[str, Any]):
    """A job's or a layer's settings by key, each read only when it is asked for."""

    def __init__(self, work: "HasSettings") -> None:
        self._work = work

    def __getitem__(self, key: str) -> Any:
        return self._work.SETTINGS[key].stored(self._work)

    def __iter__(self) -> Iterator[str]:
        return iter(self._work.SETTINGS)

    def __len__(self) -> int:
        return len(self._work.SETTINGS)


class HasSettings(models.Model):
    SETTINGS: ClassVar[dict[str, Setting]] = {}

    class Meta:
        abstract = True

    @classmethod
    def changeable_settings(cls) -> list[Setting]:
        return [each for each in cls.SETTINGS.values() if not (each.fixed or each.recuts)]

    def assign_settings(self, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            declared = self.SETTINGS[key]
            setattr(declared.row_of(self), declared.column, value)

    def change_settings(self, values: Mapping[str, Any]) -> None:
        """Write only these columns: the scheduler counts in others of the same rows."""
        self.assign_settings(values)
        by_row: dict[models.Model, list[str]] = {}
        for declared in (self.SETTINGS[key] for key in values):
            behind = declared.home.writes if isinstance(declared.home, Column) else ()
            by_row.setdefault(declared.row_of(self), []).extend(behind or [declared.column])
        for row, columns in by_row.items():
            row.save(update_fields=columns)

    def job_file_settings(self) -> dict[str, Any]:
        """Its settings as a job file would give them, without defaults. Secrets are included."""
        return {
            key: each.notation.in_job_file(value)
            for key, each in self.SETTINGS.items()
            if (value := each.value(self)) is not None
            and (each.parser.required or value != each.represent(each.default))
        }
