"""One play of the farm: the scheduler's cycle, on a clock that jumps to the next event."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any, NamedTuple

from layers.forecast.budgets import Budgets
from layers.forecast.bulk import Bulk, BulkPlacement, MergedFarm
from layers.forecast.farm import Farm, HostKind, LiveGrant, Pace
from layers.forecast.holdings import Holdings, Run
from layers.forecast.steps import Steps
from layers.forecast.times import QUANTILES, ChunkTimes
from layers.forecast.timetable import Timetable
from layers.forecast.work import Dependencies, Work
from sessions.planner.alarms import next_alarm
from sessions.planner.backlog import Backlog
from sessions.planner.holds import IDLE_BUDGET
from sessions.planner.placement import Placement
from sessions.planner.planning import plan
from sessions.planner.preemption import choose_victims
from sessions.planner.results import Clocks, Plan
from sessions.planner.views import Candidate, DemandView, Size, Snapshot

HORIZON = 365 * 86400
QUIET = 8 * 86400  # A farm on which nothing starts in a whole week of working hours is stuck.
INSTANT = 0.001
LONG_QUEUE = 50  # Demands.
FAIR_TURN = 3  # Steps for which a job in a fair pool keeps its room, when booked in bulk.
# A play's effort is counted and not timed, so that its answer is always the same. These are about
# the microseconds of a cycle, of each row and each waiting demand in it, and of a booking.
CYCLE_COST, ROW_COST, TURN_COST, SHARES_COST, BOOKING_COST = 200, 0.1, 1, 15, 50
MOST_EFFORT = 5_000_000


class Span(NamedTuple):
    start: float
    end: float
    millicores: int


class Playback:
    """A layer that `paces` lacks holds its room for ever, as a driver's request does."""

    def __init__(
        self,
        farm: Farm,
        paces: Mapping[int, Pace],
        steps: Steps,
        merged: MergedFarm | None = None,
    ) -> None:
        self.farm, self._merged = farm, merged
        self.now = self._stirred_at = farm.snapshot.now
        self.steps, self._is_stepped = steps, bool(steps.growth)
        hosts = merged.one.values() if merged else farm.snapshot.hosts
        self._speeds = {host.id: farm.speeds.get(HostKind.of(host.size), 1) for host in hosts}
        self.holdings = Holdings(farm.snapshot)
        self.works = {k: self._work(v, paces.get(k)) for k, v in farm.snapshot.demands.items()}
        self.dependencies = Dependencies(self.works)
        self.spans: dict[int, list[Span]] = defaultdict(list)  # By job.
        self.was_cut = False  # The play gave up at `now`, with work still to run.
        self._stale = dict.fromkeys(self.works.values())
        self._events: list[tuple[float, int, bool, Callable[[Any], None], Any]] = []
        self._awaited = 0  # The events that do not repeat.
        self._serial = count(1)
        self._clocks, self._alarm = Clocks(), inf
        self._effort = self._effort_on_shares = 0.0
        self._planned_at = self._shares_at = -inf
        self._grain = steps.growth / 3  # Bookings are as coarse as the steps.
        self._warm: list[Work] = []
        self.timetable = Timetable(self)

    def run(self) -> "Playback":
        self._resume(self.farm.grants)
        self.timetable.begin()
        budgets = Budgets(self.farm, self.holdings)
        for work in self.works.values():
            work.is_over = not (work.queued or work.running)
            if work.delayed:
                self.at(self.steps.rounded(work.ready_at, self.now, work), self._undelay, work)
        while True:
            self._take_events()
            if self._is_worth_planning():
                self._cycle()
            moment = min(
                self._events[0][0] if self._events else inf, self._alarm, budgets.next_change()
            )
            is_waiting = bool(Backlog.of(self.holdings.view).waiting)
            if not self._awaited and not (is_waiting and moment < self._stirred_at + QUIET):
                return self
            if self._effort > MOST_EFFORT or moment > self.farm.snapshot.now + HORIZON:
                self.was_cut = True
                if self._effort <= MOST_EFFORT:
                    self.now = self.farm.snapshot.now + HORIZON
                return self
            budgets.pass_to(moment)
            self.now = moment

    def start_of(self, job_id: int) -> float | None:
        starts = (work.start for work in self.dependencies.of_job.get(job_id, ()))
        return min((start for start in starts if start is not None), default=None)

    def finish_of(self, job_id: int) -> float | None:
        works = [work for work in self.dependencies.of_job.get(job_id, ()) if work.is_needed]
        if not works or not all(work.is_over for work in works):
            return None
        return max(self.farm.snapshot.now, *(work.finish for work in works))

    def at(
        self, moment: float, act: Callable[[Any], None], subject: Any, *, repeats: bool = False
    ) -> None:
        self._awaited += not repeats
        heappush(self._events, (max(moment, self.now), next(self._serial), repeats, act, subject))

    def stop(self, run: Run) -> None:
        """Stop a run, as preemption does. Its layer keeps finished chunks and reruns the rest."""
        work, depth = run.work, run.chunks // run.lanes
        part = (self.now + INSTANT - run.start) / max(run.end - run.start, INSTANT)
        done = run.chunks if part >= 1 else run.lanes * int(depth * max(part, 0))
        if done < run.chunks:
            run.end = run.last_end = self.now
            if work.layer:
                work.queued += run.chunks - done
        self._account(run, done)
        self._release(run)

    def _work(self, demand: DemandView, pace: Pace | None) -> Work:
        layer, start_after = self.farm.layers.get(demand.id), demand.start_after or 0
        if start_after or demand.landmarks:
            demand = demand._replace(start_after=None, landmarks=frozenset())
        work = Work(demand, layer, None, demand.waiting, ready_at=start_after)
        work.delayed = start_after > self.now
        work.rounding = QUANTILES[demand.id % len(QUANTILES)]
        if layer:
            work.times = pace and ChunkTimes(layer, pace)
            work.queued, work.dead, work.waits = layer.chunks, layer.dead, list(layer.waits)
            work.on_hold = layer.paused or layer.unapproved
            self.holdings.heads[layer.id] = layer.position, layer.chunk
        return work

    def _resume(self, grants: Sequence[LiveGrant]) -> None:
        """Take over the running grants. In bulk, those that end at one step are one run."""
        runs: dict[object, Run] = {}
        for grant in grants:
            work = self.works[grant.demand_id]
            end = moment = inf
            if times := work.times:
                age = self.now - grant.granted_at - grant.opens_slot * times.pace.start_seconds
                speed = times.speed(grant.size.millicores, self._speeds[grant.host_id])
                end = self.now + times.rest(speed, grant.frames, age, work.running)
                moment = self.steps.rounded(end, self.now, work)
            work.running += 1
            work.start = self.now
            place = grant.host_id, grant.parent_id, grant.size
            key = (grant.demand_id, *place, moment) if self._merged and work.layer else grant.id
            if run := runs.get(key):
                run.lanes = run.chunks = run.lanes + 1
                if times:
                    run.end += (end - run.end) / run.lanes
                    run.last_end = max(run.last_end, end)
            else:
                run = runs[key] = Run(grant.id, work, *place, 1, grant.granted_at, 1, end, end)
                if times:
                    self.at(moment, self._end, run)
        for run in runs.values():
            self.holdings.grant(run)

    def _take_events(self) -> None:
        events = self._events
        while events and events[0][0] <= self.now + INSTANT:
            _, _, repeats, act, subject = heappop(events)
            self._awaited -= not repeats
            act(subject)

    def _is_worth_planning(self) -> bool:
        """With a long queue a second plan in one step is slow, so a little freed room waits."""
        if not self._merged or self._planned_at < self.now or not self.holdings.runs:
            return True
        freed = sum(each.total() for each in self.holdings.freed.values())
        is_little = freed < self._grain * self._merged.millicores
        if is_little and len(Backlog.of(self.holdings.view).waiting) > LONG_QUEUE:
            self._alarm = min(self._alarm, self.steps.around(self.now + INSTANT)[1])
            return False
        return True

    def _cycle(self) -> None:
        self._planned_at = self.now
        if self._is_stepped:
            while self._plan(only_refill=True).more:
                pass
            # Fair shares are slow to work out, so that is done at most once a step.
            if self.now <= self._shares_at or self._effort_on_shares > self._effort / 8 + 30_000:
                self._alarm = self._alarm if self._alarm > self.now else inf
                return
            self._shares_at = self.now
        while self._plan(only_refill=False).more:
            pass
        view = self.holdings.view
        later = Snapshot(self.now + INSTANT, policy=view.policy)
        later.indexes.update(view.indexes)
        alarm = next_alarm(later, self._clocks) + 2 * INSTANT
        # A pool that starves with nothing to take would otherwise be looked at every minute.
        quiet = self.now - self._stirred_at
        alarm = max(alarm, self.now + quiet / 2) if quiet > 900 else alarm
        self._alarm = alarm if alarm == inf else self.steps.around(alarm)[1]

    def _plan(self, *, only_refill: bool) -> Plan:
        """Make one plan, and carry it out. Its `more` says whether another is due at once."""
        self._refresh()
        view = self.holdings.snapshot(self.now)
        bulk, self.holdings.freed = Bulk(self._grain, self.holdings.freed), defaultdict(Counter)
        placing: Callable[..., Placement] = Placement
        if self._merged:
            placing = partial(BulkPlacement, self._merged, self.holdings, bulk)
        planned = plan(view, self._clocks, only_refill=only_refill, placing=placing)
        self._clocks = planned.clocks
        waiting = len(Backlog.of(view).waiting)
        shares = 0 if only_refill else CYCLE_COST + SHARES_COST * waiting
        self._effort_on_shares += shares
        self._effort += CYCLE_COST + ROW_COST * (len(view.demands) + len(view.hosts)) + shares
        self._effort += TURN_COST * waiting + BOOKING_COST * len(planned.bookings)
        victims = choose_victims(view, planned, self._candidates(planned)) if planned.claims else []
        has_opened = self._book(planned, bulk.lanes)
        for victim in victims:
            self.stop(self.holdings.runs[victim.grant_id])
        is_idle = self._merged and bulk.kept_back > IDLE_BUDGET * self._merged.millicores
        return planned._replace(more=bool(planned.more or has_opened or victims or is_idle))

    def _refresh(self) -> None:
        while self._stale:
            stale, self._stale = self._stale, {}
            for work in stale:
                before = work.ready
                if self.dependencies.refresh(work):
                    self._stale.update(dict.fromkeys(self.dependencies.waiters(work)))
                if work.ready != before:
                    self.holdings.changed[work] = None

    def _candidates(self, planned: Plan) -> list[Candidate]:
        donors = {key for claim in planned.claims for key in claim.donor_ids}
        return [
            Candidate(run.id, demand.session_id, demand.id, turn, run.host_id, run.start, run.size)
            for turn, run in enumerate(self.holdings.runs.values())
            if (demand := run.work.demand).session_id in donors and run.parent_id is None
        ]

    def _book(self, planned: Plan, lanes: Mapping[int, int]) -> bool:
        """Start the plan's bookings. True if a reservation opened, which work may now enter."""
        runs: dict[object, Run] = {}
        booked: Counter[Work] = Counter()
        for index, booking in enumerate(planned.bookings):
            work, width = self.works[booking.demand_id], lanes.get(index, 1)
            each = Size(*(amount // width for amount in booking[5:9]))
            place = booking.host_id, booking.parent_id, each
            key = (work, *place) if self._merged and work.layer else index
            booked[work] += width
            run = runs.get(key)
            if run and self._merged and run.size[0] < self._grain * self._merged.millicores:
                run.lanes += width
                continue
            if run:
                runs[index] = run
            runs[key] = Run(-next(self._serial), work, *place, width, self.now)
        deepest = {work: self.dependencies.in_a_row(work) // n for work, n in booked.items()}
        has_opened = False
        for run in runs.values():
            work = run.work
            self.holdings.grant(run)
            cold = max(run.lanes - work.warm_lanes, 0) / run.lanes
            work.warm_lanes = max(work.warm_lanes - run.lanes, 0)
            self._start(run, self.now, deepest[work], cold)
            pool = self.holdings.pools[self.holdings.sessions[work.demand.session_id].pool_id]
            if self._merged and pool.mode == "fair":
                run.kept_until = self.now + FAIR_TURN * self.steps.length(self.now)
            has_opened |= self.timetable.granted(run)
        if runs:
            self._stirred_at = self.now
        while self._warm:
            self._warm.pop().warm_lanes = 0
        return has_opened

    def _start(self, run: Run, start: float, deepest: int, cold: float = 0) -> None:
        """Give each lane a chunk, or as many short ones as fill a step."""
        work = run.work
        run.start, run.chunks = start, run.lanes
        early = max(work.ready_at - start, 0)
        if times := work.times:
            speed = times.speed(run.each.millicores, self._speeds[run.host_id])
            fitting = int(self.steps.length(start) / times.typical(speed, work.queued))
            run.chunks *= max(min(fitting, deepest), 1)
            mean, longest = times.next(speed, work.queued, run.chunks, run.lanes)
            warming = cold * times.pace.start_seconds
            run.end, run.last_end = start + warming + mean, start + early + warming + longest
            self.at(self.steps.rounded(run.end, self.now, work), self._end, run)
        work.queued -= run.chunks
        work.ready = max(work.ready - run.chunks, 0)
        work.running += run.chunks
        if work.start is None:
            work.start = start + early
        if layer := work.layer:
            position = layer.position + (layer.chunks - work.queued) * layer.chunk
            self.holdings.heads[layer.id] = position, layer.chunk
        self.holdings.changed[work] = None

    def _end(self, run: Run) -> None:
        if run.id not in self.holdings.runs:
            return
        work = run.work
        self._account(run, run.chunks)
        if run.end < run.kept_until and not self.holdings.hosts[run.host_id].closed:
            self.dependencies.refresh(work)
            if work.ready >= run.lanes:
                self._effort += BOOKING_COST / 4
                self._start(run, run.end, self.dependencies.in_a_row(work) // work.lanes)
                return
        work.warm_lanes += run.lanes
        self._warm.append(work)
        self._release(run)

    def _account(self, run: Run, done: int) -> None:
        work = run.work
        work.running -= run.chunks
        work.done += done
        self._stirred_at = self.now
        if done:
            work.finish = max(work.finish, run.last_end)
        if work.layer:
            span = Span(run.start, run.end, run.each.millicores * run.lanes)
            self.spans[work.layer.job_id].append(span)
        self._tell(work)

    def _release(self, run: Run) -> None:
        work = run.work
        self.holdings.release(run)
        if not (work.queued or work.running):
            is_later = self._merged and work.finish > self.now
            moment = self.steps.rounded(work.finish, self.now, work) if is_later else self.now
            if moment > self.now:
                self.at(moment, self._finish, work)
            else:
                self._finish(work)

    def _finish(self, work: Work) -> None:
        work.is_over = True
        self._tell(work)
        self.timetable.finished(work)

    def _undelay(self, work: Work) -> None:
        work.delayed = False
        self._stale[work] = None

    def _tell(self, work: Work) -> None:
        self._stale[work] = None
        for waiter in self.dependencies.waiters(work):
            self._stale[waiter] = None
