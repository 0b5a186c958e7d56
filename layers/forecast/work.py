"""What is left of each demand as a play goes on, and what its dependencies let start."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from layers.forecast.farm import LayerLeft, Wait
from layers.forecast.times import ChunkTimes
from sessions.planner.views import DemandView


@dataclass(slots=True, eq=False)
class Work:
    """Counts are in chunks, or in units of a demand that is no layer."""

    demand: DemandView
    layer: LayerLeft | None
    times: ChunkTimes | None  # None if its grants never end.
    queued: int
    waits: list[Wait] = field(default_factory=list)  # Those still unmet.
    dead: int = 0
    on_hold: bool = False  # Until a person acts.
    delayed: bool = False  # Until its `start_after`.
    ready: int = 0
    running: int = 0
    done: int = 0
    lanes: int = 0  # The grants that it holds.
    millicores: int = 0
    warm_lanes: int = 0  # Grants that have just ended, whose slots are still warm.
    ready_at: float = 0  # In a play by steps it may be booked a little sooner.
    start: float | None = None
    finish: float = 0
    is_over: bool = False  # Nothing of it runs, or is left to.
    rounding: float = 0.5  # See `Steps.rounded`.

    @property
    def is_needed(self) -> bool:
        """Whether the job must wait for this work: a standby layer counts only once started."""
        return self.layer is not None and (not self.layer.standby or self.start is not None)


class Dependencies:
    def __init__(self, works: dict[int, Work]) -> None:
        self.works = works
        self.of_job: dict[int, list[Work]] = defaultdict(list)
        self._on_layer: dict[int, list[Work]] = defaultdict(list)
        self._on_job: dict[int, list[Work]] = defaultdict(list)  # Or on the end of any part of it.
        self._on_an_end: list[Work] = []
        for work in works.values():
            if work.layer:
                self.of_job[work.layer.job_id].append(work)
            for wait in work.waits:
                if wait.when == "done" and wait.layer_id:
                    self._on_layer[wait.layer_id].append(work)
                else:
                    self._on_job[wait.job_id].append(work)
            if any(wait.when != "done" for wait in work.waits):
                self._on_an_end.append(work)

    def waiters(self, work: Work) -> Iterable[Work]:
        """The works that may be waiting for this one."""
        found = self._on_layer.get(work.demand.id, [])
        if work.running:
            return found
        # Dead frames end whatever waits for them, in any job.
        on_an_end = self._on_an_end if work.dead else ()
        return [*found, *self._on_job.get(work.demand.session_id, ()), *on_an_end]

    def targets(self, wait: Wait) -> Sequence[Work]:
        if wait.layer_id is None:
            return self.of_job.get(wait.job_id, ())
        return [self.works[wait.layer_id]] if wait.layer_id in self.works else ()

    def refresh(self, work: Work) -> bool:
        """Work out how many of its chunks may start. True if an end that it awaited has come."""
        held, has_ended = 0, False
        for wait in tuple(work.waits):
            if chunks := self.held(work, wait):
                held = max(held, chunks)
            elif work.queued:
                work.waits.remove(wait)
                has_ended |= wait.when != "done"
                if wait.last is None or wait.chunks is None:
                    finishes = (target.finish for target in self.targets(wait))
                    work.ready_at = max(work.ready_at, max(finishes, default=0))
        work.ready = 0 if work.on_hold or work.delayed else max(work.queued - held, 0)
        return has_ended

    def in_a_row(self, work: Work) -> int:
        """The chunks that may start, with those that only follow one of their own layer."""
        if not work.waits or not work.ready:
            return work.ready
        others = (wait for wait in work.waits if wait.layer_id != work.demand.id)
        return max(work.queued - max((self.held(work, wait) for wait in others), default=0), 0)

    def held(self, work: Work, wait: Wait) -> int:
        """How many chunks the dependency still holds back."""
        chunks, targets = wait.chunks or work.queued, self.targets(wait)
        if wait.when != "done":
            has_come = not self._is_alive(targets) and (wait.when == "ended" or _fails(targets))
            return 0 if has_come else chunks
        if not targets:
            return chunks
        if wait.last is None:
            needed = targets if wait.layer_id else (each for each in targets if each.is_needed)
            return 0 if all(each.is_over and not each.dead for each in needed) else chunks
        [target] = targets
        # Chunks booked together are counted at their mean end, but the last one takes longer.
        if target.done >= wait.last and (target.queued or target.running or target.is_over):
            return 0
        if wait.chunks is None or target.done < wait.first or wait.last <= wait.first:
            return chunks
        freed = 1 + (target.done - wait.first) * (chunks - 1) // (wait.last - wait.first)
        return max(chunks - freed, 1)

    def _is_alive(self, works: Iterable[Work]) -> bool:
        """Whether more of these works may yet run without anyone stepping in."""
        unseen = list(works)
        seen = set(unseen)
        while unseen:
            work = unseen.pop()
            if work.is_over:
                continue
            shut = [w for w in work.waits if w.when != "done" or self.held(work, w) >= work.queued]
            if work.running or not work.queued or not shut:
                return True
            for wait in shut:
                targets = self.targets(wait)
                if wait.when == "ended" or (wait.when == "failed" and _fails(targets)):
                    return True
                unseen += [target for target in targets if target not in seen]
                seen.update(targets)
        return False


def _fails(works: Iterable[Work]) -> bool:
    """Whether these would have failed, were no more of them to run."""
    return any(work.dead or (work.is_needed and work.queued) for work in works)
