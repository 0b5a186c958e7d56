from collections.abc import Sequence
from typing import Any

from django.db import models
from django.db.models import Q

from layers.jobfile import DRIVER
from layers.jobfile.declaring import StoredSettings
from layers.jobfile.host_needs import capabilities_needed, shell_needed
from layers.jobfile.likeness import Likeness, likeness_of
from layers.jobfile.settings import JobSettings, LayerSettings
from layers.models.files import Manifest
from layers.models.landmarks import landmarks_of
from sessions import protocol
from sessions.models import Demand, Session


class FrameState(models.TextChoices):
    WAITING = "waiting"
    DEPEND = "depend"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    DEAD = "dead"
    EATEN = "eaten"


class FrameCounts(models.Model):
    """Frames by state. A chunk counts for as many frames as it holds."""

    waiting = models.PositiveIntegerField(default=0, editable=False)
    depend = models.PositiveIntegerField(default=0, editable=False)
    running = models.PositiveIntegerField(default=0, editable=False)
    succeeded = models.PositiveIntegerField(default=0, editable=False)
    dead = models.PositiveIntegerField(default=0, editable=False)
    eaten = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        abstract = True

    @property
    def counts(self) -> dict[str, int]:
        return {state: getattr(self, state) for state in FrameState.values}

    @property
    def total(self) -> int:
        return sum(self.counts.values())


def _held_settings() -> models.JSONField:
    """By setting, what a wrangler imposed and its owner may not undo."""
    return models.JSONField(default=dict, db_default={}, editable=False)


class Job(JobSettings, FrameCounts):
    """Shares its id with its session, which holds its name, owner, pool and priority."""

    class State(models.TextChoices):
        ACTIVE = "active"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        KILLED = "killed"

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, db_column="id")
    state = models.CharField(max_length=16, choices=State, default=State.ACTIVE)
    idempotency_key = models.CharField(  # noqa: DJ001 (unique, so absent must be NULL)
        max_length=300, null=True, unique=True, editable=False
    )
    pinned = models.BooleanField(default=False, db_default=False, help_text="It must finish.")
    boosted_until = models.DateTimeField(null=True, editable=False)
    priority_before_boost = models.PositiveSmallIntegerField(null=True, editable=False)
    inputs = models.ForeignKey(  # A job that has them travels.
        Manifest, models.PROTECT, null=True, editable=False, related_name="jobs"
    )
    held = _held_settings()
    paused_itself = models.TextField(
        default="", db_default="", editable=False, help_text="Why, if dead frames paused it."
    )
    paused_itself_at = models.DateTimeField(null=True, editable=False)
    dead_counted_from = models.DateTimeField(null=True, editable=False)  # Towards its next pause.
    # It has a layer that needs approval, or that may wait for an end or a failure.
    has_gates = models.BooleanField(default=False, db_default=False, editable=False)

    class Meta:
        indexes = [
            models.Index(
                fields=["paused_itself_at"],
                name="job_paused_itself",
                condition=Q(paused_itself_at__isnull=False),
            ),
            models.Index(
                fields=["boosted_until"],
                name="job_boosted",
                condition=Q(boosted_until__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.session.name

    @property
    def work_layers(self) -> "list[Layer]":
        return [layer for layer in self.layers.all() if layer.name != DRIVER]

    @property
    def driver(self) -> "Layer | None":
        return next((layer for layer in self.layers.all() if layer.name == DRIVER), None)


class Layer(LayerSettings, FrameCounts):
    """Shares its id with its demand, which holds its shape, tags, limits and timeouts."""

    DEMAND_KIND = "layer"

    demand = models.OneToOneField(Demand, models.CASCADE, primary_key=True, db_column="id")
    job = models.ForeignKey(Job, models.CASCADE, related_name="layers", db_index=False)
    peak_memory = models.PositiveBigIntegerField(default=0, editable=False)
    starved_memory = models.PositiveBigIntegerField(
        default=0, db_default=0, editable=False, help_text="The most that proved too little."
    )
    learns_memory = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="Nobody set its memory."
    )
    learnt_memory = models.JSONField(null=True, editable=False)  # Of `history.values.LearntMemory`.
    held = _held_settings()
    # A chunk is one row and one process, so booking and estimates count chunks and not frames.
    chunk_count = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    waiting_chunks = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    depend_chunks = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    # Sums over its successful attempts, from grant to end, for estimates.
    timed = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    run_seconds = models.FloatField(default=0, db_default=0, editable=False)
    run_seconds_squared = models.FloatField(default=0, db_default=0, editable=False)
    millicore_seconds = models.FloatField(default=0, db_default=0, editable=False)
    # The indexes below ask this and not `timed`, or each finished frame would write to them.
    measured = models.GeneratedField(
        expression=Q(timed__gt=0) | Q(starved_memory__gt=0),  # type: ignore[arg-type]
        output_field=models.BooleanField(),
        db_persist=True,
    )
    like_command = models.BigIntegerField(null=True, editable=False)
    like_shot = models.BigIntegerField(null=True, editable=False)
    like_similar = models.BigIntegerField(null=True, editable=False)
    gated = models.BooleanField(
        default=False, editable=False, help_text="A dependency holds back the whole layer."
    )
    asked_at = models.DateTimeField(
        null=True, editable=False, help_text="Since when only its approval holds it back."
    )
    approved_at = models.DateTimeField(null=True, editable=False)
    approved_by = models.TextField(default="", db_default="", editable=False)
    standby = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="It runs only after a failure."
    )
    skipped = models.BooleanField(
        default=False,
        db_default=False,
        editable=False,
        help_text="There was no such failure, so its job does not count its unstarted frames.",
    )
    recut_at = models.DateTimeField(null=True, editable=False)  # Its last new range or chunk.
    # In a travelling job: the dependencies that unblocking removed, which still supply files.
    waived_depends = models.JSONField(default=list, db_default=[], editable=False)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="layer_names_differ")]
        indexes = [
            models.Index(
                fields=["asked_at"], name="layer_asking", condition=Q(asked_at__isnull=False)
            ),
            *(
                models.Index(
                    fields=[key, "demand"], name=f"layer_{key}", condition=Q(measured=True)
                )
                for key in Likeness._fields
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def counts(self) -> dict[str, int]:
        """As users see them: behind a gate, the frames stored as waiting are in `depend`."""
        counts = super().counts
        if self.gated:
            counts.update(waiting=0, depend=self.waiting + self.depend)
        return counts

    @property
    def has_chunks(self) -> bool:
        """Whether any row holds several frames. Finished ones keep an earlier `chunk`."""
        return self.chunk_count != self.total

    def job_file_settings(self) -> dict[str, Any]:
        """Memory that nobody set is left to be learnt again. Even the default stays if it was."""
        written, memory = super().job_file_settings(), self.SETTINGS["min_memory"]
        if self.learns_memory:
            return {key: value for key, value in written.items() if key != memory.key}
        return written | {memory.key: memory.notation.in_job_file(memory.value(self))}

    def note_host_needs(self) -> bool:
        """Put on its demand what its settings ask of a host's agent. True if that is a change."""
        demand, own = self.demand, StoredSettings(self)
        before = demand.shell, demand.capabilities
        demand.shell = shell_needed(own)
        demand.capabilities = capabilities_needed(StoredSettings(self.job), own)
        if manifest_id := self.job.inputs_id:
            demand.capabilities.append(protocol.FILES)
            if demand._state.adding:  # A job's inputs never change.
                demand.landmarks = list(landmarks_of(manifest_id))
        return (demand.shell, demand.capabilities) != before

    def note_likeness(self) -> bool:
        """Set the keys by which like layers find it. True if that is a change."""
        keys = likeness_of(self)._asdict()
        is_change = any(getattr(self, name) != key for name, key in keys.items())
        vars(self).update(keys)
        return is_change

    def count_new(self, chunks: Sequence[Sequence[int]], *, blocked: bool) -> None:
        """Set the counts of a new layer, whose chunks all start as `depend` or all as `waiting`."""
        self.chunk_count, frames = len(chunks), sum(map(len, chunks))
        if blocked:
            self.depend, self.depend_chunks = frames, len(chunks)
        else:
            self.waiting, self.waiting_chunks = frames, len(chunks)
