"""Acting on many jobs. A GET states which they are; the POST acts on exactly those."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from rest_framework.exceptions import APIException, PermissionDenied, ValidationError

from farmsite.dashboard.buttons import button, read_ids
from farmsite.dashboard.views.jobs.listing import ACTIVE, JobsPage
from layers.actions.commands import kill_job, queue_command, retry_warnings
from layers.actions.settings import pause_job, resume_job, update_job
from layers.commands.confirmations import confirm_frames
from layers.jobfile.serializers import JobSettingsSerializer
from layers.models import Command, Frame, FrameState, Job
from layers.models.selection import count_frames
from sessions.access.actors import Actor
from sessions.access.admin_tools import MOST_ROWS
from sessions.access.requests import actor_for
from sessions.actions.pool_policy import pools_open_to
from sessions.common.errors import Conflict, refusal_text
from sessions.common.values.fields import validated
from sessions.common.wording import count_of, first_few

MOST_NAMED = 8


class JobVerb(NamedTuple):
    asked: str
    done: str
    applies_to: Q
    otherwise: str  # What is true of the jobs that it leaves out.
    act: Callable[..., object]
    setting: str = ""
    frames: str = ""  # The state of the frames that it touches.


def _on_dead(verb: str) -> Callable[..., object]:
    dead = {"state": [FrameState.DEAD]}
    return lambda job_id, **how: queue_command(verb, job_id, None, dead, **how)


RUNNING, PAUSED = ACTIVE & Q(session__paused=False), ACTIVE & Q(session__paused=True)
OPEN = Q(state__in=[Job.State.ACTIVE, Job.State.FAILED])
HAS_DEAD, NO_DEAD = OPEN & Q(dead__gt=0), "killed, or with no dead frames"
RETRY, EAT = _on_dead(Command.Verb.RETRY_FRAMES), _on_dead(Command.Verb.EAT_FRAMES)
VERBS = {
    "pause": JobVerb("Pause", "Paused", RUNNING, "paused or finished", pause_job),
    "resume": JobVerb("Resume", "Resumed", PAUSED, "not paused", resume_job),
    "kill": JobVerb("Kill", "Killing", ACTIVE, "finished", kill_job, frames="running"),
    "retry": JobVerb("Retry dead in", "Retrying dead in", HAS_DEAD, NO_DEAD, RETRY, frames="dead"),
    "eat": JobVerb("Eat dead in", "Eating dead in", HAS_DEAD, NO_DEAD, EAT, frames="dead"),
    "priority": JobVerb(
        "Set the priority of",
        "Set the priority of",
        OPEN,
        "finished",
        update_job,
        "priority",
    ),
    "pool": JobVerb("Move", "Moved", OPEN, "finished", update_job, "pool"),
}


def ask_or_apply(request: HttpRequest, verb: str) -> HttpResponse:
    if verb not in VERBS:
        raise Http404
    if request.method == "GET":
        return _ask(request, VERBS[verb])
    return button(lambda actor, reason: _apply(VERBS[verb], request.POST, actor, reason))(request)


@never_cache
@login_required
def _ask(request: HttpRequest, verb: JobVerb) -> HttpResponse:
    """The question about the jobs that the page's filter matches, or its ticked `ids`."""
    actor = actor_for(request, "dashboard")
    chosen = JobsPage(actor, request.GET).matching
    ticked = []
    if "ids" in request.GET:
        try:
            ticked = read_ids(request.GET["ids"])
        except ValidationError:
            raise Http404 from None
        chosen = chosen.filter(pk__in=ticked)
    applicable = chosen.filter(verb.applies_to)
    allowed = applicable if actor.is_wrangler else applicable.filter(session__user=actor.user)
    columns = "pk", "session__name", verb.frames or "pk"
    jobs = list(allowed.order_by("-pk").values_list(*columns)[: MOST_ROWS + 1])
    chosen_count, applicable_count = chosen.count(), applicable.count()
    context = {
        "verb": verb,
        "count": len(jobs),
        "most": MOST_ROWS,
        "ids": ",".join(str(job[0]) for job in jobs),
        "named": jobs[:MOST_NAMED],
        "unnamed": max(len(jobs) - MOST_NAMED, 0),
        "frames": sum(job[2] for job in jobs) if verb.frames else 0,
        "skipped": chosen_count - applicable_count,
        "unlisted": max(len(ticked) - chosen_count, 0),
        "foreign": applicable_count - len(jobs),
        "pools": pools_open_to(actor),
    }
    if verb.frames == FrameState.DEAD and len(jobs) <= MOST_ROWS:
        dead = Frame.objects.filter(layer__job__in=[job[0] for job in jobs], state=FrameState.DEAD)
        context |= {"confirmation": confirm_frames(dead), "frames": count_frames(dead)}
        if verb.act is RETRY:
            context["warnings"] = retry_warnings(dead)
    return render(request, "dashboard/jobs/bulk.html", context)


def _apply(verb: JobVerb, form: QueryDict, actor: Actor, reason: str) -> str:
    """A transaction for each job, so that one refusal stops no other and no lock is held long."""
    ids = read_ids(form.get("ids", ""))
    if not ids:
        raise ValidationError("No job was chosen.")
    changes: list[Any] = []
    if verb.setting:
        setting = {verb.setting: form.get(verb.setting)}
        changes.append(validated(JobSettingsSerializer, setting, partial=True))
    counted = {}
    if verb.frames == FrameState.DEAD:
        counted["confirmation"] = form.get("confirmation", "")
    still = set(Job.objects.filter(verb.applies_to, pk__in=ids).values_list("pk", flat=True))
    refusals, statuses = defaultdict(list), set()
    for job_id in ids:
        try:
            if job_id not in still:
                raise Conflict(f"Now {verb.otherwise}, or gone.", "changed")
            verb.act(job_id, *changes, actor=actor, reason=reason, **counted)
        except APIException as refusal:
            refusals[refusal_text(refusal)].append(job_id)
            statuses.add(refusal.status_code)
    refused = sum(map(len, refusals.values()))
    done = f"{verb.done} {count_of(len(ids) - refused, 'job')}."
    if refused:
        whys = [f"{_name(jobs)}: {why}" for why, jobs in list(refusals.items())[:MOST_NAMED]]
        kind = PermissionDenied if statuses == {PermissionDenied.status_code} else Conflict
        raise kind(f"{refused:,} of {len(ids):,}. {' '.join(whys)} {done}", "partly_refused")
    return done


def _name(ids: list[int]) -> str:
    return f"{'Jobs' if ids[1:] else 'Job'} {first_few(ids, MOST_NAMED)}"
