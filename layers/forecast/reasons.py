"""Why a job has no finish, or no latest one, and what it waits for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from layers.forecast.farm import Farm, LayerLeft, Wait
from layers.forecast.playback import HORIZON, Playback
from layers.forecast.work import Work
from layers.jobfile import DRIVER
from sessions.planner.fit import need_on
from sessions.planner.rooms import Rooms

MAY_GROW = "Its driver may add more work."


class Reasons:
    def __init__(self, farm: Farm, central: Playback, slow: Playback | None) -> None:
        self._farm, self._central, self._slow = farm, central, slow
        self._sessions = farm.snapshot.sessions
        self._has_untimed = any(not layer.pace for layer in farm.layers.values())

    def stalled(self, job_id: int) -> str:
        """Why the central play did not finish the job."""
        return next(self._stalls(job_id), "") or self._out_of_sight(self._central)

    def needs_help(self, job_id: int) -> bool:
        """For a job that the central play did not finish: whether waiting longer would not."""
        has_driver = any(layer.name == DRIVER for layer in self._layers(job_id))
        return not has_driver and any(self._stalls(job_id))

    def awaits_a_later_approval(self, job_id: int) -> bool:
        return any(layer.unapproved and layer.waits for layer in self._layers(job_id))

    def untimed(self, job_id: int, layers: Sequence[LayerLeft]) -> str:
        """Why the job's finish would be a guess, or else empty."""
        for layer in layers:
            if layer.name == DRIVER:
                return MAY_GROW
            if not layer.pace:
                return f"No frame of {layer.name} has finished yet."
        slow = self._slow
        if not (slow and self._has_untimed) or slow.finish_of(job_id):
            return ""
        for wait in self._waits(job_id):
            if wait.job_id != job_id and not slow.finish_of(wait.job_id):
                return f"It waits for job {wait.job_id}, which has no estimate."
        if slow.was_cut and slow.now < self._farm.snapshot.now + HORIZON:
            return self._out_of_sight(slow)
        return "Work ahead of it has no finished frame yet."

    def unbounded(self, layers: Sequence[LayerLeft], latest: float | None) -> str:
        """Why a job that has a finish has no latest one, or else empty."""
        for layer in layers:
            if layer.pace and layer.pace.overdue:
                return f"A frame of {layer.name} has run far longer than the others."
        return "" if latest else "If frames run slowly, its end is out of sight."

    def blocker(self, job_id: int) -> str:
        """Names what the job waits for: another job if any, or else its own first layer."""
        wait = min(self._waits(job_id), key=lambda each: each.job_id == job_id, default=None)
        if wait is None:
            return ""
        layer = self._farm.layers.get(wait.layer_id or 0)
        if wait.job_id == job_id:
            return layer.name if layer else ""
        session = self._sessions.get(wait.job_id)
        job = f"job {wait.job_id} ({session.name})" if session else f"job {wait.job_id}"
        return f"{layer.name} of {job}" if layer else job

    def _layers(self, job_id: int) -> Iterator[LayerLeft]:
        works = self._central.dependencies.of_job[job_id]
        return (work.layer for work in works if work.layer and work.is_needed)

    def _waits(self, job_id: int) -> Iterator[Wait]:
        for layer in self._layers(job_id):
            yield from (wait for wait in layer.waits if layer.chunks and wait.layer_id != layer.id)

    def _stalls(self, job_id: int) -> Iterator[str]:
        """The reasons why the job stalls, with those that a person can mend first."""
        central = self._central
        works = central.dependencies.of_job[job_id]
        left = [(w, w.layer) for w in works if w.layer and w.queued and w.is_needed]
        if left and self._sessions[job_id].paused:
            yield "It is paused."
        for work, layer in left:
            if layer.paused:
                yield f"Its layer {layer.name} is paused."
            elif layer.name == DRIVER:
                yield MAY_GROW
            elif layer.unapproved and not work.waits:
                yield f"Its layer {layer.name} needs approval."
            elif self._sessions[job_id].inside in central.timetable.expired:
                yield "Its reservation ends before it does."
            elif not self._can_run(work):
                yield f"Nothing open to it can run {layer.name}."
        for work, layer in left:
            for wait in work.waits:
                targets = central.dependencies.targets(wait)
                dead = next((each.layer for each in targets if each.dead), None)
                if dead and wait.when == "done":
                    yield f"{layer.name} waits for {dead.name}, which has dead frames."
                elif wait.job_id != job_id and not (central.was_cut and targets):
                    yield f"It waits for job {wait.job_id}, which is not moving."
        for work, layer in left if not central.was_cut else ():
            if work.ready:
                yield f"The room that {layer.name} needs is held, with no end in sight."
        if not central.was_cut:
            yield "Its frames wait for work that will not run."

    def _can_run(self, work: Work) -> bool:
        """Whether the work could run, if nothing else wanted the farm."""
        snapshot = self._farm.snapshot
        demand = snapshot.demands[work.demand.id]
        session = self._sessions[demand.session_id]
        if not all(snapshot.limits[key].maximum for key in demand.limit_ids):
            return False
        if session.inside is not None:
            return bool(work.done)
        maximums = session.max_millicores, snapshot.pools[session.pool_id].max_millicores
        return any(
            all(most is None or need_on(demand.shape, group.sample)[0] <= most for most in maximums)
            for group in self._rooms.suitable(demand.shape)
        )

    @cached_property
    def _rooms(self) -> Rooms:
        """The farm's rooms, as they are outside working hours."""
        snapshot = self._farm.snapshot
        hosts = [
            h._replace(closed="") if h.closed == "working_hours" else h for h in snapshot.hosts
        ]
        return Rooms(replace(snapshot, hosts=hosts))

    def _out_of_sight(self, playback: Playback) -> str:
        seconds = playback.now - self._farm.snapshot.now
        if seconds >= HORIZON:
            return "At this rate it takes more than a year."
        ahead = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
        return f"So much is queued that the forecast looks only {ahead} ahead."
