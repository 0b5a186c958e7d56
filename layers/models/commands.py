from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from layers.models.jobs import Job, Layer
from sessions.access.actors import Actor
from sessions.access.models import User


class Command(models.Model):
    """A change accepted now and applied by django-q2. This row is the truth; the queue a hint."""

    class Verb(models.TextChoices):
        KILL_JOB = "kill"
        EAT_FRAMES = "eat-frames"
        KILL_FRAMES = "kill-frames"
        RETRY_FRAMES = "retry-frames"
        MARK_DONE_FRAMES = "mark-done-frames"
        REORDER_FRAMES = "reorder-frames"
        STAGGER_FRAMES = "stagger-frames"
        DROP_DEPENDS = "drop-depends"
        MARK_STALE = "mark-stale"  # Queued by the farm, for a retry in another job.

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    job = models.ForeignKey(Job, models.CASCADE, related_name="commands")
    layer = models.ForeignKey(Layer, models.CASCADE, null=True, related_name="commands")
    verb = models.CharField(max_length=32, choices=Verb)
    arguments = models.JSONField(default=dict)
    reason = models.TextField(blank=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=8, choices=State, default=State.QUEUED)
    confirmation = models.TextField(
        blank=True, default="", db_default="", help_text="The only frames that it may change."
    )
    changed = models.PositiveIntegerField(null=True)
    made_stale = models.PositiveIntegerField(default=0, db_default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["job", "id"], name="command_open", condition=Q(ended_at__isnull=True)
            )
        ]

    def __str__(self) -> str:
        return f"{self.verb} {self.layer or self.job}"

    @property
    def actor(self) -> Actor:
        """Whoever asked for it, as the farm acts for them."""
        only_job_id = self.job_id if self.arguments.get("this_job_only") else None
        via = "opencue" if self.arguments.get("through_gateway") else "farm"
        return Actor(self.user, via=via, only_job_id=only_job_id)
