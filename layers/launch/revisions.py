"""What each attempt was started with. An edit keeps the old values, so a launch writes nothing."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson
from django.db.models import Max

from layers.jobfile.tokens import expand_command
from layers.models import Layer, Revision
from layers.models.selection import numbers_in
from layers.queries import launches_sql
from sessions.common.queries import int_array
from sessions.common.variables import stack
from sessions.models import Grant
from sessions.providers import Started

# The settings that a `Revision` has columns for.
REVISED_KEYS = frozenset({"command", "workdir", "env"})


class LaunchedAttempt(NamedTuple):
    id: int
    chunk: str
    command: str | None  # JSON, like the variables. None if it was not recorded.
    workdir: str
    job_env: str
    layer_env: str


def keep_revisions(layers: Iterable[Layer]) -> None:
    """Call before the change, with the job locked."""
    last_grant = Grant.objects.aggregate(last=Max("pk"))["last"] or 0
    Revision.objects.bulk_create(
        Revision(
            layer=layer,
            last_grant=last_grant,
            command=layer.command,
            workdir=layer.job.workdir,
            env=stack(layer.job.env, layer.env),
        )
        for layer in layers
    )


def started_with(grants: Sequence[Grant]) -> dict[int, Started]:
    rows = launches_sql.started_with.rows(
        LaunchedAttempt, grants=int_array(one.pk for one in grants)
    )
    return {
        row.id: Started(
            expand_command(orjson.loads(row.command), numbers_in(row.chunk)),
            row.workdir,
            stack(orjson.loads(row.job_env), orjson.loads(row.layer_env)),
        )
        for row in rows
        if row.command is not None
    }
