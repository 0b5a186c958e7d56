"""Every setting of a job and of a layer, declared once: its column, its parser and its meaning.

The job file, REST, the admin, the job's page, the audit trail and the manual's tables follow from
these. `declaring.Setting` explains the rules that a declaration may add.
"""

from django.db import models
from rest_framework.fields import BooleanField

from layers.jobfile.declaring import (
    Column,
    HasSettings,
    different,
    higher,
    lacking,
    setting,
    sooner,
    wider,
)
from layers.jobfile.fields import (
    ChoiceField,
    CoresOrAllField,
    CountField,
    ListField,
    LogRuleSerializer,
    MetadataField,
    ProgressPatternField,
    RangeField,
)
from layers.jobfile.openjd.jobs import StepField
from sessions.common.values.fields import (
    CommandField,
    CoresField,
    DurationField,
    EnvField,
    MomentField,
    NameField,
    PathField,
    SizeField,
    TagsField,
)
from sessions.common.values.units import MEBIBYTE
from sessions.models.base import text_list
from sessions.protocol import SHELLS

MAX_LIST_LENGTH = 100
MAX_GPUS = 1024
MAX_RETRIES = 1000

SESSION, DEMAND = Column("session"), Column("demand")


class JobSettings(HasSettings):
    name = setting(SESSION, NameField(), "Printable text; need not be unique", reaches_process=True)
    pool = setting(
        SESSION,
        NameField(default="default"),
        "The [pool](../wranglers/scheduling.md#pools) to book in",
        headline=True,
        held_against=different,
    )
    priority = setting(
        SESSION,
        CountField(default=50, min_value=0, max_value=100),
        "0-100, higher first. A pool may have a [ceiling](../admins/policy.md#priority-ceilings)",
        headline=True,
        held_against=higher,
    )
    deadline = setting(
        SESSION,
        MomentField(default=None, allow_null=True),
        "When it is due. The farm [warns if it will be late]"
        "(../wranglers/forecast.md#when-a-job-will-be-late), and pools in `deadline` mode "
        "book by it",
        label="Due",
        headline=True,
    )
    max_retries = setting(
        models.PositiveIntegerField(default=2),
        CountField(default=2, min_value=0, max_value=MAX_RETRIES),
        f"Up to {MAX_RETRIES:,} retries after a frame's first attempt",
        label="Retries",
        headline=True,
        held_against=higher,
    )
    max_cores = setting(
        Column("session", "max_millicores"),
        CoresField(default=None, allow_null=True),
        "The most cores the job holds at once",
        headline=True,
        held_against=higher,
    )
    workdir = setting(
        models.TextField(blank=True),
        PathField(default="", allow_blank=True),
        "Where frames start. It may be written for [another platform](#path-mapping)",
        headline=True,
        reaches_process=True,
    )
    env = setting(
        models.JSONField(default=dict, blank=True),
        EnvField(default=dict),
        "Variables for every layer. `$NAME` is "
        "[expanded on the host](../admins/agent.md#variables), as in `/opt/tool/bin:$PATH`",
        headline=True,
        reaches_process=True,
        secret=True,
    )
    show = setting(
        models.CharField(max_length=255, blank=True),
        NameField(default="", allow_blank=True),
        "A label to filter by",
        reaches_process=True,
    )
    shot = setting(
        models.CharField(max_length=255, blank=True),
        NameField(default="", allow_blank=True),
        "A label to filter by",
        reaches_process=True,
    )
    batch = setting(
        models.CharField(max_length=255, blank=True, db_default="", db_index=True),
        NameField(default="", allow_blank=True),
        "A label for jobs that are filtered and [compared](templates.md#batches) as one",
    )
    metadata = setting(
        models.JSONField(default=dict, blank=True),
        MetadataField(default=dict),
        "Any small mapping, whose entries jobs can be filtered by",
    )
    paused = setting(
        SESSION,
        BooleanField(default=False),
        "Start no frames until resumed",
        held_against=different,
    )
    max_dead_frames = setting(
        models.PositiveIntegerField(null=True, blank=True),
        CountField(default=None, allow_null=True, min_value=0, max_value=2**31 - 1),
        "The job [pauses itself](../wranglers/changing-jobs.md#too-many-dead-frames) at that many; "
        "0 for never. Unset, it does so when nearly all of a layer's frames die the same way",
        held_against=different,
    )
    auto_eat = setting(
        models.BooleanField(default=False),
        BooleanField(default=False),
        "Eat a frame that would be dead",
    )
    fence = setting(
        models.BooleanField(null=True, help_text="When cut off: unset pauses, yes kills."),
        BooleanField(default=None, allow_null=True),
        "What a host that is [cut off](../contributors/reliability.md#lost-hosts) does with these "
        "frames: unset pauses them, `true` kills them, `false` lets them run on",
    )
    no_preempt = setting(
        SESSION, BooleanField(default=False), "Its frames are never preempted", wranglers_only=True
    )
    reservation = setting(
        Column("session", "inside_id"),
        CountField(default=None, allow_null=True, min_value=1, max_value=2**63 - 1),
        "The id of one of your [reservations](reservations.md), which then holds all its frames",
    )

    class Meta:
        abstract = True


class OutputCheck(models.TextChoices):
    FRESH = "fresh"
    EXISTS = "exists"
    OFF = "off"


class LayerSettings(HasSettings):
    name = setting(
        models.CharField(max_length=255),
        NameField(),
        "Unique in the job",
        fixed=True,
        in_presets=False,
    )
    preset = setting(
        models.CharField(max_length=255, blank=True, default="", db_default=""),
        NameField(default="", allow_blank=True),
        "The [preset](presets.md) that gives it the keys that it leaves out",
        fixed=True,
        in_presets=False,
    )
    command = setting(
        models.JSONField(),
        CommandField(),
        "A list runs with no shell; text runs in its `shell`",
        reaches_process=True,
    )
    shell = setting(
        models.CharField(max_length=8, null=True, blank=True),
        ChoiceField(SHELLS, default=None, allow_null=True),
        "`sh` or `cmd`: a text command runs only on [hosts with that shell](#platforms). "
        "By default, that of the machine that submits it",
        reaches_process=True,
    )
    range = setting(
        models.TextField(),
        RangeField(default=[1]),
        "A [range](#ranges). It can [change](../wranglers/changing-jobs.md) later",
        key="frames",
        recuts=True,
        reaches_process=True,
        in_presets=False,
        held_against=wider,
    )
    chunk = setting(
        models.PositiveIntegerField(default=1),
        CountField(default=1, min_value=1, max_value=2**31 - 1),
        "Frames for each run of the command",
        recuts=True,
    )
    paused = setting(
        models.BooleanField(default=False, db_default=False),
        BooleanField(default=False),
        "Start no frames of this layer",
        held_against=different,
    )
    approval = setting(
        models.BooleanField(default=False, db_default=False),
        BooleanField(default=False),
        "It starts only once someone [approves](gates.md#approval) it",
        fixed=True,
    )
    worker = setting(
        models.BooleanField(default=False, db_default=False),
        BooleanField(default=False),
        "The command starts once in each [slot](slots.md), and is given chunk after chunk",
        fixed=True,
        reaches_process=True,
    )
    restart_after = setting(
        models.PositiveIntegerField(null=True, blank=True),
        CountField(default=None, allow_null=True, min_value=1, max_value=2**31 - 1),
        "A fresh slot after that many chunks",
    )
    setup = setting(
        models.JSONField(null=True, blank=True),
        CommandField(default=None, allow_null=True),
        "A command that runs once in each slot, before its first frame",
        reaches_process=True,
    )
    teardown = setting(
        models.JSONField(null=True, blank=True),
        CommandField(default=None, allow_null=True),
        "A command that runs once in each slot, after its last frame",
        reaches_process=True,
    )
    env = setting(
        models.JSONField(default=dict, blank=True),
        EnvField(default=dict),
        "Overrides the job's variables",
        reaches_process=True,
        secret=True,
    )
    min_cores = setting(
        Column("demand", "cores_asked", writes=("min_millicores", "whole_host")),
        CoresOrAllField(default=1000),
        "For each frame. Fractions are allowed, and `all` books a [whole host](#placement)",
        label="Cores",
        headline=True,
    )
    threadable = setting(DEMAND, BooleanField(default=False), "A frame may get more cores")
    max_cores = setting(
        Column("demand", "max_millicores"),
        CoresField(default=None, allow_null=True),
        "The most that a threadable frame gets",
        held_against=higher,
    )
    min_memory = setting(
        DEMAND,
        SizeField(default=256 * MEBIBYTE),
        "Booked for each frame; not a cap. Unset, it may be [more](like-layers.md#memory)",
        label="Memory",
        headline=True,
    )
    memory_optimizer = setting(
        models.BooleanField(default=False),
        BooleanField(default=False),
        "Let measured use lower `min_memory`",
    )
    min_memory_increase = setting(
        models.PositiveBigIntegerField(default=0, db_default=0),
        SizeField(default=0),
        "The least that `min_memory` grows by when a frame is killed for lack of memory",
        label="Memory step",
    )
    min_gpus = setting(
        DEMAND,
        CountField(default=0, min_value=0, max_value=MAX_GPUS),
        "For each frame",
        label="GPUs",
    )
    max_gpus = setting(
        DEMAND,
        CountField(default=None, allow_null=True, min_value=0, max_value=MAX_GPUS),
        "With it, a frame takes the free GPUs up to that many",
        label="Max GPUs",
        held_against=higher,
    )
    min_gpu_memory = setting(DEMAND, SizeField(default=0), "For each frame", label="GPU memory")
    tags = setting(
        DEMAND,
        TagsField(default=list),
        "A host must match every entry; `a|b` means either, and `!a` excludes. "
        "A host's name is a tag",
        headline=True,
        held_against=lacking,
    )
    max_per_host = setting(
        DEMAND,
        CountField(default=None, allow_null=True, min_value=1, max_value=2**31 - 1),
        "The most of its frames that one host runs at once",
        held_against=higher,
    )
    limits = setting(
        DEMAND,
        ListField(child=NameField(), default=list, max_length=MAX_LIST_LENGTH),
        "Named [limits](../wranglers/layer-operations.md#limits), such as licences, that must all "
        "have room. Case is ignored",
        held_against=lacking,
    )
    timeout = setting(
        DEMAND, DurationField(default=0), "The longest an attempt may run; 0 for no limit"
    )
    timeout_llu = setting(
        DEMAND,
        DurationField(default=0),
        "The longest an attempt's log may stay unchanged; 0 for no limit",
        label="Silence timeout",
    )
    dispatch_order = setting(
        DEMAND,
        CountField(default=0, min_value=-(2**31), max_value=2**31 - 1),
        "Within the job, the lowest books first",
        label="Order",
    )
    start_after = setting(
        DEMAND,
        MomentField(default=None, allow_null=True),
        "A time before which no frame starts",
        in_presets=False,
        held_against=sooner,
    )
    outputs = setting(
        text_list(),
        ListField(child=PathField(), default=list, max_length=MAX_LIST_LENGTH),
        "Files that each frame must leave, not empty. Pictures get "
        "[thumbnails](../admins/agent.md#thumbnails)",
        reaches_process=True,
    )
    output_check = setting(
        models.CharField(max_length=8, choices=OutputCheck, default=OutputCheck.FRESH),
        ChoiceField(OutputCheck.values, default="fresh"),
        "`fresh` also fails a file left from before; `exists`; `off`",
    )
    log_rules = setting(
        models.JSONField(default=list, blank=True),
        ListField(child=LogRuleSerializer(), default=list, max_length=MAX_LIST_LENGTH),
        "Each has a `pattern` (a regular expression), an `action` and a `reason`. `fail`, the "
        "default, fails the attempt; `back_off` holds the layer for `delay` (60 s)",
    )
    progress_pattern = setting(
        models.TextField(blank=True, default="", db_default=""),
        ProgressPatternField(default=""),
        "A regular expression that reads a frame's [progress](#progress) from its log. Blender "
        "needs none",
    )
    openjd = setting(
        models.TextField(blank=True, default="", db_default=""),
        StepField(default="", allow_blank=True),
        "The step of an [Open Job Description](../pipeline/openjd.md) template that it runs. The "
        "farm writes this",
        fixed=True,
        in_presets=False,
        reaches_process=True,
        secret=True,
    )

    class Meta:
        abstract = True
