"""Which chunks a new range or chunk size replaces, and with what. Pure: no database."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from layers.jobfile.chunks import split_chunks
from layers.jobfile.tokens import Command, tokens_in
from layers.models.selection import numbers_in

NOT_FINISHED = ("waiting", "depend", "dead")


class OldChunk(NamedTuple):
    id: int
    frames: str
    state: str
    position: int
    left_killed: bool


class NewChunk(NamedTuple):
    numbers: list[int]
    state: str
    left_killed: bool
    position: int
    sources: list[int]  # The ids of the replaced chunks that held any of its frames.


class _Fate(NamedTuple):
    """What becomes of a frame. Neighbours share a new chunk only if their fates are equal."""

    state: str
    left_killed: bool = False
    ended_in: int = 0  # The chunk whose result they keep.


@dataclass
class RecutPlan:
    replaced: dict[int, OldChunk] = field(default_factory=dict)
    new: list[NewChunk] = field(default_factory=list)
    redone: set[int] = field(default_factory=set)  # Succeeded chunks that must run again.
    # In frames. `dropped` is by state, and `restarted` are the wanted frames of stopped chunks.
    added: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    restarted: int = 0
    redone_frames: int = 0

    @property
    def changes_results(self) -> bool:
        return bool(self.added or self.dropped or self.redone)


def has_a_file_a_frame(outputs: Iterable[str]) -> bool:
    """Whether each frame has its own file. If not, cutting a chunk spoils the chunk's file."""
    return all(tokens_in(pattern) == {"frame"} for pattern in outputs)


def plan_recut(
    chunks: Sequence[OldChunk],
    wanted: list[int],
    size: int,
    command: Command,
    *,
    resize: bool,
    may_cut_finished: bool,
) -> RecutPlan:
    """A chunk stays unless the range cuts it or, with `resize`, it has yet to run or succeed."""
    plan, is_wanted = RecutPlan(), set(wanted)
    fates: dict[int, _Fate | None] = {}
    holders: dict[int, OldChunk] = {}
    for chunk in chunks:
        numbers = numbers_in(chunk.frames)
        if is_wanted.issuperset(numbers) and not (resize and chunk.state in NOT_FINISHED):
            fates.update(dict.fromkeys(numbers))
            continue
        plan.replaced[chunk.id] = chunk
        kept = [number for number in numbers if number in is_wanted]
        if len(kept) < len(numbers):
            plan.dropped[chunk.state] += len(numbers) - len(kept)
        if kept:
            fates.update(dict.fromkeys(kept, _fate(plan, chunk, len(kept), may_cut_finished)))
            holders.update(dict.fromkeys(kept, chunk))
    plan.added = len(wanted) - len(fates)
    # Added frames go last, so that a wrangler's order stands.
    last = max(chunk.position for chunk in chunks) + size
    waiting = _Fate("waiting")
    for fate, group in groupby(wanted, lambda number: fates.get(number, waiting)):
        if fate is None:
            continue
        run = list(group)
        most = len(run) if fate.state in ("succeeded", "eaten") else size
        for numbers in split_chunks(run, most, command):
            sources = list({holders[n].id: holders[n] for n in numbers if n in holders}.values())
            if not sources:
                position, last = last, last + len(numbers)
            elif numbers_in(sources[0].frames) == numbers and sources[0].state in NOT_FINISHED:
                del plan.replaced[sources[0].id]  # It came out as it was.
                continue
            else:
                position = min(source.position for source in sources)
            ids = [source.id for source in sources]
            plan.new.append(NewChunk(numbers, fate.state, fate.left_killed, position, ids))
    _spread(plan.new)
    return plan


def _fate(plan: RecutPlan, chunk: OldChunk, kept: int, may_cut_finished: bool) -> _Fate:
    if chunk.state == "running":
        plan.restarted += kept
    elif chunk.state == "succeeded" and not may_cut_finished:
        plan.redone.add(chunk.id)
        plan.redone_frames += kept
        return _Fate("waiting")
    elif chunk.state not in ("waiting", "depend"):
        return _Fate(chunk.state, chunk.left_killed, chunk.id)
    return _Fate("waiting", chunk.left_killed)


def _spread(new: list[NewChunk]) -> None:
    """The pieces of one chunk follow each other from its place in the order."""
    taken: Counter[int] = Counter()
    for index, chunk in enumerate(new):
        if chunk.sources:
            new[index] = chunk._replace(position=chunk.position + taken[chunk.position])
            taken[chunk.position] += len(chunk.numbers)
