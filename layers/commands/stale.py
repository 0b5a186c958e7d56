"""Stale frames: those made from a frame that has since been retried."""

from collections.abc import Iterable

from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, Now

from layers.commands.targets import CHANGEABLE, QUEUED
from layers.models import Command, Frame
from layers.models.frames import STALE, FrameQuerySet
from layers.models.selection import count_frames

_OF_LAYER = Frame.objects.filter(STALE, layer=OuterRef("pk")).values("layer")
# To annotate layers with.
STALE_FRAMES = Coalesce(Subquery(_OF_LAYER.annotate(total=Sum("size")).values("total")), 0)


def stale_by_layer(job_ids: Iterable[int]) -> dict[int, int]:
    """How many frames are stale, in each layer of these jobs that has any."""
    frames = Frame.objects.filter(STALE, layer__job__in=job_ids)
    return dict(frames.values_list("layer").annotate(Sum("size")))


def could_go_stale(frames: QuerySet[Frame]) -> QuerySet[Frame]:
    return frames.filter(CHANGEABLE[Command.Verb.MARK_STALE])


def mark_stale(frames: QuerySet[Frame]) -> int:
    """Mark frames of a locked job as stale. Returns how many it marked."""
    marked = count_frames(could_go_stale(frames))
    could_go_stale(frames).update(stale=True, changed_at=Now())
    # Unseen, and gone with its next start. It bars adopting an attempt that was lost with its host.
    frames.filter(QUEUED, stale=False).exclude(grant=None).update(stale=True)
    return marked


def mark_stale_later(job_id: int, frames: FrameQuerySet, reason: str) -> bool:
    """Leave a command for a job that is not locked. True if there is one to enqueue."""
    # A frame that is ready may be booked before its job hears of the change.
    frames = frames.in_states(["waiting", "running", "succeeded"])
    if ids := sorted(frames.values_list("pk", flat=True)):
        Command.objects.create(
            job_id=job_id, verb=Command.Verb.MARK_STALE, arguments={"ids": ids}, reason=reason
        )
    return bool(ids)
