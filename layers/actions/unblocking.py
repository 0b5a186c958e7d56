"""Lets chosen frames start without what they wait for, while every other frame still waits."""

from collections.abc import Collection, Iterator

from django.db import transaction
from django.db.models import Q

from layers.actions.dependencies import lock_job_to_link
from layers.dependencies.links import identity, link, unlink
from layers.lifecycle.frame_changes import DONE, FrameChanges
from layers.models import Dependency, Edge, Frame, FrameState, Job, Layer
from layers.models.selection import among
from sessions.access.actors import Actor
from sessions.common.errors import Conflict

MOST_NARROWED = 10_000
GATES = Q(met=False, type__in=[Dependency.Type.WHOLE, Dependency.Type.ANY_FRAME])


@transaction.atomic
def unblock_frames(
    job_id: int, frame_ids: Collection[int], *, actor: Actor, reason: str = ""
) -> None:
    """Frames that are not in the state `depend` are left as they are."""
    targets = Dependency.objects.filter(GATES, job=job_id).values_list("on_job", flat=True)
    job = lock_job_to_link(job_id, [{"job": target} for target in set(targets)], actor)
    frames = Frame.objects.filter(among("pk", frame_ids), layer__job=job)
    chosen = dict(frames.in_states([FrameState.DEPEND]).values_list("pk", "layer"))
    if not chosen:
        return
    wide = Q(frame=None) & (Q(layer=None) | Q(layer__in=set(chosen.values())))
    dropped = list(job.depends.filter(GATES, wide | among("frame_id", chosen)))
    narrower = [new for old in dropped if not old.frame_id for new in _narrowed(old, job, chosen)]
    if len(narrower) > MOST_NARROWED:
        raise Conflict(
            f"Over {MOST_NARROWED:,} other frames share that dependency. Drop it for the layer."
        )
    if any(new.frame_id and new.when != Dependency.When.DONE for new in narrower):
        raise Conflict("A layer waits for an end or a failure as a whole. Choose all its frames.")
    if job.inputs_id:
        _note_waived(dropped, set(chosen.values()))
    frame_changes = FrameChanges()
    Edge.objects.filter(among("frame_id", chosen)).delete()
    frame_changes.frames_to_judge += chosen
    unlink(dropped, frame_changes)
    link(narrower, frame_changes)
    frame_changes.settle()
    actor.record("mark-waiting", job, job_id=job_id, reason=reason, details={"ids": sorted(chosen)})


def _note_waived(dropped: Collection[Dependency], layer_ids: set[int]) -> None:
    """Record dropped dependencies on their layers, by frame numbers, which outlast a recut."""
    named = {pk for old in dropped for pk in (old.frame_id, old.on_frame_id) if pk}
    numbers = dict(Frame.objects.filter(among("pk", named)).values_list("pk", "number"))
    for layer in Layer.objects.filter(pk__in=layer_ids).only("waived_depends"):
        layer.waived_depends += [
            {
                "for_frame": numbers.get(old.frame_id or 0),
                "job": old.on_job_id,
                "layer": old.on_layer_id,
                "frame": numbers.get(old.on_frame_id or 0),
            }
            for old in dropped
            # Its layer's own was noted when it was narrowed.
            if old.layer_id in (None, layer.pk) and not old.narrowed
        ]
        layer.save(update_fields=["waived_depends"])


def _narrowed(wide: Dependency, job: Job, chosen: dict[int, int]) -> Iterator[Dependency]:
    """Dependencies that replace a job's or layer's, covering all but the chosen frames."""
    layers = job.layers.filter(pk=wide.layer_id) if wide.layer_id else job.layers.all()
    for layer in layers.only("pk"):
        for frame_id in _others(layer, chosen) if layer.pk in chosen.values() else [None]:
            waiter = {"layer_id": layer.pk, "frame_id": frame_id}
            yield Dependency(**identity(wide) | waiter, narrowed=frame_id is not None)


def _others(layer: Layer, chosen: dict[int, int]) -> list[int | None]:
    unfinished = layer.frames.exclude(among("pk", chosen)).exclude(state__in=DONE)
    return list(unfinished.values_list("pk", flat=True)[: MOST_NARROWED + 1])
