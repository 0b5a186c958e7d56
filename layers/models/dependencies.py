from django.db import models

from layers.models.frames import Frame
from layers.models.jobs import Job, Layer
from sessions.models.base import UNCHECKED


class Dependency(models.Model):
    """A job, layer or frame that waits on a job, layer or frame: the narrowest field set.

    A frame-by-frame or previous-frame dependency works through its edges. Any other gates its
    waiter as a whole until it is `met`.
    """

    class Type(models.TextChoices):
        WHOLE = "whole"
        FRAME_BY_FRAME = "frame_by_frame"
        PREVIOUS_FRAME = "previous_frame"
        ANY_FRAME = "any_frame"

    class When(models.TextChoices):
        DONE = "done"
        ENDED = "ended"
        FAILED = "failed"

    WITH_EDGES = (Type.FRAME_BY_FRAME, Type.PREVIOUS_FRAME)

    type = models.CharField(max_length=16, choices=Type, default=Type.WHOLE)
    when = models.CharField(
        max_length=8, choices=When, default=When.DONE, db_default="done", db_column="met_when"
    )
    job = models.ForeignKey(Job, models.CASCADE, related_name="depends")
    layer = models.ForeignKey(Layer, models.CASCADE, null=True, related_name="depends")
    frame = models.ForeignKey(
        Frame, models.DO_NOTHING, null=True, related_name="depends", db_constraint=False
    )
    on_job = models.ForeignKey(Job, models.CASCADE, related_name="dependants")
    on_layer = models.ForeignKey(Layer, models.CASCADE, null=True, related_name="dependants")
    on_frame = models.ForeignKey(
        Frame, models.DO_NOTHING, null=True, related_name="dependants", db_constraint=False
    )
    narrowed = models.BooleanField(
        default=False, db_default=False, help_text="Its layer's, until other frames were unblocked."
    )
    met = models.BooleanField(default=False, help_text="With edges: the whole target is done.")

    class Meta:
        verbose_name_plural = "dependencies"
        indexes = [
            models.Index(
                fields=["job", "layer"],
                name="dependency_gate",
                condition=models.Q(met=False, frame__isnull=True, type__in=["whole", "any_frame"]),
            )
        ]

    def __str__(self) -> str:
        waiter = self.frame or self.layer or self.job
        return f"{waiter} on {self.on_frame or self.on_layer or self.on_job}"

    @property
    def has_edges(self) -> bool:
        return self.type in self.WITH_EDGES


class Edge(models.Model):
    """One chunk that waits for another or, with no `on_frame`, for all of the upstream layer."""

    dependency = models.ForeignKey(
        Dependency, models.DO_NOTHING, related_name="edges", db_constraint=False
    )
    frame = models.ForeignKey(Frame, models.DO_NOTHING, related_name="+", **UNCHECKED)
    on_frame = models.ForeignKey(
        Frame, models.DO_NOTHING, null=True, related_name="+", db_constraint=False
    )

    class Meta:
        indexes = [models.Index(fields=["frame", "on_frame"], name="edge_waiter")]

    def __str__(self) -> str:
        target = f"frame {self.on_frame_id}" if self.on_frame_id else "a whole layer"
        return f"frame {self.frame_id} on {target}"


class Recheck(models.Model):
    """News for a job from a job that it waits on, left for whoever next holds its lock."""

    job = models.ForeignKey(Job, models.DO_NOTHING, related_name="+", **UNCHECKED)
    on_job = models.ForeignKey(Job, models.DO_NOTHING, related_name="+", **UNCHECKED)
    frame = models.ForeignKey(Frame, models.DO_NOTHING, null=True, related_name="+", **UNCHECKED)

    def __str__(self) -> str:
        return f"recheck job {self.job_id}"
