from functools import cached_property
from typing import Any

from django.core.paginator import Paginator
from django.shortcuts import get_object_or_404
from rest_framework.exceptions import NotFound

from farmsite.dashboard.live.pages import ANY, Interests, Page, Region
from farmsite.dashboard.views.buttons import button
from layers import actions
from layers.models import Command, Frame, FrameState, Job, Layer
from layers.why import why_job
from sessions.access.actors import Actor
from sessions.logs import log_size
from sessions.models import Grant

PAGE_SIZE = 100


class JobPage(Page):
    folder = "dashboard/job"
    regions = ("heading", "why", "layers", "frames", "attempts")
    shared_by_wranglers = True

    @cached_property
    def job(self) -> Job:
        jobs = Job.objects.select_related("session__user", "session__pool")
        return get_object_or_404(jobs, pk=self.arguments["job_id"])

    @cached_property
    def all_layers(self) -> list[Layer]:
        return list(self.job.layers.select_related("demand"))

    @cached_property
    def layer(self) -> Layer | None:
        return next((each for each in self.all_layers if each.pk == self.number("layer")), None)

    @cached_property
    def frame(self) -> Frame | None:
        frames = Frame.objects.filter(layer__job=self.job).select_related("layer")
        return frames.filter(pk=self.number("frame") or 0).first()

    @property
    def this_job(self) -> Interests:
        return {"sessions": {self.job.pk}}

    def context(self) -> dict[str, Any]:
        may_change = self.actor.may_change(self.job.session.user_id, self.job.pk)
        return {"job": self.job, "may_change": may_change}

    def heading(self) -> Region:
        return Region(self.context(), on=self.this_job)

    def why(self) -> Region:
        job = self.job
        if job.state != Job.State.ACTIVE or not (job.waiting or job.depend):
            return Region({}, on=self.this_job)
        return Region({"why": why_job(job)}, on={"sessions": ANY, "hosts": ANY})

    def layers(self) -> Region:
        return Region({"layers": self.all_layers, "chosen": self.layer}, on=self.this_job)

    def frames(self) -> Region:
        layers = [self.layer] if self.layer else self.all_layers
        counts = {name: sum(each.counts[name] for each in layers) for name in FrameState.values}
        state = self.choice("state", FrameState.values)
        frames = Frame.objects.filter(layer__in=layers)
        if state:
            frames = frames.in_states([state])

        # The layers' counters spare a count, and only the rows shown are joined to their grants.
        paginator = Paginator(frames.order_by("layer_id", "number").values("pk"), PAGE_SIZE)
        paginator.count = counts[state] if state else sum(counts.values())
        page = paginator.get_page(self.number("page"))
        rows = (
            Frame.objects.filter(pk__in=[row["pk"] for row in page])
            .select_related("grant__host")
            .order_by("layer_id", "number")
        )
        by_id = {layer.pk: layer for layer in layers}
        for frame in rows:
            frame.layer = by_id[frame.layer_id]
        context = {
            "page": page,
            "frames": rows,
            "counts": counts,
            "total": sum(counts.values()),
            "chosen": state,
            "layer": self.layer,
            "chosen_id": self.number("frame"),
        }
        return Region(context, on=self.this_job)

    def attempts(self) -> Region:
        frame = self.frame
        if frame is None:
            return Region({})
        grants = Grant.objects.filter(demand_id=frame.layer_id, unit=frame.pk)
        attempts = list(grants.select_related("host").order_by("pk"))
        context = self.context() | {"frame": frame, "attempts": attempts}
        if not attempts:
            return Region(context, on=self.this_job)
        number = self.number("attempt") or 0
        if not 1 <= number <= len(attempts):
            number = len(attempts)
        shown = attempts[number - 1]
        context |= {"number": number, "shown": shown, "log_size": log_size(shown)}
        return Region(context, on={**self.this_job, "logs": {shown.pk}})


@button
def pause(actor: Actor, reason: str, job_id: int) -> str:
    actions.pause_job(job_id, actor=actor, reason=reason)
    return "Paused. Running frames will finish; no more will start."


@button
def resume(actor: Actor, reason: str, job_id: int) -> str:
    actions.resume_job(job_id, actor=actor, reason=reason)
    return "Resumed."


@button
def kill(actor: Actor, reason: str, job_id: int) -> str:
    actions.kill_job(job_id, actor=actor, reason=reason)
    return "Killing the job."


@button
def retry_dead(actor: Actor, reason: str, job_id: int) -> str:
    actions.queue_command(Command.Verb.RETRY_FRAMES, job_id, None, {}, actor=actor, reason=reason)
    return "Retrying the dead frames."


@button
def command_frame(actor: Actor, reason: str, frame_id: int, verb: Command.Verb) -> str:
    frame = Frame.objects.select_related("layer").filter(pk=frame_id).first()
    if frame is None:
        raise NotFound("That frame no longer exists.")
    actions.queue_command(
        verb, frame.layer.job_id, frame.layer_id, {"ids": [frame.pk]}, actor=actor, reason=reason
    )
    return f"Asked to {verb.removesuffix('-frames')} {frame}."
