"""What time alone does during a play: working hours, drains, boosts and reservations."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from layers.forecast.holdings import Run
from layers.forecast.steps import next_turn
from layers.forecast.work import Work
from sessions.common.values.working_hours import parse_working_hours
from sessions.planner.views import Size

if TYPE_CHECKING:
    from layers.forecast.playback import Playback


class Timetable:
    def __init__(self, playback: "Playback") -> None:
        self._playback = playback
        self._farm, self._holdings = playback.farm, playback.holdings
        self._keeping: dict[str, list[int]] = defaultdict(list)  # Hosts, by their working hours.
        self._partitions: dict[int, list[Run]] = defaultdict(list)  # By the job that they serve.
        self.expired: set[int] = set()  # Reservations' sessions.

    def begin(self) -> None:
        playback = self._playback
        for host_id, (hours, drain_by) in self._farm.hours.items():
            if hours:
                self._keeping[hours].append(host_id)
            if drain_by is not None:
                playback.at(drain_by, self._drain, host_id)
        for hours in self._keeping:
            self._follow_hours(hours)
        for job_id, boost in self._farm.boosts.items():
            playback.at(boost.until, self._end_boost, job_id)
        for run in self._holdings.runs.values():
            if reserved := self._farm.reservations.get(run.work.demand.id):
                self._keep(run, reserved.expires_at)

    def granted(self, run: Run) -> bool:
        """If the run is a reservation's, open its container and return True."""
        reserved = self._farm.reservations.get(run.work.demand.id)
        if reserved is None:
            return False
        size, each = run.size, None
        if memory := reserved.slice_memory:
            slices = max(size.memory // memory, 1)
            each = Size(*(amount // slices for amount in size))._replace(memory=memory)
        self._holdings.open(
            reserved.container._replace(grant_id=run.id, host_id=run.host_id, size=size, slice=each)
        )
        self._keep(run, reserved.duration and self._playback.now + reserved.duration)
        return True

    def finished(self, work: Work) -> None:
        job_id = work.demand.session_id
        if job_id in self._partitions:
            works = self._playback.dependencies.of_job[job_id]
            if all(each.is_over for each in works if each.is_needed):
                for run in self._partitions.pop(job_id):
                    self._expire(run)

    def _keep(self, run: Run, until: float | None) -> None:
        if until:
            self._playback.at(until, self._expire, run)
        if job_id := self._farm.reservations[run.work.demand.id].container.serves_session:
            self._partitions[job_id].append(run)

    def _expire(self, reservation: Run) -> None:
        runs = self._holdings.runs
        if reservation.id in runs:
            self._holdings.containers.pop(reservation.id, None)
            self.expired.add(reservation.work.demand.session_id)
            self._stop([reservation, *(r for r in runs.values() if r.parent_id == reservation.id)])

    def _follow_hours(self, text: str) -> None:
        holdings, now, hours = self._holdings, self._playback.now, parse_working_hours(text)
        is_working = hours.covers(datetime.fromtimestamp(now + 0.01, UTC))
        has_begun = now > self._farm.snapshot.now
        for host in map(holdings.hosts.__getitem__, self._keeping[text]):
            # An owner who is there now is taken to leave when the working hours next end.
            if host.closed in ("", "working_hours") or (host.closed == "in_use" and has_begun):
                holdings.set_host(host._replace(closed="working_hours" if is_working else ""))
        if is_working:
            hosts = set(self._keeping[text])
            self._stop(
                [
                    run
                    for run in holdings.runs.values()
                    if run.host_id in hosts
                    and run.parent_id is None
                    and not holdings.sessions[run.work.demand.session_id].no_preempt
                ]
            )
        self._playback.at(next_turn(hours, now + 0.01), self._follow_hours, text, repeats=True)

    def _drain(self, host_id: int) -> None:
        runs = (run for run in self._holdings.runs.values() if run.host_id == host_id)
        self._stop([run for run in runs if run.work.demand.kind != "reservation"])

    def _end_boost(self, job_id: int) -> None:
        self._holdings.set_priority(job_id, self._farm.boosts[job_id].priority_after)

    def _stop(self, runs: list[Run]) -> None:
        for run in runs:
            if run.id in self._holdings.runs:  # Stopping one may end its job, and so a partition.
                self._playback.stop(run)
