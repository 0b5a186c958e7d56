"""Finds what was made from a layer's old range, and has it made again or marks it stale."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from django.db.models import Q, QuerySet

from layers.actions.recutting.plan import RecutPlan
from layers.commands.downstream import all_downstream_of, waiters_of
from layers.commands.queue import enqueue
from layers.commands.stale import could_go_stale, mark_stale, mark_stale_later
from layers.lifecycle.frame_changes import FrameChanges, apply_rechecks
from layers.models import Command, Dependency, Frame, Job, Layer
from layers.models.selection import among, numbers_in
from sessions.access.actors import Actor

STARTED = Q(state__in=["running", "succeeded"])
ATTEMPTED = STARTED | Q(grant__isnull=False)  # A lost host may still be running it.
ENDS = {"FARM_FIRST_FRAME": min, "FARM_LAST_FRAME": max}

ByJob = dict[int, set[int]]  # Chunks' ids.


@dataclass
class Outdated:
    """What a new range spoils, in any job. The counts are of frames."""

    to_remake: set[int] = field(default_factory=set)  # Ids from before the chunks were replaced.
    remade: Counter[Layer] = field(default_factory=Counter)
    stale: int = 0


def following_jobs(job_id: int, actor: Actor) -> set[int]:
    """The job, and the active ones downstream that the actor may change. Ended jobs stay ended."""
    found, fresh = {job_id}, {job_id}
    while fresh:
        waiting = Dependency.objects.filter(on_job__in=fresh, job__state=Job.State.ACTIVE)
        owners = waiting.values_list("job", "job__session__user").distinct()
        fresh = {pk for pk, owner in owners if actor.may_change(owner, pk)} - found
        found |= fresh
    return found


def find_outdated(
    layer: Layer,
    plan: RecutPlan,
    old: list[int],
    new: list[int],
    *,
    locked: Collection[int],
    remake_in: Collection[int],
) -> Outdated:
    """Find what must be made again, and mark the rest stale. Call before replacing any chunk."""
    outdated = Outdated()
    if not plan.changes_results:
        return outdated
    seeds = _first_spoilt(layer, plan, old, new, locked)
    kept: Counter[int] = Counter()
    for chunk in plan.new:
        if chunk.state == "succeeded":
            kept[chunk.sources[0]] += len(chunk.numbers)

    def count(frames: QuerySet[Frame]) -> Counter[int]:
        by_layer: Counter[int] = Counter()
        for pk, layer_id, size in frames.values_list("pk", "layer", "size"):
            by_layer[layer_id] += kept[pk] if pk in plan.replaced else size
        return +by_layer

    ids = set().union(*_downstream(seeds, lambda job_id: job_id in remake_in).values())
    # A frame that someone marked done may have been mended by hand.
    to_remake = Frame.objects.filter(among("pk", ids), STARTED, done_by_hand=False)
    outdated.to_remake, sizes = set(to_remake.values_list("pk", flat=True)), count(to_remake)
    outdated.remade.update({one: sizes[one.pk] for one in Layer.objects.filter(pk__in=sizes)})
    for job_id, reached in _downstream(seeds, lambda job_id: True).items():
        frames = Frame.objects.filter(among("pk", reached - outdated.to_remake))
        outdated.stale += count(could_go_stale(frames)).total()
        if job_id in locked:
            mark_stale(frames)
        elif mark_stale_later(job_id, frames, _changed(layer)):
            enqueue(job_id)
    return outdated


def remake(
    layer: Layer, plan: RecutPlan, outdated: Outdated, changes: FrameChanges, actor: Actor
) -> None:
    """Retry what is outdated, once chunks are replaced. Settles `changes` in the same step."""
    ids = outdated.to_remake
    heirs = [chunk.numbers[0] for chunk in plan.new if ids.intersection(chunk.sources)]
    chosen = Q(among("pk", ids)) | Q(among("number", heirs, "int"), layer=layer)
    job_ids = {one.job_id for one in outdated.remade}
    frames = Frame.objects.filter(chosen, STARTED, layer__in=list(outdated.remade))
    changes.override(frames, "waiting", _changed(layer))
    changes.settle()
    for job in Job.objects.filter(pk__in=job_ids - {layer.job_id}):
        apply_rechecks(job.pk)  # Or its frames could start before those that they wait for.
        actor.record(Command.Verb.RETRY_FRAMES, job, job_id=job.pk, reason=_changed(layer))


def _changed(layer: Layer) -> str:
    return f"Layer {layer} of job {layer.job_id} changed."


def _downstream(seeds: ByJob, enters: Callable[[int], bool]) -> ByJob:
    reached: ByJob = defaultdict(set)
    for job_id, ids in seeds.items():
        if ids and enters(job_id):
            for other, found in all_downstream_of(job_id, ids, enters).items():
                reached[other] |= found
    return reached


def _first_spoilt(
    layer: Layer, plan: RecutPlan, old: list[int], new: list[int], locked: Collection[int]
) -> ByJob:
    seeds = defaultdict(set, {layer.job_id: set(plan.redone)})
    text = f"{layer.command} {layer.setup} {layer.env} {layer.job.env}"
    if any(name in text and end(old) != end(new) for name, end in ENDS.items()):
        seeds[layer.job_id].update(layer.frames.filter(ATTEMPTED).values_list("pk", flat=True))
    waiting = Dependency.objects.filter(
        Q(on_layer=layer) | Q(on_layer=None), on_job=layer.job_id, on_frame=None
    )
    for dependency in waiting.exclude(type=Dependency.Type.ANY_FRAME):
        if dependency.type == Dependency.Type.PREVIOUS_FRAME:
            seeds[dependency.job_id].update(_with_another_previous(dependency, old, new))
        else:
            # Another job's ready frames count too: they may be booked before it hears of this.
            waiters = waiters_of(dependency)
            waiters = waiters.filter(ATTEMPTED) if dependency.job_id in locked else waiters
            seeds[dependency.job_id].update(waiters.values_list("pk", flat=True))
    return seeds


def _with_another_previous(dependency: Dependency, old: list[int], new: list[int]) -> Iterator[int]:
    """The started chunks that would now follow another frame than the one that they followed."""
    old, new = sorted(old), sorted(new)
    started = Frame.objects.filter(ATTEMPTED, layer=dependency.layer_id)
    for pk, text in started.values_list("pk", "frames"):
        first = min(numbers_in(text))
        before, after = bisect_left(old, first), bisect_left(new, first)
        if after and not (before and old[before - 1] == new[after - 1]):
            yield pk
