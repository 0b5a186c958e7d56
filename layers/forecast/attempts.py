"""Reads how long each unfinished layer's chunks have taken, and works out its pace."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from math import ceil
from statistics import fmean
from typing import NamedTuple

from layers.forecast.farm import HostKind, LiveGrant, Pace
from layers.forecast.pace import Timing, measure, pace_from_sums, stragglers
from layers.forecast.queries import forecast_sql
from layers.forecast.speeds import host_speeds
from layers.history.times import like_times
from layers.history.values import SHORTEST, SPEED_UP, LikeTime
from layers.jobfile import DRIVER
from sessions.common.queries import int_array
from sessions.models.causes import FAILURES
from sessions.planner.views import DemandView, HostView, Size
from sessions.snapshot import json_list

MOST_ATTEMPTS, FEWEST_ATTEMPTS, ALL_ATTEMPTS = 200, 8, 16_000  # For a layer, and for the farm.
BORROWS_BELOW = 5  # A layer with fewer timed chunks borrows times from like layers.
RETRY_EVIDENCE = 30  # A layer is taken to have run so many more chunks, which failed as others' do.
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
    blocked: int  # Those of `chunks` that their own dependencies block.
    dead: int
    all_chunks: int
    total: int  # Frames.
    timed: int
    seconds: float
    squares: float
    millicore_seconds: float
    restart_after: int | None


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
    host_id: int
    failed_seconds: float
    slot_id: int | None
    start_seconds: float | None  # If it opened its slot, or is taken to have restarted it.

    @property
    def warm_seconds(self) -> float:
        """A slot knows only its last start, which may have cost more than its first."""
        return max(self.seconds - (self.start_seconds or 0), self.seconds / 100)


class _Ended(NamedTuple):
    layer_id: int
    attempts: str | None
    dead_seconds: list[float]


class Evidence(NamedTuple):
    """All that is known of how long a layer's chunks take."""

    row: LayerRow
    is_elastic: bool  # Its frames use whatever cores they get.
    finished: Sequence[AttemptRow]
    running: Sequence[GrantRow]
    like: LikeTime | None
    start_seconds: float
    dead_seconds: Sequence[float] = ()

    @property
    def chunks_lost(self) -> float:
        """What failed attempts have added, in finished chunks. A dead chunk saves a success."""
        if not self.finished:
            return 0
        lost = sum(each.failed_seconds for each in self.finished) + sum(self.dead_seconds)
        usual = max(fmean(each.seconds for each in self.finished), SHORTEST)
        return max(lost / usual - len(self.dead_seconds), 0)

    @property
    def chunks_ended(self) -> int:
        return len(self.finished) + len(self.dead_seconds)

    @property
    def gap(self) -> float:
        """Seconds between two chunks in one room, with a share of its slot's next restart."""
        if self.row.restart_after:
            return self.start_seconds / self.row.restart_after
        return 0 if any(each.slot_id for each in self.finished) else GAP


def read_evidence(
    rows: Mapping[int, LayerRow],
    demands: Mapping[int, DemandView],
    running: Mapping[int, Sequence[GrantRow]],
) -> Iterator[Evidence]:
    layers = [r for r in rows.values() if r.name != DRIVER and (r.chunks or r.id in running)]
    timed = sorted((row.id for row in layers if row.timed), key=lambda key: key not in running)
    most = max(min(ALL_ATTEMPTS // max(len(timed), 1), MOST_ATTEMPTS), FEWEST_ATTEMPTS)
    sampled = int_array(timed[: ALL_ATTEMPTS // most])
    found = forecast_sql.attempts.rows(_Ended, layers=sampled, most=most, failures=list(FAILURES))
    ended = {each.layer_id: each for each in found}
    starts = forecast_sql.slot_starts.mapping(int, float)
    likes = like_times([row.id for row in layers if row.timed < BORROWS_BELOW])
    for row in layers:
        _, attempts, dead = ended.get(row.id, _Ended(row.id, None, []))
        finished = [AttemptRow._make(each) for each in json_list(attempts)]
        live, demand = running.get(row.id, ()), demands[row.id]
        if len(finished) == most:  # Running chunks from further back are only the slow ones.
            first = min(each.position for each in finished)
            live = [grant for grant in live if (grant.position or 0) >= first]
        paid = [each.start_seconds for each in finished if each.start_seconds]
        start = starts.get(row.id) or fmean(paid or [0])
        if row.restart_after:
            finished = list(_with_restarts(finished, row.restart_after, start))
        is_elastic = demand.threadable or demand.shape.whole_host
        yield Evidence(row, is_elastic, finished, live, likes.get(row.id), start, dead)


def _with_restarts(
    finished: Sequence[AttemptRow], every: int, start: float
) -> Iterator[AttemptRow]:
    """Which chunks paid for a restart is not recorded, so a slot's longest are taken to have."""
    by_slot = defaultdict(list)
    for each in finished:
        by_slot[each.slot_id].append(each)
    for chunks in by_slot.values():
        restarts = ceil(len(chunks) / every) - sum(c.start_seconds is not None for c in chunks)
        for each in sorted(chunks, key=lambda chunk: -chunk.seconds):
            if restarts > 0 and each.start_seconds is None and each.seconds > start:
                restarts -= 1
                each = each._replace(start_seconds=start)
            yield each


class Paces:
    """Each timed layer's pace on a host of speed 1, and the speed of each kind of host."""

    def __init__(self, layers: Sequence[Evidence], hosts: Sequence[HostView], now: float) -> None:
        self._now = now
        kinds = {host.id: HostKind.of(host.size) for host in hosts}
        self.speeds = host_speeds(
            [
                (kinds[a.host_id], a.warm_seconds / a.frames)
                for a in each.finished
                if a.host_id in kinds
            ]
            for each in layers
            if not each.is_elastic
        )
        self._speed_of = {key: self.speeds.get(kind, 1) for key, kind in kinds.items()}
        lost = sum(min(each.chunks_lost, each.chunks_ended) for each in layers)
        self._usually_lost = lost / max(sum(each.chunks_ended for each in layers), 1)
        times = {
            each.row.id: [
                a.warm_seconds / a.frames * self._speed_of.get(a.host_id, 1) for a in each.finished
            ]
            for each in layers
            if not each.is_elastic
        }
        # Stragglers that only one layer has are its own, and say nothing of the farm.
        own = ((key, stragglers([seconds])) for key, seconds in times.items())
        first_two = dict(islice(((key, found) for key, found in own if found[0]), 2))
        is_common = len(first_two) > 1
        self._own_stragglers = {} if is_common else first_two
        self._stragglers = stragglers(times.values() if is_common else [])
        self.of = {each.row.id: pace for each in layers if (pace := self._pace(each))}

    def _pace(self, known: Evidence) -> Pace | None:
        row, like, finished = known.row, known.like, known.finished
        chunk_frames = row.total / max(row.all_chunks, 1)
        millicores = row.millicore_seconds / row.seconds if known.is_elastic and row.seconds else 0
        pace: Pace | None
        if row.timed and not finished:
            pace = pace_from_sums(row.timed, row.seconds, row.squares, chunk_frames)
        else:
            millicores = like.millicores if like and known.is_elastic else millicores

            def timing(each: AttemptRow | GrantRow, seconds: float) -> Timing:
                speed = self._speed_of.get(each.host_id, 1)
                if millicores:
                    speed = (max(each.millicores, 1) / millicores) ** SPEED_UP
                place = min((each.position or 0) / row.total, 1)
                return Timing(place, seconds * speed / each.frames)

            def age(grant: GrantRow) -> float:
                may_be_cold = bool(grant.opens_slot or row.restart_after)
                return self._now - grant.granted_at - known.start_seconds * may_be_cold

            pace = measure(
                [timing(each, each.warm_seconds) for each in finished],
                [timing(each, age(each)) for each in known.running],
                place=1 - row.frames / row.total,
                chunks_left=row.chunks + len(known.running),
                chunk_frames=chunk_frames,
                like=like,
            )
        # One lost chunk more than usual is luck. Each further one says that the layer is unlike
        # the others, whose failures then count for less.
        excess = known.chunks_lost - self._usually_lost * known.chunks_ended
        evidence = RETRY_EVIDENCE / max(excess, 1) ** 2
        lost = known.chunks_lost + evidence * self._usually_lost
        part, straggle = self._own_stragglers.get(row.id, self._stragglers)
        return pace and pace._replace(
            start_seconds=known.start_seconds,
            millicores=millicores,
            retries=2 * lost / (known.chunks_ended + evidence),
            stragglers=part,
            straggle=straggle,
            gap=known.gap,
        )
