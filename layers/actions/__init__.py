"""Every change to a job. Each action checks its actor and writes the audit trail."""

from layers.actions.commands import count_selection, kill_job, queue_command
from layers.actions.dependencies import add_dependency, drop_dependency
from layers.actions.notes import add_note
from layers.actions.settings import (
    add_limit,
    add_output,
    drop_limit,
    drop_output,
    pause_job,
    resume_job,
    update_job,
    update_layer,
)
from layers.actions.submission import append_layer, submit_job

__all__ = [
    "add_dependency",
    "add_limit",
    "add_note",
    "add_output",
    "append_layer",
    "count_selection",
    "drop_dependency",
    "drop_limit",
    "drop_output",
    "kill_job",
    "pause_job",
    "queue_command",
    "resume_job",
    "submit_job",
    "update_job",
    "update_layer",
]
