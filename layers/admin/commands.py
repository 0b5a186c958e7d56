"""Commands: their table, and the bulk actions that queue them on jobs, layers or frames."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import admin

from layers import actions
from layers.models import Command
from sessions.access.admin_tools import ReadOnlyAdmin, bulk_action

Scope = tuple[int, int | None, dict[str, Any]]  # A job, perhaps a layer, and a selection.

# Each verb's name on chosen frames, and on whole jobs or layers.
_NAMES = {
    Command.Verb.RETRY_FRAMES: ("Retry frames", "Retry dead frames"),
    Command.Verb.EAT_FRAMES: ("Eat frames", "Eat dead frames"),
    Command.Verb.KILL_FRAMES: ("Kill frames", "Kill running frames"),
    Command.Verb.MARK_DONE_FRAMES: ("Mark frames done", "Mark all frames done"),
}


def frame_commands(scopes: Callable[[list[int]], list[Scope]], *, whole: bool) -> list[Any]:
    return [
        bulk_action(verb.value, names[whole], partial(_queue, verb), targets=scopes)
        for verb, names in _NAMES.items()
    ]


def _queue(verb: Command.Verb, scope: Scope, **who_and_why: Any) -> None:
    actions.queue_command(verb, *scope, **who_and_why)


@admin.register(Command)
class CommandAdmin(ReadOnlyAdmin):
    list_display = ["id", "verb", "job", "layer", "user", "state", "changed", "created_at"]
    list_filter = ["state", "verb"]
    list_select_related = ["job__session", "layer", "user"]
    search_fields = ["job__session__name", "reason", "error"]
