"""Pauses a job that has too many dead frames, before it burns through the farm."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models.functions import Now

from layers.lifecycle.host_options import could_run_elsewhere
from layers.models import Job
from layers.queries import frames_sql
from sessions.common.queries import int_array
from sessions.common.wording import count_of
from sessions.events import record_event
from sessions.models import Session

# With no `max_dead_frames`, a layer pauses its job once this many chunks have died alike, and
# this many times as many as have succeeded or outlived them.
LEAST_DEAD, DEAD_FOR_EACH_HEALTHY = 20, 10


class _Dying(NamedTuple):
    layer_id: int
    job_id: int
    layer_name: str
    frames: int
    hosts: list[int]


def pause_dying_jobs(layer_ids: Collection[int]) -> None:
    """Call when frames of these layers have died, with their jobs locked and counts settled."""
    layers = int_array(layer_ids)
    past_maximum = frames_sql.past_max_dead.mapping(int, int, layers=layers)
    stories = {pk: f"{count_of(dead, 'frame')} died" for pk, dead in past_maximum.items()}
    for dying in frames_sql.dying_layers.rows(
        _Dying, layers=layers, least=LEAST_DEAD, times=DEAD_FOR_EACH_HEALTHY
    ):
        # One host that fails everything is the host's fault, until another has tried.
        if dying.hosts[1:] or not could_run_elsewhere(dying.layer_id, dying.job_id, dying.hosts[0]):
            frames = count_of(dying.frames, "frame")
            stories[dying.job_id] = f"{frames} of layer {dying.layer_name} died the same way"
    for job_id, story in stories.items():
        Session.objects.filter(pk=job_id).update(paused=True)
        Job.objects.filter(pk=job_id).update(paused_itself=story, paused_itself_at=Now())
        name = Session.objects.get(pk=job_id).name
        record_event("job_paused_itself", f"Job {name} paused itself: {story}.", session_id=job_id)


def forgive_dead_frames(job: Job) -> None:
    """A job that paused itself is being resumed: only frames that die from now on count."""
    if job.paused_itself:
        Job.objects.filter(pk=job.pk).update(
            paused_itself="", paused_itself_at=None, dead_counted_from=Now()
        )
        job.paused_itself = ""
