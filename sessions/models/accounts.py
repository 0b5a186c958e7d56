"""The accounts' tables. See `sessions/usage/counting.py` for how a grant reaches them."""

from typing import ClassVar

from django.db import models

from sessions.models.base import UNCHECKED
from sessions.models.demands import Session
from sessions.models.grants import Grant


class UncountedGrant(models.Model):
    """A grant that has ended, and is not in the totals yet."""

    grant = models.OneToOneField(
        Grant, models.DO_NOTHING, primary_key=True, related_name="+", **UNCHECKED
    )

    def __str__(self) -> str:
        return f"grant {self.grant_id}"


class Labels(models.Model):
    """What use is charged to. The ids are not foreign keys, since use outlives those rows."""

    show = models.TextField()
    shot = models.TextField()
    pool_id = models.BigIntegerField()

    class Meta:
        abstract = True


class FormerLabels(Labels):
    """The labels that some of a session's grants were booked under. Triggers keep them."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    after_grant = models.BigIntegerField(help_text="They hold for the ids above this one.")
    last_grant = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "former labels"

    def __str__(self) -> str:
        return f"labels of session {self.session_id} up to grant {self.last_grant}"


class FormerName(models.Model):
    """The last name of a user, pool or host whose row is gone. Triggers keep them."""

    kind = models.CharField(max_length=8)
    row_id = models.BigIntegerField()
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "row_id"], name="one_former_name")]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class RemovedGrant(Labels):
    """What a deleted grant was charged, for as long as a recent day can be cut at a moment."""

    id = models.BigIntegerField(primary_key=True)
    user_id = models.BigIntegerField()
    host_id = models.BigIntegerField()
    granted_at = models.DateTimeField()
    ended_at = models.DateTimeField(db_index=True)
    millicores = models.PositiveIntegerField()
    gpus = models.PositiveIntegerField()
    wasted = models.BooleanField()
    frames = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"grant {self.pk}"


class UsageDay(models.Model):
    """A day's bounds, as they were first counted. So a new time zone moves no past day."""

    day = models.DateField(unique=True)
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    last_ended_at = models.DateTimeField(null=True, help_text="Of the grants counted in it.")

    def __str__(self) -> str:
        return str(self.day)


class Total(models.Model):
    """A day's use by some of the labels. Each table holds all of it, at its own level of detail."""

    labels: ClassVar[tuple[str, ...]]

    day = models.DateField()
    core_seconds = models.FloatField()
    gpu_seconds = models.FloatField()
    wasted_core_seconds = models.FloatField()
    frames = models.BigIntegerField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"use on {self.day}"


def _one_row_each(labels: tuple[str, ...]) -> list[models.BaseConstraint]:
    return [models.UniqueConstraint(fields=["day", *labels], name="one_%(class)s_each")]


WORK = ("show", "shot", "user_id", "pool_id")


class WorkTotal(Total, Labels):
    labels = WORK
    user_id = models.BigIntegerField()

    class Meta:
        constraints = _one_row_each(WORK)


class HostTotal(Total):
    labels = ("host_id",)
    host_id = models.BigIntegerField()

    class Meta:
        constraints = _one_row_each(("host_id",))


class HostPoolTotal(Total):
    labels = ("host_id", "pool_id")
    host_id = models.BigIntegerField()
    pool_id = models.BigIntegerField()

    class Meta:
        constraints = _one_row_each(("host_id", "pool_id"))


class HostShowTotal(Total):
    labels = ("host_id", "show")
    host_id = models.BigIntegerField()
    show = models.TextField()

    class Meta:
        constraints = _one_row_each(("host_id", "show"))


class HostWorkTotal(Total, Labels):
    labels = ("host_id", *WORK)
    host_id = models.BigIntegerField(db_index=True)
    user_id = models.BigIntegerField(db_index=True)

    class Meta:
        constraints = _one_row_each(("host_id", *WORK))
        indexes = [models.Index(fields=["shot"], name="total_by_shot")]


# From the smallest to the largest. A question reads the first that has its labels.
TOTALS: list[type[Total]] = [HostTotal, WorkTotal, HostPoolTotal, HostShowTotal, HostWorkTotal]
