"""Why an attempt ended, and what each cause means to the farm."""

from typing import NamedTuple

from django.db import models


class Cause(models.TextChoices):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    LAUNCH_FAILED = "launch_failed"
    MISSING_OUTPUT = "missing_output"
    NO_SPACE = "no_space"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out_of_memory"
    KILLED = "killed"
    PREEMPTED = "preempted"
    OWNER_RETURNED = "owner_returned"
    HOST_LOST = "host_lost"
    VANISHED = "vanished"
    RECALLED = "recalled"


class Meaning(NamedTuple):
    label: str  # Completes "3 frames ...".
    uses_retry: bool = False  # Unless a back_off log rule or a raise of memory excuses it.
    blames_host: bool = False  # It counts towards avoiding and quarantining the host.
    interrupted: bool = False  # Ended from outside, so it says nothing about the command.
    unwanted: bool = False  # Nobody wants its result any more, so losing that is no waste.


CAUSES: dict[str, Meaning] = {
    Cause.SUCCEEDED: Meaning("succeeded"),
    Cause.FAILED: Meaning("failed", uses_retry=True, blames_host=True),
    Cause.LAUNCH_FAILED: Meaning("could not start", uses_retry=True, blames_host=True),
    Cause.MISSING_OUTPUT: Meaning("wrote no output", uses_retry=True, blames_host=True),
    Cause.NO_SPACE: Meaning("found no room for files", uses_retry=True, blames_host=True),
    Cause.TIMEOUT: Meaning("timed out", uses_retry=True, blames_host=True),
    Cause.OUT_OF_MEMORY: Meaning("ran out of memory", uses_retry=True),
    Cause.KILLED: Meaning("got killed", interrupted=True, unwanted=True),
    Cause.PREEMPTED: Meaning("got preempted", interrupted=True),
    Cause.OWNER_RETURNED: Meaning("made way for a workstation's owner", interrupted=True),
    Cause.HOST_LOST: Meaning("ran on a lost host", interrupted=True),
    Cause.VANISHED: Meaning("vanished", uses_retry=True, blames_host=True, interrupted=True),
    Cause.RECALLED: Meaning("left a queue unstarted", interrupted=True, unwanted=True),
}

# The table's columns as plain text, for queries: `cause = ANY(%(causes)s)`.
FAILURES = [str(cause) for cause, meaning in CAUSES.items() if meaning.uses_retry]
HOST_FAULTS = [str(cause) for cause, meaning in CAUSES.items() if meaning.blames_host]
INTERRUPTIONS = [str(cause) for cause, meaning in CAUSES.items() if meaning.interrupted]
WASTEFUL = [
    str(cause)
    for cause, meaning in CAUSES.items()
    if meaning.uses_retry or (meaning.interrupted and not meaning.unwanted)
]
