"""Carries changes of frames through to dependants, layers, demands and jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import QuerySet

from layers.lifecycle.gates import GateLayer, judge_gates, with_followers
from layers.models import Frame, FrameState, Job, Layer
from layers.queries import commands_sql, gates_sql
from layers.queries import frame_changes_sql as sql
from sessions.common.bus import notify
from sessions.common.queries import int_array, json_rows
from sessions.common.wording import count_of
from sessions.events import record_events
from sessions.ledger import stop_grants
from sessions.models import Cause, Event

STATES = FrameState.values
CHUNK_COUNTS = {"waiting": "waiting_chunks", "depend": "depend_chunks"}
NO_CHANGE = dict.fromkeys([*STATES, *CHUNK_COUNTS.values()], 0)
DONE = frozenset({"succeeded", "eaten"})
HAVE_RUN = ("running", "succeeded", "dead")


class _Recheck(NamedTuple):
    job_id: int
    frame_id: int | None


class _Waiter(NamedTuple):
    layer_id: int
    frame_id: int | None


class _Move(NamedTuple):
    layer_id: int
    old: str
    new: str
    chunks: int
    frames: int


class _Counted(NamedTuple):
    layer_id: int
    job_id: int
    has_gates: bool


class _NewJobState(NamedTuple):
    id: int
    name: str
    state: str
    stale_frames: int | None


@dataclass
class FrameChanges:
    """Note what changed under the jobs' locks, then `settle` it in the same transaction."""

    counts: dict[int, dict[str, int]] = field(default_factory=lambda: defaultdict(NO_CHANGE.copy))
    frames_to_judge: list[int] = field(default_factory=list)
    flipped_frames: list[int] = field(default_factory=list)  # Became done, or stopped being.
    layers_to_judge: set[int] = field(default_factory=set)  # As targets within their own job.
    jobs_to_judge: set[int] = field(default_factory=set)  # As waiters on other jobs.
    _with_gates: set[int] = field(default_factory=set)  # Counted jobs whose gates are to be judged.

    def moved(
        self,
        frame_id: int,
        layer_id: int,
        old: str,
        new: str,
        *,
        size: int,
        awaited: bool = True,
    ) -> None:
        """Note a chunk's change of state. `awaited=False` says that nothing depends on its job."""
        self._count(layer_id, old, new, 1, size)
        if new == "waiting":
            self.frames_to_judge.append(frame_id)
        if awaited and (old in DONE) != (new in DONE):
            self.flipped_frames.append(frame_id)
        if awaited:  # Even a death is news, to those that wait for an end.
            self.layers_to_judge.add(layer_id)

    def count(self, layer_id: int, state: str, chunks: int, frames: int) -> None:
        """Add chunks to a layer's counts or, with negative figures, take them away."""
        change = self.counts[layer_id]
        change[state] += frames
        if state in CHUNK_COUNTS:
            change[CHUNK_COUNTS[state]] += chunks

    def touch(self, layer_ids: Iterable[int]) -> None:
        """Have these layers' gates, demands and jobs worked out again."""
        for layer_id in layer_ids:
            self.counts.setdefault(layer_id, NO_CHANGE.copy())

    def override(self, frames: QuerySet[Frame], state: str, diagnostic: str) -> int:
        """Set these frames' state, and stop their attempts. Returns how many they are."""
        columns = "pk", "layer_id", "state", "size", "live", "grant_id"
        rows = list(frames.values_list(*columns, named=True))
        commands_sql.override(frames=int_array(row.pk for row in rows), state=state)
        for row in rows:
            new = "running" if row.live and state == "waiting" else state
            self.moved(row.pk, row.layer_id, row.state, new, size=row.size)
        stop_grants((row.grant_id for row in rows if row.live), Cause.KILLED, diagnostic)
        return sum(row.size for row in rows)

    def settle(self) -> None:
        jobs = self._release_dependants()
        while self._with_gates and self._move_gates():
            jobs |= self._release_dependants()
        if not jobs and not self.jobs_to_judge:
            return
        changed = sql.count_jobs.rows(
            _NewJobState,
            jobs=int_array({*jobs.values(), *self.jobs_to_judge}),
            advanced=int_array({jobs[key] for key in self.layers_to_judge if key in jobs}),
        )
        record_events([_job_event(job) for job in changed])
        notify(sessions=self.jobs_to_judge)

    def _release_dependants(self) -> dict[int, int]:
        """Returns the job of each layer that was counted."""
        jobs = self._judge_and_count()
        if self.layers_to_judge or self.jobs_to_judge:
            for layer_id, frame_id in sql.judge_dependencies.rows(
                _Waiter, layers=int_array(self.layers_to_judge), jobs=int_array(self.jobs_to_judge)
            ):
                self.touch([layer_id])
                if frame_id is not None:
                    self.frames_to_judge.append(frame_id)
            jobs |= self._judge_and_count()
        return jobs

    def _move_gates(self) -> bool:
        """Store what differs in the gates of the jobs just counted. False if nothing does."""
        verdict = judge_gates(self._with_gates)
        self._with_gates = set()
        if not (verdict.flipped or verdict.layers):
            return False
        changed = gates_sql.store.column(
            int,
            flipped=int_array(each.id for each in verdict.flipped),
            layers=json_rows([layer._asdict() for layer in verdict.layers.values()]),
        )
        self.touch(changed)
        self.layers_to_judge.update(changed)  # Other jobs may wait for them.
        record_events([event for pair in verdict.layers.items() for event in _gate_events(*pair)])
        if rearmed := with_followers(verdict.rearmed):
            Layer.objects.filter(pk__in=rearmed).update(approved_at=None)
            self.touch(rearmed)
            ran = Frame.objects.filter(layer__in=rearmed, state__in=HAVE_RUN)
            self.override(ran, "waiting", "What it follows is being run again.")
        return True

    def _count(self, layer_id: int, old: str, new: str, chunks: int, frames: int) -> None:
        self.count(layer_id, old, -chunks, -frames)
        self.count(layer_id, new, chunks, frames)

    def _judge_and_count(self) -> dict[int, int]:
        """Returns the job of each layer that was counted."""
        if self.frames_to_judge or self.flipped_frames:
            for move in sql.judge_frames.rows(
                _Move,
                frames=int_array(self.frames_to_judge),
                flipped=int_array(self.flipped_frames),
            ):
                self._count(*move)
            self.frames_to_judge, self.flipped_frames = [], []
        if not self.counts:
            return {}
        rows = [{"id": layer_id, **change} for layer_id, change in self.counts.items()]
        self.counts.clear()
        counted = sql.count_layers.rows(_Counted, rows=json_rows(rows))
        self._with_gates.update(each.job_id for each in counted if each.has_gates)
        return {each.layer_id: each.job_id for each in counted}


def apply_rechecks(locked_job_id: int | None = None) -> None:
    """Apply the news that other jobs left for this job, or for every job that nobody has locked."""
    statement = sql.take_own_rechecks if locked_job_id else sql.take_rechecks
    changes = FrameChanges()
    for recheck in statement.rows(_Recheck, job=locked_job_id):
        changes.jobs_to_judge.add(recheck.job_id)
        if recheck.frame_id is not None:
            changes.frames_to_judge.append(recheck.frame_id)
    changes.settle()


def _gate_events(stored: GateLayer, judged: GateLayer) -> Iterator[Event]:
    job_id = stored.job_id
    if stored.lost_approval:
        message = f"Layer {stored.name} must be approved again: what it follows is being redone."
        yield Event(kind="approval_withdrawn", message=message, session_id=job_id)
    if judged.is_asking and not stored.is_asking:
        message = f"Layer {stored.name} of job {stored.job_name} waits for approval."
        yield Event(kind="approval_needed", message=message, session_id=job_id)


def _job_event(job: _NewJobState) -> Event:
    if job.state == Job.State.ACTIVE:
        kind, happened = "job_reopened", "is active again"
    else:
        kind, happened = f"job_{job.state}", "was killed" if job.state == "killed" else job.state
        if job.stale_frames:
            happened += f", with {count_of(job.stale_frames, 'stale frame')}"
    return Event(kind=kind, message=f"Job {job.name} {happened}.", session_id=job.id)
