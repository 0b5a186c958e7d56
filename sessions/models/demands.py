from typing import Final, Literal

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower, Now

from sessions.access.models import User
from sessions.models.base import text_list

ALL_CORES: Final = "all"


class Pool(models.Model):
    class Mode(models.TextChoices):
        FIFO = "fifo"
        FAIR = "fair"
        DEADLINE = "deadline"

    class Period(models.TextChoices):
        DAY = "day"
        WEEK = "week"
        MONTH = "month"

    name = models.CharField(max_length=255, unique=True)
    weight = models.FloatField(default=1)
    min_millicores = models.PositiveBigIntegerField(default=0)
    max_millicores = models.PositiveBigIntegerField(null=True, blank=True)
    priority = models.IntegerField(default=0)
    mode = models.CharField(max_length=16, choices=Mode, default=Mode.FIFO)
    preemptable = models.BooleanField(default=True)
    allows_reservations = models.BooleanField(default=True)
    # Names, not rows: one may be listed before its first sign-on, and outlasts its user.
    members = text_list(db_default=[])
    max_priority = models.PositiveSmallIntegerField(null=True, blank=True)
    budget = models.FloatField(null=True, blank=True, help_text="Core-hours in each period.")
    budget_period = models.CharField(
        max_length=8, choices=Period, default=Period.MONTH, db_default=Period.MONTH
    )
    # Each is the end of a period, so it lapses by itself when the period turns.
    budget_spent_until = models.DateTimeField(null=True, editable=False)
    budget_warned_until = models.DateTimeField(null=True, editable=False)
    budget_warned_at = models.FloatField(
        default=0, db_default=0, editable=False, help_text="The part used, at the last warning."
    )

    class Meta:
        constraints = [
            models.CheckConstraint(name="pool_weight_positive", condition=Q(weight__gt=0)),
            models.CheckConstraint(
                name="pool_minimum_within_maximum",
                condition=Q(min_millicores__lte=models.F("max_millicores")),
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Limit(models.Model):
    """A cap on live grants, or on the hosts that hold them: usually a licence."""

    class Per(models.TextChoices):
        FRAME = "frame"
        HOST = "host"

    name = models.CharField(max_length=255, unique=True)
    maximum = models.PositiveIntegerField()
    per = models.CharField(max_length=8, choices=Per, default=Per.FRAME)
    held_back = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Seats kept for use outside the farm."
    )

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="limit_names_differ")]

    def __str__(self) -> str:
        return self.name

    @property
    def bookable(self) -> int:
        return max(self.maximum - self.held_back, 0)


class Session(models.Model):
    """One owner's account with the scheduler. Its row is the lock on everything under it."""

    class Kind(models.TextChoices):
        JOB = "job"
        DRIVER = "driver"
        RESERVATION = "reservation"

    class Status(models.TextChoices):
        RUNNING = "running"
        SUCCESSFUL = "successful"
        FAILED = "failed"
        KILLED = "killed"
        KILLED_ABORTED = "killed_aborted"
        TIMED_OUT = "timed_out"

    kind = models.CharField(max_length=16, choices=Kind)
    name = models.CharField(max_length=255)
    user = models.ForeignKey(User, models.PROTECT, related_name="farm_sessions")
    pool = models.ForeignKey(Pool, models.PROTECT, related_name="sessions")
    priority = models.PositiveSmallIntegerField(default=50)
    deadline = models.DateTimeField(null=True, blank=True)
    no_preempt = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    confined = models.BooleanField(
        default=True,
        db_default=True,
        editable=False,
        help_text="False only if an admin opened it, and has been one since.",
    )
    max_millicores = models.PositiveBigIntegerField(null=True, blank=True)
    inside = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="tenants",
        help_text="The session of the reservation that holds all of this one's grants.",
    )
    status = models.CharField(max_length=16, choices=Status, default=Status.RUNNING)
    started_at = models.DateTimeField(db_default=Now())
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["id"], name="session_open", condition=Q(status="running"))]

    def __str__(self) -> str:
        return self.name


class Demand(models.Model):
    """A shape and a count. Its `kind` names the provider that owns its units."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="demands")
    kind = models.CharField(max_length=16)
    waiting = models.PositiveIntegerField(default=0, help_text="Units that could be granted now.")
    granted = models.PositiveIntegerField(default=0, help_text="Live grants.")
    used_millicores = models.PositiveBigIntegerField(default=0)
    short = models.BooleanField(db_default=False, help_text="Its last grants ran only briefly.")
    min_millicores = models.PositiveIntegerField(default=1000)
    max_millicores = models.PositiveIntegerField(null=True, blank=True)
    threadable = models.BooleanField(default=False)
    min_memory = models.PositiveBigIntegerField(default=256 * 2**20)
    min_gpus = models.PositiveIntegerField(default=0)
    max_gpus = models.PositiveIntegerField(null=True, blank=True)
    min_gpu_memory = models.PositiveBigIntegerField(default=0)
    tags = text_list()
    capabilities = text_list(db_default=[], help_text="What its host's agent must be able to do.")
    landmarks = text_list(db_default=[], help_text="It prefers hosts that have these `cached`.")
    shell = models.CharField(
        max_length=8, blank=True, db_default="", help_text="Its host's must be this, if it is set."
    )
    max_per_host = models.PositiveIntegerField(null=True, blank=True)
    preferred_hosts = text_list()
    excluded_hosts = text_list()
    shunned_hosts = text_list(help_text="Tried only when no other has room.")
    short_lived_hosts = text_list(help_text="Their time limit would cut its units short.")
    named_host = models.CharField(max_length=255, blank=True, help_text="The only host it may use.")
    whole_host = models.BooleanField(default=False)
    lent = models.BooleanField(default=False, help_text="May pass a host's lock and working hours.")
    driver = models.BooleanField(default=False, help_text="Runs in a slice kept for drivers.")
    resource_type = models.CharField(max_length=255, blank=True)
    limits = models.ManyToManyField(Limit, blank=True, related_name="demands")
    deleted_limits = text_list(
        db_default=[], help_text="Limits that it had when they were deleted."
    )
    dispatch_order = models.BigIntegerField(default=0)
    start_after = models.DateTimeField(null=True, blank=True)
    timeout = models.FloatField(default=0)
    timeout_llu = models.FloatField(default=0)

    class Meta:
        indexes = [
            models.Index(
                fields=["session"],
                name="demand_active",
                condition=Q(waiting__gt=0) | Q(granted__gt=0) | Q(used_millicores__gt=0),
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    def seat_holders(self) -> list[tuple[int, int]]:
        """The grant and the host of each seat that it needs in a limit."""
        grants = self.grants.filter(ended_at=None, slot=None).values_list("pk", "host")
        return [*grants, *self.slots.filter(ended_at=None).values_list("pk", "host")]

    @property
    def cores_asked(self) -> int | Literal["all"]:
        """In millicores. Of a whole host, `min_millicores` is only the least that it must have."""
        return ALL_CORES if self.whole_host else self.min_millicores

    @cores_asked.setter
    def cores_asked(self, asked: int | Literal["all"]) -> None:
        if asked != self.cores_asked:
            self.whole_host = asked == ALL_CORES
            self.min_millicores = 1 if asked == ALL_CORES else asked
