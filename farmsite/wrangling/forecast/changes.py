"""Reads a list of changes, each with the serializer of the edit that would make it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import Count
from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from layers.actions.settings import update_job
from layers.forecast.changes import AddedHosts, Change, JobChange, LimitChange, PoolChange
from layers.jobfile.fields import CountField
from layers.jobfile.serializers import JobSettingsSerializer
from layers.models import Job
from sessions.actions.limits import limit_key, update_limit
from sessions.actions.pools import find_pool, update_pool
from sessions.api.limits import LimitSettingsSerializer
from sessions.api.pools import PoolSettingsSerializer
from sessions.common.values.fields import (
    BoundedListField,
    CoresField,
    HostTagsField,
    NameField,
    SizeField,
    StrictSerializer,
    refuse_unknown,
    suggestion,
    validated,
)
from sessions.common.values.units import format_size
from sessions.common.wording import count_of
from sessions.hosts.status import present_hosts
from sessions.models import Limit, Pool

MOST_CHANGES = 200
MOST_ADDED_HOSTS = 10_000
MOST_CORES, MOST_GPUS = 4096, 64  # Of an added host.
# The settings that a forecast can play.
JOB_KEYS = ("priority", "pool", "deadline", "paused", "max_cores", "no_preempt")
POOL_KEYS = (
    *("weight", "min_cores", "max_cores", "priority", "mode", "preemptable"),
    *("budget", "budget_period"),
)
LIMIT_KEYS = ("maximum", "held_back")


@dataclass(frozen=True)
class Asked:
    change: Change
    sentence: str
    make: Callable[..., object] | None = None  # The action, which takes `actor` and `reason`.

    @property
    def can_apply(self) -> bool:
        return self.make is not None


class AddedHostsSerializer(StrictSerializer):
    add_hosts = CountField(min_value=1, max_value=MOST_ADDED_HOSTS)
    cores = CoresField(required=False)
    memory = SizeField(required=False)
    gpus = CountField(default=0, min_value=0, max_value=MOST_GPUS)
    gpu_memory = SizeField(default=None, allow_null=True)
    tags = HostTagsField(default=None, allow_null=True)

    def validate_cores(self, millicores: int) -> int:
        if millicores > MOST_CORES * 1000:
            raise ValidationError(f"A host has {MOST_CORES:,} cores at most.")
        return millicores

    def validate_memory(self, memory: int) -> int:
        if not memory:
            raise ValidationError("A host needs some memory. Write it like 64G.")
        return memory


@extend_schema_field(
    {"type": "object", "additionalProperties": {}, "example": {"job": 7, "priority": 90}}
)
class ChangeField(serializers.Field):
    def to_internal_value(self, data: Any) -> Asked:
        # A job's `pool` is one of its settings, so `job` is looked for first.
        for key, read in READERS.items():
            if isinstance(data, Mapping) and key in data:
                return read(dict(data))
        raise ValidationError(
            f"A change has one of the keys {', '.join(READERS)}, "
            'as in {"job": 7, "priority": 90}.'
        )


class ChangesSerializer(StrictSerializer):
    changes = BoundedListField(
        child=ChangeField(),
        default=list,
        max_length=MOST_CHANGES,
        help_text="Each names a `job`, a `pool` or a `limit` beside its new settings, "
        "or has `add_hosts`, `cores` and `memory`.",
    )

    def validate_changes(self, asked: list[Asked]) -> list[Asked]:
        changes = [each.change for each in asked]
        if sum(each.count for each in changes if isinstance(each, AddedHosts)) > MOST_ADDED_HOSTS:
            raise ValidationError(f"At most {MOST_ADDED_HOSTS:,} hosts can be added in all.")
        _check_pool_bounds([each for each in changes if isinstance(each, PoolChange)])
        _check_held_back([each for each in changes if isinstance(each, LimitChange)])
        return asked


def parse_changes(changes: Any) -> list[Asked]:
    """From a list as REST takes it. Raises `ValidationError`."""
    return validated(ChangesSerializer, {"changes": changes})["changes"]


def _job_change(data: dict[str, Any]) -> Asked:
    job_id = _take(data, "job", CountField(min_value=1, max_value=2**63 - 1))
    job = Job.objects.select_related("session").filter(pk=job_id).first()
    if job is None:
        raise ValidationError({"job": f"There is no job {job_id}."})
    if job.state != Job.State.ACTIVE:
        raise ValidationError({"job": f"Job {job_id} has ended, so it is in no forecast."})
    settings = _settings(JobSettingsSerializer, data, JOB_KEYS)
    view, shown = dict(settings), dict(settings)
    if "pool" in view:
        view["pool_id"] = find_pool(view.pop("pool")).pk
    if "max_cores" in view:
        view["max_millicores"] = shown["max_millicores"] = view.pop("max_cores")
        del shown["max_cores"]
    if view.get("deadline"):
        view["deadline"] = settings["deadline"].timestamp()
        shown["deadline"] = f"{timezone.localtime(settings['deadline']):%Y-%m-%d %H:%M %Z}"
    sentence = _sentence(f"Job {job_id} ({job})", shown)
    return Asked(JobChange(job_id, view), sentence, partial(update_job, job_id, settings))


def _pool_change(data: dict[str, Any]) -> Asked:
    pool = find_pool(_take(data, "pool", NameField()))
    settings = _settings(PoolSettingsSerializer, data, POOL_KEYS)
    sentence = _sentence(f"Pool {pool}", settings)
    return Asked(PoolChange(pool.pk, settings), sentence, partial(update_pool, pool.pk, settings))


def _limit_change(data: dict[str, Any]) -> Asked:
    name, limits = _take(data, "limit", NameField()), Limit.objects.all()
    limit = next((each for each in limits if limit_key(each.name) == limit_key(name)), None)
    if limit is None:
        hint = suggestion(name, [each.name for each in limits])
        raise ValidationError({"limit": f'There is no limit "{name}".{hint}'})
    settings = _settings(LimitSettingsSerializer, data, LIMIT_KEYS)
    change, sentence = LimitChange(limit.pk, **settings), _sentence(f"Limit {limit}", settings)
    return Asked(change, sentence, partial(update_limit, limit.pk, settings))


def _added_hosts(data: dict[str, Any]) -> Asked:
    asked = validated(AddedHostsSerializer, data)
    if missing := [key for key in ("cores", "memory") if key not in asked]:
        sizes = present_hosts().values_list("millicores", "memory").annotate(hosts=Count("pk"))
        commonest = sizes.order_by("-hosts", "-millicores", "-memory").first()
        if commonest is None:
            raise ValidationError(dict.fromkeys(missing, "The farm has no host to copy this from."))
        asked = {"cores": commonest[0], "memory": commonest[1]} | asked
    hosts = AddedHosts(asked.pop("add_hosts"), asked.pop("cores"), **asked)
    parts = [f"{hosts.millicores / 1000:g} cores", format_size(hosts.memory)]
    if hosts.gpus:
        parts.append(count_of(hosts.gpus, "GPU"))
    if hosts.gpu_memory:
        parts.append(f"{format_size(hosts.gpu_memory)} of GPU memory")
    if hosts.tags is not None:
        parts.append(f"tags {' '.join(hosts.tags) or 'none'}")
    return Asked(hosts, f"{count_of(hosts.count, 'more host')}: {', '.join(parts)}")


READERS = {
    "job": _job_change,
    "pool": _pool_change,
    "limit": _limit_change,
    "add_hosts": _added_hosts,
}


def _take(data: dict[str, Any], key: str, field: serializers.Field) -> Any:
    try:
        return field.run_validation(data.pop(key))
    except ValidationError as error:
        raise ValidationError({key: error.detail}) from None


def _settings(
    serializer: type[serializers.Serializer], data: dict[str, Any], playable: Sequence[str]
) -> dict[str, Any]:
    choices, known = ", ".join(playable), serializer().fields
    if not data:
        raise ValidationError(f"Give a setting to change: {choices}.")
    if others := [key for key in data if key in known and key not in playable]:
        problem = f"A forecast cannot try this setting. It can try {choices}."
        raise ValidationError(dict.fromkeys(others, problem), "not_forecast")
    refuse_unknown(data, list(playable))
    return dict(validated(serializer, data, partial=True))


def _check_pool_bounds(changes: Sequence[PoolChange]) -> None:
    """As each edit would, in its turn."""
    pools = Pool.objects.in_bulk([change.pool_id for change in changes])
    for change in changes:
        if pool := pools.get(change.pool_id):
            least = pool.min_millicores = change.settings.get("min_millicores", pool.min_millicores)
            most = pool.max_millicores = change.settings.get("max_millicores", pool.max_millicores)
            if most is not None and least > most:
                raise ValidationError(f"The pool {pool} would have min_cores above max_cores.")


def _check_held_back(changes: Sequence[LimitChange]) -> None:
    limits = Limit.objects.in_bulk([change.limit_id for change in changes])
    for change in changes:
        if limit := limits.get(change.limit_id):
            limit.maximum = limit.maximum if change.maximum is None else change.maximum
            if (change.held_back or 0) > limit.maximum:
                raise ValidationError(f"The limit {limit} has only {limit.maximum:,} to hold back.")


def _sentence(subject: str, settings: Mapping[str, Any]) -> str:
    return f"{subject}: {', '.join(_setting_text(*each) for each in settings.items())}"


def _setting_text(key: str, value: Any) -> str:
    if key.endswith("millicores"):
        key, value = key.replace("millicores", "cores"), value and value / 1000
    if value is None:
        return f"no {key}"
    if isinstance(value, bool):
        return f"{key} {'yes' if value else 'no'}"
    return f"{key} {value:.10g}" if isinstance(value, float) else f"{key} {value}"
