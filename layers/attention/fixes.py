"""What a wrangler does about a concern. Each fix is audited, and says what it did."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from django.db import transaction
from django.utils import timezone

from layers import actions
from layers.actions.rescue import retry_elsewhere
from layers.attention.concerns import RECENT, Concern
from layers.attention.ranking import find_concern
from layers.models import Acknowledgement, Command, Frame, FrameState, Job
from sessions.access.actors import Actor
from sessions.access.errors import Conflict
from sessions.actions import drain_host, quarantine_host, unlock_host
from sessions.actions.losses import give_up_host
from sessions.burst.actions import retry_shape
from sessions.bus import notify
from sessions.models import Grant
from sessions.planner.wording import count_of
from sessions.values.units import format_size

Fix = Callable[[Concern, Actor, str], str]
Verb = Command.Verb


@transaction.atomic
def apply_fix(key: str, verb: str, *, actor: Actor, reason: str = "") -> str:
    actor.require_wrangler()
    concern = find_concern(key)
    if concern is None:
        return "That has cleared already, so nothing was done."
    fix = FIXES.get((concern.kind, verb)) or FOR_ANY.get(verb)
    if fix is None:
        raise Conflict(f"That is not a fix for this: {concern.title}.")
    return fix(concern, actor, reason)


def _acknowledge(concern: Concern, actor: Actor, reason: str) -> str:
    now = timezone.now()
    Acknowledgement.objects.filter(at__lt=now - RECENT).delete()
    seen = {"title": concern.title, "level": concern.level, "user": actor.name, "at": now}
    acknowledgement, _ = Acknowledgement.objects.update_or_create(seen, key=concern.key)
    actor.record("acknowledge", acknowledgement, reason=reason)
    notify(attention=[acknowledgement.pk])
    return "Acknowledged. It comes back if it gets worse."


def _reopen(concern: Concern, actor: Actor, reason: str) -> str:
    for acknowledgement in Acknowledgement.objects.filter(key=concern.key):
        actor.record("unacknowledge", acknowledgement, reason=reason)
        notify(attention=[acknowledgement.pk])
        acknowledgement.delete()
    return "It is back on the list."


def _command(
    verb: str, frames: Iterable[tuple[int, int]], states: list[str], actor: Actor, reason: str
) -> str:
    """One command for each job. Frames, given with their jobs, that leave `states` are spared."""
    by_job = defaultdict(list)
    for job_id, frame_id in frames:
        by_job[job_id].append(frame_id)
    for job_id, ids in by_job.items():
        selection = {"ids": ids, "state": states}
        actions.queue_command(verb, job_id, None, selection, actor=actor, reason=reason)
    return f"{count_of(sum(map(len, by_job.values())), 'frame')} of {count_of(len(by_job), 'job')}"


def _command_dead(verb: str, concern: Concern, actor: Actor, reason: str) -> str:
    frames = ((failure.job_id, failure.frame_id) for failure in concern.facts["dead"])
    return _command(verb, frames, [FrameState.DEAD], actor, reason)


def _retry(concern: Concern, actor: Actor, reason: str) -> str:
    return f"Retrying {_command_dead(Verb.RETRY_FRAMES, concern, actor, reason)}."


def _eat(concern: Concern, actor: Actor, reason: str) -> str:
    return f"Eating {_command_dead(Verb.EAT_FRAMES, concern, actor, reason)}."


def _pause(concern: Concern, actor: Actor, reason: str) -> str:
    for job_id in sorted(concern.facts["pausable"]):  # The order in which sessions are locked.
        actions.pause_job(job_id, actor=actor, reason=reason)
    return f"Paused {count_of(len(concern.facts['pausable']), 'job')}."


def _raise_memory(concern: Concern, actor: Actor, reason: str) -> str:
    layer, size = concern.facts["layer"], concern.facts["size"]
    retried = actions.raise_memory(layer.pk, size, actor=actor, reason=reason)
    return f"{layer} now asks for {format_size(size)}. Retrying {count_of(retried, 'frame')}."


def _retry_elsewhere(concern: Concern, actor: Actor, reason: str) -> str:
    frame = concern.facts["frame"]
    host = retry_elsewhere(frame.pk, actor=actor, reason=reason or "It was stuck.")
    return f"Killing {frame}. Its layer now avoids {host}."


def _quarantine(concern: Concern, actor: Actor, reason: str) -> str:
    facts = concern.facts
    evidence = f"It failed {facts['failures']} attempts of {count_of(facts['jobs'], 'job')}."
    host = quarantine_host(int(concern.subject), actor=actor, reason=reason or evidence)
    return f"{host} is quarantined. The frames that it failed get their retries back."


def _release(concern: Concern, actor: Actor, reason: str) -> str:
    return f"{unlock_host(int(concern.subject), actor=actor, reason=reason)} takes work again."


def _requeue(concern: Concern, actor: Actor, reason: str) -> str:
    """A fenced frame was promised never to run twice, so its host gets its whole timeout."""
    awaited = {host.pk for host in concern.facts["awaited"]}
    live = Grant.objects.filter(ended_at=None, host__in=awaited, session__job__fence=True)
    fenced = set(live.values_list("host_id", flat=True))
    if fenced and fenced == awaited:
        raise Conflict("Fenced frames may still be running there, so they wait for the timeout.")
    for host_id in sorted(awaited - fenced):
        give_up_host(host_id, actor=actor, reason=reason)
    spared = f" Left to time out, for fenced frames: {count_of(len(fenced), 'host')}."
    return f"Gave up {count_of(len(awaited - fenced), 'host')}.{spared if fenced else ''}"


def _drain(concern: Concern, actor: Actor, reason: str) -> str:
    hosts = concern.facts["drainable"]
    for host_id in sorted(host.pk for host in hosts):
        drain_host(host_id, actor=actor, reason=reason or "It stopped answering.")
    return f"{count_of(len(hosts), 'host')} will take no new work until unlocked."


def _render_again(concern: Concern, actor: Actor, reason: str) -> str:
    if concern.subject != "overlap":
        raise Conflict(f"That is not a fix for this: {concern.title}.")
    units = [event.grant.unit for event in concern.facts["events"] if event.grant]
    frames = Frame.objects.filter(pk__in=units, overlapped=True, state=FrameState.SUCCEEDED)
    frames = frames.exclude(layer__job__state=Job.State.KILLED)
    pairs = frames.values_list("layer__job_id", "pk")
    what = _command(Verb.RETRY_FRAMES, pairs, [FrameState.SUCCEEDED], actor, reason)
    _acknowledge(concern, actor, reason)
    return f"Rendering {what} again."


def _try_bursting(concern: Concern, actor: Actor, reason: str) -> str:
    for shape in concern.facts["shapes"]:
        retry_shape(shape.pk, actor=actor, reason=reason)
    return "It is tried again within seconds."


FOR_ANY: dict[str, Fix] = {"acknowledge": _acknowledge, "reopen": _reopen}
FIXES: dict[tuple[str, str], Fix] = {
    ("failures", "retry"): _retry,
    ("failures", "eat"): _eat,
    ("failures", "pause"): _pause,
    ("memory", "raise"): _raise_memory,
    ("memory", "retry"): _retry,
    ("memory", "eat"): _eat,
    ("stuck", "elsewhere"): _retry_elsewhere,
    ("failing", "quarantine"): _quarantine,
    ("quarantined", "release"): _release,
    ("lost", "requeue"): _requeue,
    ("lost", "drain"): _drain,
    ("burst", "retry"): _try_bursting,
    ("events", "retry"): _render_again,
}
