"""Finds the newest like layers that have measured something."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal, NamedTuple

from layers.history.values import MATCHES, LikeSource
from layers.jobfile.likeness import Likeness
from layers.queries import history_sql
from sessions.common.queries import json_rows

NEWEST = 8


class Asker(NamedTuple):
    likeness: Likeness
    but_layer: int = 0  # The asking layer, which must not match itself.


class LikeLayer(NamedTuple):
    asker: int
    tier: int
    id: int
    name: str
    job_id: int
    job_name: str
    user_id: int
    chunks: int
    frames: int
    timed: int
    seconds: float
    squares: float
    millicore_seconds: float
    peak_memory: int
    starved_memory: int

    @property
    def source(self) -> LikeSource:
        return LikeSource(self.id, self.name, self.job_id, self.job_name, list(MATCHES)[self.tier])


def like_layers(
    askers: Collection[Asker], measure: Literal["time", "memory"]
) -> dict[Asker, list[LikeLayer]]:
    """For each asker, its closest tier of like layers, newest first. It takes one query."""
    distinct = list(set(askers))
    if not distinct:
        return {}
    rows = [
        {"asker": index, "but_layer": each.but_layer, **each.likeness._asdict()}
        for index, each in enumerate(distinct)
    ]
    found = defaultdict(list)
    for like in history_sql.like_layers.rows(
        LikeLayer, askers=json_rows(rows), for_time=measure == "time", most=NEWEST
    ):
        found[distinct[like.asker]].append(like)
    return dict(found)
