"""What a retry would redo and what it would leave stale, in its own job and in others."""

from functools import cache, cached_property

from django.db.models import QuerySet
from rest_framework.exceptions import PermissionDenied

from layers.commands.downstream import all_downstream_of, downstream_of
from layers.commands.targets import DONE, changeable_frames, selected_frames, would_change
from layers.lifecycle.admission import admit_retry
from layers.lifecycle.holds import refuse_held_retry
from layers.lifecycle.locks import changeable_job
from layers.models import Command, Frame, Job
from layers.models.selection import among
from sessions.common.errors import Conflict


class RetryPlan:
    """The frames that a retry affects. It only reads, so the preview and the retry share it."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self._may_pass_on = cache(self._is_open_to_user)

    @cached_property
    def redone(self) -> QuerySet[Frame]:
        """The frames to run again, in this job and in others."""
        if not self.command.arguments.get("dependants"):
            return changeable_frames(self.command)
        reached = all_downstream_of(self.command.job_id, self._selected, self._may_pass_on)
        ids = set().union(*reached.values())
        return would_change(self.command, Frame.objects.filter(among("pk", ids)))

    @property
    def own(self) -> QuerySet[Frame]:
        return self.redone.filter(layer__job=self.command.job_id)

    def passed_on(self) -> dict[int, set[int]]:
        """By job, the first frames in the other jobs that this one's dependants are in.

        Each passes the retry on in its turn, so no job starts before those upstream are reset.
        """
        if not self.redone.exclude(layer__job=self.command.job_id).exists():
            return {}
        first = downstream_of(self.command.job_id, self._selected)
        first.pop(self.command.job_id, None)
        return {job_id: ids for job_id, ids in first.items() if self._may_pass_on(job_id)}

    def left_behind(self) -> dict[int, set[int]]:
        """By job, what waits on a finished frame that is redone, and is not redone itself."""
        finished = _ids(self.own.filter(DONE))
        if not finished:
            return {}
        redone = _ids(self.redone)
        reached = all_downstream_of(self.command.job_id, finished)
        return {job_id: rest for job_id, ids in reached.items() if (rest := ids - redone)}

    @cached_property
    def _selected(self) -> set[int]:
        return _ids(selected_frames(self.command))

    def _is_open_to_user(self, job_id: int) -> bool:
        try:
            job = changeable_job(job_id, self.command.actor)
            refuse_held_retry(job, self.command.actor)
            admit_retry(job, self.command.actor)
        except (Conflict, PermissionDenied):
            return False
        return job.state != Job.State.KILLED


def _ids(frames: QuerySet[Frame]) -> set[int]:
    return set(frames.values_list("pk", flat=True))
