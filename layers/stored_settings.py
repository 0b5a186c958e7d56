"""Where the job file's settings are stored: on the job or layer, or on its session or demand."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from django.db import models
from rest_framework.exceptions import PermissionDenied, ValidationError

from sessions.access.actors import Actor
from sessions.actions.pools import find_pool
from sessions.models import Limit
from sessions.tenancy import find_reservation
from sessions.values.fields import suggestion

FIELD_OF_KEY = {
    "min_cores": "min_millicores",
    "max_cores": "max_millicores",
    "frames": "range",
    "reservation": "inside",
}


def read(key: str, *rows: models.Model) -> Any:
    index, field = _home(key, rows)
    return getattr(rows[index], field)


def assign(settings: Mapping[str, Any], *rows: models.Model) -> list[list[str]]:
    """Set each on the first row that has its field. Returns the fields set, row by row."""
    assigned: list[list[str]] = [[] for _ in rows]
    for key, value in settings.items():
        index, field = _home(key, rows)
        setattr(rows[index], field, value)
        assigned[index].append(field)
    return assigned


def resolve_job_settings(
    settings: Mapping[str, Any], owner_id: int, actor: Actor
) -> dict[str, Any]:
    """The same settings, with rows in place of the names and ids that point at them."""
    if settings.get("no_preempt") and not actor.is_wrangler:
        raise PermissionDenied("Only a wrangler may set no_preempt on a job.")
    resolved = dict(settings)
    if "pool" in settings:
        resolved["pool"] = find_pool(settings["pool"])
    if settings.get("reservation") is not None:
        resolved["reservation"] = find_reservation(settings["reservation"], owner_id)
    return resolved


def find_limits(names: Iterable[str], layer_name: str) -> dict[str, Limit]:
    names = list(names)
    limits = Limit.objects.in_bulk(names, field_name="name")
    for name in names:
        if name not in limits:
            hint = suggestion(name, Limit.objects.values_list("name", flat=True))
            message = f"Layer {layer_name!r}: there is no limit {name}.{hint}"
            raise ValidationError({"limits": message})
    return limits


def _home(key: str, rows: tuple[models.Model, ...]) -> tuple[int, str]:
    field = FIELD_OF_KEY.get(key, key)
    return next(i for i, row in enumerate(rows) if field in _field_names(type(row))), field


@cache
def _field_names(model: type[models.Model]) -> frozenset[str]:
    return frozenset(field.name for field in model._meta.concrete_fields)
