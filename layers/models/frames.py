from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from layers.jobfile.openjd.jobs import task_parameters
from layers.models.jobs import FrameState, Layer
from sessions.models import Grant
from sessions.models.base import UNCHECKED

# The order in which a job's frames are booked, and so listed.
DISPATCH_ORDER = ("layer__demand__dispatch_order", "position", "layer_id", "pk")
# The state of a chunk that a new range or size replaced. Users see it only through its attempts.
DROPPED = "dropped"
# It was made, or is being made, from a frame that has since been retried.
STALE = Q(stale=True, state__in=["running", "succeeded"])
# Its job was killed, and then only other frames of it were retried.
LEFT_KILLED = Q(left_killed=True, state="depend")


class FrameQuerySet(models.QuerySet["Frame"]):
    def in_states(self, states: list[str]) -> "FrameQuerySet":
        """Filter by the state that users see."""
        matches = Q(state__in=[state for state in states if state != FrameState.WAITING])
        if FrameState.WAITING in states:
            matches |= Q(state=FrameState.WAITING, layer__gated=False)
        if FrameState.DEPEND in states:
            matches |= Q(state=FrameState.WAITING, layer__gated=True)
        return self.filter(matches)


class FramesInRange(models.Manager["Frame"]):
    def get_queryset(self) -> models.QuerySet["Frame"]:
        return super().get_queryset().filter(dropped=0)


FrameManager = FramesInRange.from_queryset(FrameQuerySet)


class Frame(models.Model):
    """One chunk of a layer, numbered by its first frame. Its id is its grants' unit."""

    layer = models.ForeignKey(Layer, models.DO_NOTHING, related_name="frames", **UNCHECKED)
    number = models.IntegerField()
    frames = models.TextField(help_text="The chunk as a range.")
    size = models.PositiveIntegerField(db_default=1, help_text="How many frames the chunk holds.")
    position = models.BigIntegerField(help_text="Its place in the layer's dispatch order.")
    state = models.CharField(max_length=16, choices=FrameState)
    attempts = models.PositiveIntegerField(db_default=0)
    retries_used = models.PositiveIntegerField(db_default=0)
    memory_retries_used = models.PositiveIntegerField(db_default=0)
    grant = models.ForeignKey(
        Grant, models.DO_NOTHING, null=True, related_name="+", help_text="The latest.", **UNCHECKED
    )
    live = models.BooleanField(db_default=False, help_text="Its latest grant has not ended.")
    done_by_hand = models.BooleanField(db_default=False)
    overlapped = models.BooleanField(db_default=False, help_text="May have run twice at once.")
    stale = models.BooleanField(db_default=False, help_text="What it waited for was retried since.")
    left_killed = models.BooleanField(db_default=False, help_text="Killed, and not yet retried.")
    changed_at = models.DateTimeField()
    dropped = models.BigIntegerField(
        db_default=0, help_text="Its own id once it is dropped, which frees its number."
    )
    origins = ArrayField(
        models.BigIntegerField(), null=True, help_text="The dropped chunks that it was cut from."
    )
    awaits_stop = models.BooleanField(
        db_default=False, help_text="A dropped chunk's process may still be writing its frames."
    )

    objects = FrameManager()
    with_dropped = models.Manager()  # noqa: DJ012 (a manager too, to find the frame of a grant)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["layer", "number", "dropped"], name="frame_numbers_differ"
            ),
            models.CheckConstraint(
                name="frame_runs_in_a_live_grant",
                condition=Q(state="running", live=True)
                | Q(state__in=["succeeded", "eaten", DROPPED])
                | Q(state__in=["waiting", "depend", "dead"], live=False),
            ),
        ]
        indexes = [
            models.Index(fields=["layer", "state", "position"], name="frame_queue"),
            models.Index(
                fields=["layer", "position"],
                name="frame_retries",
                condition=Q(state="waiting", retries_used__gt=0),
            ),
            models.Index(fields=["layer"], name="frame_stale", condition=STALE),
            models.Index(fields=["layer"], name="frame_left_killed", condition=LEFT_KILLED),
            models.Index(fields=["layer"], name="frame_awaits_stop", condition=Q(awaits_stop=True)),
        ]

    def __str__(self) -> str:
        return f"{self.layer} {self.frames}"

    @property
    def units(self) -> list[int]:
        """Those of the grants that are its attempts."""
        return [self.pk, *(self.origins or ())]

    @property
    def shown_state(self) -> str:
        gated = self.state == FrameState.WAITING and self.layer.gated
        return FrameState.DEPEND if gated else self.state

    @property
    def parameters(self) -> dict[str, str] | None:
        return task_parameters(self.layer.openjd, self.number)

    @property
    def is_stale(self) -> bool:
        return self.stale and self.state in (FrameState.RUNNING, FrameState.SUCCEEDED)
