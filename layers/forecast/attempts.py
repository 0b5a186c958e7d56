"""Reads how long each unfinished layer's chunks have taken, and works out its pace."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from layers.forecast.farm import LiveGrant, Pace
from layers.forecast.pace import SPEED_UP, Timing, measure, pace_from_sums
from layers.forecast.queries import forecast_sql
from layers.history.times import like_times
from layers.history.values import LikeTime
from layers.jobfile import DRIVER
from sessions.common.queries import int_array
from sessions.planner.views import DemandView, Size
from sessions.snapshot import json_list

MOST_ATTEMPTS, FEWEST_ATTEMPTS, ALL_ATTEMPTS = 200, 8, 16_000  # For a layer, and for the farm.
BORROWS_BELOW = 5  # Timed chunks.
GAP = 0.02  # Seconds from the end of one grant to the next, unless they share a slot.


class LayerRow(NamedTuple):
    id: int
    job_id: int
    name: str
    chunk: int
    paused: bool
    unapproved: bool
    standby: bool
    chunks: int  # Yet to start.
    frames: int
    blocked: int  # Of those chunks, by dependencies of their own.
    dead: int
    all_chunks: int
    total: int  # Frames.
    timed: int
    seconds: float
    squares: float
    millicore_seconds: float


class GrantRow(NamedTuple):
    id: int
    demand_id: int
    host_id: int
    parent_id: int | None
    granted_at: float
    is_leaving: bool
    opens_slot: bool | None
    runs_its_frame: bool
    frames: int
    position: int | None
    millicores: int
    memory: int
    gpus: int
    gpu_memory: int

    @property
    def live(self) -> LiveGrant:
        place = self.id, self.demand_id, self.host_id, Size(*self[-4:])
        return LiveGrant(
            *place, self.granted_at, self.parent_id, self.frames, bool(self.opens_slot)
        )


class AttemptRow(NamedTuple):
    position: int
    frames: int
    seconds: float
    millicores: int
    in_slot: bool
    start_seconds: float | None  # If it opened its slot.


def read_paces(
    rows: Mapping[int, LayerRow],
    demands: Mapping[int, DemandView],
    running: Mapping[int, Sequence[GrantRow]],
    now: float,
) -> dict[int, Pace]:
    """By layer, for those of which anything is known."""
    layers = [r for r in rows.values() if r.name != DRIVER and (r.chunks or r.id in running)]
    timed = sorted((row.id for row in layers if row.timed), key=lambda key: key not in running)
    most = max(min(ALL_ATTEMPTS // max(len(timed), 1), MOST_ATTEMPTS), FEWEST_ATTEMPTS)
    sampled = int_array(timed[: ALL_ATTEMPTS // most])
    attempts = forecast_sql.attempts.mapping(int, str, layers=sampled, most=most)
    starts = forecast_sql.slot_starts.mapping(int, float)
    likes = like_times([row.id for row in layers if row.timed < BORROWS_BELOW])
    paces = {}
    for row in layers:
        finished = [AttemptRow._make(each) for each in json_list(attempts.get(row.id))]
        live = running.get(row.id, ())
        if len(finished) == most:  # Running chunks from further back are only the slow ones.
            first = min(each.position for each in finished)
            live = [grant for grant in live if (grant.position or 0) >= first]
        demand, like, start = demands[row.id], likes.get(row.id), starts.get(row.id, 0)
        if pace := _pace(row, demand, finished, live, like, start, now):
            paces[row.id] = pace
    return paces


def _pace(
    row: LayerRow,
    demand: DemandView,
    finished: Sequence[AttemptRow],
    running: Sequence[GrantRow],
    like: LikeTime | None,
    start: float,
    now: float,
) -> Pace | None:
    millicores = 0.0
    if demand.threadable or demand.shape.whole_host:
        measured = row.millicore_seconds / row.seconds if row.seconds else 0
        millicores = like.millicores if like else measured

    def timing(position: int, frames: int, seconds: float, cores: int) -> Timing:
        speed = (cores / millicores) ** SPEED_UP if millicores and cores else 1
        return Timing(min(position / row.total, 1), seconds * speed / frames)

    chunk_frames = row.total / max(row.all_chunks, 1)
    start = start or fmean([each.start_seconds for each in finished if each.start_seconds] or [0])
    if row.timed and not finished:
        pace = pace_from_sums(row.timed, row.seconds, row.squares, chunk_frames)
        if millicores and row.seconds:
            millicores = row.millicore_seconds / row.seconds
    elif measured_pace := measure(
        [
            timing(a.position, a.frames, _warm(a.seconds, a.start_seconds), a.millicores)
            for a in finished
        ],
        [
            timing(
                g.position or 0,
                g.frames,
                now - g.granted_at - start * bool(g.opens_slot),
                g.millicores,
            )
            for g in running
        ],
        place=1 - row.frames / row.total,
        chunks_left=row.chunks + len(running),
        chunk_frames=chunk_frames,
        like=like,
    ):
        pace = measured_pace
    else:
        return None
    gap = 0 if any(each.in_slot for each in finished) else GAP
    return pace._replace(start_seconds=start, millicores=millicores, gap=gap)


def _warm(seconds: float, start: float | None) -> float:
    """A slot knows only its last start, which may have cost more than its first."""
    return max(seconds - (start or 0), seconds / 100)
