"""Works out, from present states alone, which clean-up, on-failure and approval layers may start.

It runs only for jobs that have such layers, and `farm check` asks it the same question.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from django.db.models import F

from layers.models import Dependency, Job, Recheck
from layers.queries import gates_sql
from sessions.common.queries import int_array

When = Dependency.When


class GateLayer(NamedTuple):
    id: int
    job_id: int
    job_name: str
    name: str
    waiting: int
    queued: int  # Waiting, or in depend.
    dead: int
    is_busy: bool  # One of its frames has a live process.
    needs_approval: bool  # False once its job is killed.
    lost_approval: bool
    is_asking: bool
    standby: bool
    skipped: bool


class TargetState(NamedTuple):
    """How a layer or a job stands, to those that wait for it."""

    alive: bool = False  # More of it may yet run without anyone stepping in.
    done: bool = False
    standby: bool = False  # It runs only if something fails.
    skipped: bool = False  # It was on standby, and nothing failed.


class GateDependency(NamedTuple):
    id: int
    job_id: int
    layer_id: int | None
    on_layer_id: int | None
    when: str
    met: bool
    is_of_frame: bool
    shuts_layer: bool
    outside: list[bool] | None  # The `TargetState` of a target in another job.


@dataclass
class GateChanges:
    """What differs from the stored state."""

    flipped: list[GateDependency] = field(default_factory=list)
    # From each stored row to the right one.
    layers: dict[GateLayer, GateLayer] = field(default_factory=dict)
    rearmed: set[int] = field(default_factory=set)  # Layers whose target is being tried again.


def judge_gates(job_ids: Iterable[int]) -> GateChanges:
    jobs = int_array(job_ids)
    layers = {layer.id: layer for layer in gates_sql.layers.rows(GateLayer, jobs=jobs)}
    by_waiter = defaultdict(list)
    for each in gates_sql.dependencies.rows(GateDependency, jobs=jobs):
        by_waiter[each.job_id, each.layer_id].append(each)
    waits = {
        pk: by_waiter[layer.job_id, None] + by_waiter[layer.job_id, pk]
        for pk, layer in layers.items()
    }
    order, outcomes = _upstream_first(waits), dict.fromkeys(layers, TargetState())
    # One round is enough, unless two layers' frames wait for each other.
    for _ in range(len(order) + 1):
        verdict, before = GateChanges(), dict(outcomes)
        for pk in order:
            outcomes[pk] = _judge_layer(layers[pk], waits[pk], outcomes, verdict)
        if outcomes == before:
            break
    return verdict


def _judge_layer(
    layer: GateLayer,
    waits: list[GateDependency],
    outcomes: dict[int, TargetState],
    verdict: GateChanges,
) -> TargetState:
    shut = may_open = standby = skipped = is_rearmed = False
    for each in waits:
        target = TargetState(*each.outside) if each.outside else outcomes[each.on_layer_id or 0]
        met = each.met if each.when == When.DONE else _is_met(each.when, target)
        if met != each.met:
            verdict.flipped.append(each)
        if met:
            continue
        shut |= each.shuts_layer
        may_open |= target.alive
        if each.when == When.DONE and not each.is_of_frame:
            standby, skipped = standby or target.standby, skipped or target.skipped
        elif each.when == When.FAILED:
            standby, skipped = True, skipped or not target.alive
        had_ended = each.when != When.DONE and (each.met or layer.skipped)
        is_rearmed |= had_ended and target.alive and not each.outside
    if is_rearmed and not skipped:
        verdict.rearmed.add(layer.id)
    is_ready = bool(layer.waiting) and not shut and not skipped
    judged = layer._replace(
        is_asking=is_ready and layer.needs_approval,
        lost_approval=False,
        standby=standby,
        skipped=skipped,
    )
    if judged != layer:
        verdict.layers[layer] = judged
    alive = layer.is_busy or is_ready or (bool(layer.queued) and may_open and not skipped)
    return TargetState(alive, not (layer.queued or layer.dead or layer.is_busy), standby, skipped)


def _is_met(when: str, target: TargetState) -> bool:
    return not target.alive and (when == When.ENDED or not (target.done or target.skipped))


def _upstream_first(waits: dict[int, list[GateDependency]]) -> list[int]:
    graph = {
        pk: {each.on_layer_id or 0 for each in own if not each.outside} - {pk}
        for pk, own in waits.items()
    }
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:
        return list(graph)


def with_followers(layer_ids: set[int]) -> set[int]:
    """These layers, and all those of their jobs that wait for them to be done."""
    own = Dependency.objects.filter(on_job=F("job"), when=When.DONE, frame=None).exclude(layer=None)
    found, fresh = set(layer_ids), layer_ids
    while fresh := set(own.filter(on_layer__in=fresh).values_list("layer", flat=True)) - found:
        found |= fresh
    return found


def check_gates() -> Iterator[str]:
    settled = Job.objects.filter(has_gates=True).exclude(pk__in=Recheck.objects.values("job"))
    verdict = judge_gates(settled.values_list("pk", flat=True))
    for each in verdict.flipped:
        yield f"Dependency {each.id} (when: {each.when}) wrongly has met={each.met}."
    for stored, judged in verdict.layers.items():
        for name, was, right in zip(GateLayer._fields, stored, judged, strict=True):
            if was != right:
                yield f"Layer {stored.id} wrongly has {name}={was}."
