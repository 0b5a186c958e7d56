from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from sessions.models.base import UNCHECKED
from sessions.models.demands import Demand, Session
from sessions.models.grants import Grant


class DriverSession(models.Model):
    """What a driver adds to its session. Apart, so that heartbeats never wait for the cycle."""

    session = models.OneToOneField(
        Session, models.CASCADE, primary_key=True, related_name="driver_session"
    )
    url = models.CharField(max_length=2000, blank=True)
    address = models.CharField(max_length=64, blank=True, help_text="Where it was opened from.")
    timeout = models.FloatField(help_text="The longest silence that it survives.")
    seen_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"driver of session {self.pk}"


class DriverRequest(models.Model):
    """A demand for one grant. It is granted once at most."""

    class State(models.TextChoices):
        PENDING = "pending"
        GRANTED = "granted"
        REVOKED = "revoked"
        FINISHED = "finished"
        RELEASED = "released"

    OPEN = (State.PENDING, State.GRANTED, State.REVOKED)

    demand = models.OneToOneField(
        Demand, models.CASCADE, primary_key=True, related_name="driver_request"
    )
    session = models.ForeignKey(Session, models.CASCADE, related_name="driver_requests")
    number = models.BigIntegerField(help_text="The driver's own id for it.")
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    grant = models.ForeignKey(Grant, models.DO_NOTHING, null=True, related_name="+", **UNCHECKED)
    command = models.JSONField(null=True)
    env = models.JSONField(default=dict)
    workdir = models.TextField(blank=True)
    requested_at = models.DateTimeField(db_default=Now())
    revoked_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True, help_text="When it finished or was released.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["session", "number"],
                condition=~Q(state="released"),
                name="one_unreleased_request_per_id",
            )
        ]

    def __str__(self) -> str:
        return f"request {self.number} of session {self.session_id}"


class RequestCounters(models.Model):
    """A session's counters for one type of resource."""

    NAMES = ("requests", "pending", "granted", "max_concurrent", "fulfilled", "revoked")

    session = models.ForeignKey(Session, models.CASCADE, related_name="counters", db_index=False)
    resource_type = models.CharField(max_length=255)
    requests = models.PositiveIntegerField(default=0)
    pending = models.PositiveIntegerField(default=0)
    granted = models.PositiveIntegerField(default=0)
    max_concurrent = models.PositiveIntegerField(default=0)
    fulfilled = models.PositiveBigIntegerField(default=0)
    revoked = models.PositiveBigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "request counters"
        constraints = [
            models.UniqueConstraint(fields=["session", "resource_type"], name="one_count_per_type")
        ]

    def __str__(self) -> str:
        return f"{self.resource_type} counters of session {self.session_id}"


class DriverEvent(models.Model):
    """News for a driver. Numbered under its session's lock, so a cursor never skips one."""

    class Kind(models.TextChoices):
        GRANTED = "granted"
        REVOKED = "revoked"
        FINISHED = "finished"

    session = models.ForeignKey(
        Session, models.CASCADE, related_name="driver_events", db_index=False
    )
    number = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=16, choices=Kind)
    request = models.ForeignKey(DriverRequest, models.DO_NOTHING, related_name="+", **UNCHECKED)
    at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["session", "number"], name="one_event_per_number")
        ]

    def __str__(self) -> str:
        return f"event {self.number} of session {self.session_id}"
