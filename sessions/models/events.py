from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from sessions.models.base import UNCHECKED
from sessions.models.demands import Pool, Session
from sessions.models.grants import Grant
from sessions.models.hosts import Host

ANNOUNCED_KINDS = (
    "job_succeeded",
    "job_failed",
    "job_killed",
    "job_paused_itself",
    "job_late",
    "approval_needed",
    "host_lost",
    "budget_low",
    "budget_spent",
    "hook_failed",
)
UNANNOUNCED = Q(kind__in=ANNOUNCED_KINDS, announced=False)


class Event(models.Model):
    """Something that the farm itself noticed."""

    at = models.DateTimeField(db_default=Now(), db_index=True)
    kind = models.CharField(max_length=32)
    message = models.TextField()
    host = models.ForeignKey(
        Host, models.DO_NOTHING, null=True, related_name="events", db_constraint=False
    )
    session = models.ForeignKey(
        Session, models.DO_NOTHING, null=True, related_name="events", db_constraint=False
    )
    grant = models.ForeignKey(Grant, models.DO_NOTHING, null=True, related_name="+", **UNCHECKED)
    pool = models.ForeignKey(Pool, models.SET_NULL, null=True, related_name="+", **UNCHECKED)
    announced = models.BooleanField(db_default=False, help_text="Its notifications are queued.")

    class Meta:
        indexes = [models.Index(fields=["id"], name="event_unannounced", condition=UNANNOUNCED)]

    def __str__(self) -> str:
        return self.message


class Service(models.Model):
    """The heartbeat of a server process."""

    class Kind(models.TextChoices):
        WEB = "web"
        SCHEDULER = "scheduler"
        STANDBY = "standby"
        COMMANDS = "commands"

    name = models.CharField(max_length=300, primary_key=True)
    kind = models.CharField(max_length=16, choices=Kind)
    seen_at = models.DateTimeField()
    since = models.DateTimeField(help_text="When its unbroken run of heartbeats began.")
    file_store = models.TextField(db_default="", help_text="Which one it uses, if any.")

    def __str__(self) -> str:
        return self.name
