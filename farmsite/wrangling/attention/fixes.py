"""What a wrangler can do about each kind of concern. The page and REST both offer these."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone
from rest_framework.exceptions import NotFound

from farmsite.wrangling.attention.concerns import RECENT, Concern
from farmsite.wrangling.attention.ranking import find_concern
from farmsite.wrangling.deadlines.remedies import Remedy
from farmsite.wrangling.forecast.applying import apply_changes
from farmsite.wrangling.forecast.changes import parse_changes
from layers.actions.approval import approve_layer
from layers.actions.commands import queue_command
from layers.actions.rescue import retry_elsewhere
from layers.actions.settings import pause_job, resume_job, update_layer
from layers.actions.urgency import pin_job
from layers.models import Acknowledgement, Command, FrameState
from sessions.access.actors import Actor
from sessions.burst.actions import retry_shape
from sessions.common.bus import notify
from sessions.common.errors import Conflict
from sessions.common.values.units import format_duration, format_size
from sessions.common.wording import count_of
from sessions.hosts.actions import describe_release, drain_host, quarantine_host, release_host
from sessions.hosts.losses import give_up_host
from sessions.models import Host

Verb = Command.Verb


class FixScope(NamedTuple):
    """What a fix counted when it was offered. Sent back with it, the fix goes no further."""

    targets: Collection[int] | None = None  # From `Concern.targets`.
    amount: float | None = None  # A memory, a level to acknowledge, or a remedy's checksum.

    def among(self, ids: Iterable[int]) -> set[int]:
        return set(ids) if self.targets is None else set(ids).intersection(self.targets)


AS_IT_STANDS = FixScope()


class Fix(NamedTuple):
    name: str
    act: Callable[[Concern, FixScope, Actor, str], str]  # Returns a sentence on what it did.
    label: str
    question: str = ""  # For a person to confirm first.
    counted: FixScope = AS_IT_STANDS
    offered: bool = True  # False while it has nothing to do.


def offered_fixes(concern: Concern) -> list[Fix]:
    return [fix for fix in _fixes_of(concern) if fix.offered]


@transaction.atomic
def apply_fix(
    key: str, name: str, seen: FixScope = AS_IT_STANDS, *, actor: Actor, reason: str = ""
) -> str:
    """`name` is one of the entry's fixes, `acknowledge` or `reopen`."""
    actor.require_wrangler()
    concern = find_concern(key)
    if concern is None:
        raise NotFound("That has cleared already, so nothing was done.", "cleared")
    acts = {fix.name: fix.act for fix in _fixes_of(concern)}
    acts |= {"acknowledge": _acknowledge, "reopen": _reopen}
    if name not in acts:
        raise Conflict(f"That is not a fix for this: {concern.title}.", "not_a_fix")
    return acts[name](concern, seen, actor, reason)


def _fixes_of(concern: Concern) -> Iterable[Fix]:
    return FIXES[concern.kind](concern) if concern.kind in FIXES else ()


def _failure_fixes(concern: Concern) -> Iterator[Fix]:
    yield _retry_dead(concern)
    yield _eat_dead(concern)
    jobs = concern.targets["pausable"]
    yield Fix(
        "pause", _pause, f"Pause {count_of(len(jobs), 'job')}", "", FixScope(jobs), bool(jobs)
    )


def _dying_job_fixes(concern: Concern) -> Iterator[Fix]:
    yield Fix("resume", _resume, "Resume")


def _approval_fixes(concern: Concern) -> Iterator[Fix]:
    layer = concern.facts["layer"]
    question = f"Start {count_of(layer.counts['depend'], 'frame')} of {layer}?"
    yield Fix("approve", _approve, "Approve", question)


def _memory_fixes(concern: Concern) -> Iterator[Fix]:
    size, raises, dead = concern.facts["size"], concern.facts["raises"], concern.targets["dead"]
    label = f"Raise to {format_size(size)} and retry {concern.facts['dead_frames']:,}"
    yield Fix("raise", _raise_memory, label, "", FixScope(dead, size), bool(dead) and raises)
    yield _retry_dead(concern)._replace(offered=bool(dead) and not raises)
    yield _eat_dead(concern)


def _stuck_fixes(concern: Concern) -> Iterator[Fix]:
    question = f"Kill {concern.facts['frame']} and retry it elsewhere? Its work so far is lost."
    yield Fix("elsewhere", _retry_elsewhere, "Kill and retry elsewhere", question)


def _failing_host_fixes(concern: Concern) -> Iterator[Fix]:
    host = concern.facts["name"]
    effect = "It takes no more work, and active jobs get back the retries that it used."
    yield Fix("quarantine", _quarantine, "Quarantine", f"Quarantine {host}? {effect}")
    effect = "Its failures are forgotten, and every layer may use it again."
    yield Fix("release", _release, "Release", f"Is {host} mended? {effect}")


def _quarantine_fixes(concern: Concern) -> Iterator[Fix]:
    facts, host = concern.facts, concern.facts["host"]
    frames = f"{count_of(facts['dead_frames'], 'frame')} of {count_of(facts['jobs'], 'job')}"
    question = f"Retry {frames}? They write over any newer files at the same paths."
    yield _retry_dead(concern)._replace(question=question)
    question = f"Release {host}? Its failures are forgotten."
    if host.locked or host.draining:
        question += f" It stays {'locked' if host.locked else 'draining'}."
    yield Fix("release", _release, "Release", question)


def _lost_host_fixes(concern: Concern) -> Iterator[Fix]:
    frames, hosts = concern.facts["to_requeue"], concern.targets["requeue"]
    effect = "Any that still run there are paused, unless their job has fence: false."
    if pause_after := concern.facts["pause_after"]:
        effect = (
            "They may still be running, so they go once a host that is cut off must have paused "
            f"them, {format_duration(pause_after)} after its last heartbeat."
        )
    question = f"Requeue {count_of(frames, 'frame')}? {effect}"
    yield Fix("requeue", _requeue, "Requeue now", question, FixScope(hosts), frames > 0)
    hosts = concern.targets["drain"]
    effect = "They take no new work when they return, until unlocked."
    question = f"Drain {count_of(len(hosts), 'host')}? {effect}"
    yield Fix("drain", _drain, "Drain", question, FixScope(hosts), bool(hosts))


def _burst_fixes(concern: Concern) -> Iterator[Fix]:
    yield Fix("retry", _try_bursting, "Try now", offered=not concern.facts["is_due"])


def _late_job_fixes(concern: Concern) -> Iterator[Fix]:
    if remedy := _remedy_to_apply(concern):
        label = remedy.words[0].upper() + remedy.words[1:]
        question = f"{label}? {remedy.cost}"
        yield Fix("save", _save, "Save it", question, FixScope(amount=remedy.checksum))
    yield Fix("resume", _resume, "Resume", offered=concern.facts["job"].session.paused)
    yield Fix("pin", _pin, "Pin", offered=not concern.facts["job"].pinned)


def _event_fixes(concern: Concern) -> Iterator[Fix]:
    if concern.subject == "overlap":
        count, seen = (
            concern.facts["finished"],
            FixScope(concern.targets["finished"], concern.level),
        )
        frames = count_of(count, "finished frame")
        question = f"Render {frames} again, in case two attempts mixed the files?"
        yield Fix("retry", _render_again, "Render again", question, seen, count > 0)


FIXES: dict[str, Callable[[Concern], Iterator[Fix]]] = {
    "failures": _failure_fixes,
    "dying": _dying_job_fixes,
    "approval": _approval_fixes,
    "memory": _memory_fixes,
    "stuck": _stuck_fixes,
    "failing": _failing_host_fixes,
    "quarantined": _quarantine_fixes,
    "lost": _lost_host_fixes,
    "burst": _burst_fixes,
    "late": _late_job_fixes,
    "events": _event_fixes,
}


def _retry_dead(concern: Concern) -> Fix:
    count, dead = concern.facts["dead_frames"], concern.targets["dead"]
    return Fix("retry", _retry, f"Retry {count:,}", "", FixScope(dead), count > 0)


def _eat_dead(concern: Concern) -> Fix:
    count, dead = concern.facts["dead_frames"], concern.targets["dead"]
    effect = "Work that depends on them goes ahead without them."
    question = f"Eat {count_of(count, 'dead frame')}? {effect}"
    return Fix("eat", _eat, f"Eat {count:,}", question, FixScope(dead), count > 0)


def _acknowledge(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    now = timezone.now()
    Acknowledgement.objects.filter(at__lt=now - RECENT).delete()
    level = concern.level if seen.amount is None else min(concern.level, seen.amount)
    fields = {"title": concern.title, "level": level, "user": actor.name, "at": now}
    acknowledgement, _ = Acknowledgement.objects.update_or_create(fields, key=concern.key)
    actor.record("acknowledge", acknowledgement, reason=reason)
    notify(attention=[acknowledgement.pk])
    return "Acknowledged. It comes back if it gets worse."


def _reopen(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    for acknowledgement in Acknowledgement.objects.filter(key=concern.key):
        actor.record("unacknowledge", acknowledgement, reason=reason)
        notify(attention=[acknowledgement.pk])
        acknowledgement.delete()
    return "It is back on the list."


def _command(
    verb: str, chunks: Iterable[tuple[int, int, int]], state: str, actor: Actor, reason: str
) -> str:
    """One command for each job. A chunk is a job, an id and a size; it must still be in `state`."""
    by_job, frames = defaultdict(list), 0
    for job_id, frame_id, size in chunks:
        by_job[job_id].append(frame_id)
        frames += size
    for job_id, ids in by_job.items():
        selection = {"ids": ids, "state": [state]}
        queue_command(verb, job_id, None, selection, actor=actor, reason=reason)
    return f"{count_of(frames, 'frame')} of {count_of(len(by_job), 'job')}"


def _command_dead(verb: str, concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    attempts = seen.among(concern.targets["dead"])
    dead = (one for one in concern.facts["dead"] if one.grant_id in attempts)
    chunks = ((one.job_id, one.frame_id, one.size) for one in dead)
    return _command(verb, chunks, FrameState.DEAD, actor, reason)


def _retry(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    return f"Retrying {_command_dead(Verb.RETRY_FRAMES, concern, seen, actor, reason)}."


def _eat(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    return f"Eating {_command_dead(Verb.EAT_FRAMES, concern, seen, actor, reason)}."


def _pause(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    job_ids = sorted(seen.among(concern.targets["pausable"]))  # Sessions are locked in this order.
    for job_id in job_ids:
        pause_job(job_id, actor=actor, reason=reason)
    return f"Paused {count_of(len(job_ids), 'job')}."


def _resume(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    job = resume_job(concern.facts["job"].pk, actor=actor, reason=reason)
    dead = " Its dead frames stay dead until they are retried." if job.dead else ""
    return f"Resumed {job}.{dead}"


def _approve(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    layer = concern.facts["layer"]
    approve_layer(layer.pk, actor=actor, reason=reason, asked_at=layer.asked_at)
    return f"Approved {layer} of {layer.job}."


def _raise_memory(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    layer, size = concern.facts["layer"], concern.facts["size"]
    if seen.amount not in (None, size):
        raise Conflict(f"Nothing was done: the size to try is now {format_size(size)}.")
    update_layer(layer.pk, {"min_memory": size}, actor=actor, reason=reason)
    return f"{layer} now asks for {format_size(size)}. {_retry(concern, seen, actor, reason)}"


def _retry_elsewhere(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    frame = concern.facts["frame"]
    host = retry_elsewhere(frame.pk, actor=actor, reason=reason or "It was stuck.")
    return f"Killing {frame}. Its layer now avoids {host}."


def _quarantine(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    facts = concern.facts
    evidence = f"It failed {facts['failures']} attempts of {count_of(facts['jobs'], 'job')}."
    host = quarantine_host(int(concern.subject), actor=actor, reason=reason or evidence)
    return f"{host} is quarantined. Active jobs get back the retries that it used."


def _release(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    return describe_release(release_host(int(concern.subject), actor=actor, reason=reason))


def _requeue(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    host_ids = sorted(seen.among(concern.targets["requeue"]))
    hosts = [give_up_host(host_id, actor=actor, reason=reason) for host_id in host_ids]
    notice = f"Gave up {count_of(len(hosts), 'host')}."
    if any(host.state == Host.State.UP for host in hosts):
        notice += " Frames that may still be running requeue as soon as they must have paused."
    return notice


def _drain(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    host_ids = sorted(seen.among(concern.targets["drain"]))
    for host_id in host_ids:
        drain_host(host_id, actor=actor, reason=reason or "It stopped answering.")
    return f"{count_of(len(host_ids), 'host')} will take no new work until unlocked."


def _render_again(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    frames = concern.facts["frames"].filter(grant__in=seen.among(concern.targets["finished"]))
    chunks = frames.values_list("layer__job_id", "pk", "size")
    what = _command(Verb.RETRY_FRAMES, chunks, FrameState.SUCCEEDED, actor, reason)
    _acknowledge(concern, seen, actor, reason)
    return f"Rendering {what} again."


def _try_bursting(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    for shape in concern.facts["shapes"]:
        retry_shape(shape.pk, actor=actor, reason=reason)
    return "It is tried again within seconds."


def _remedy_to_apply(concern: Concern) -> Remedy | None:
    return next((remedy for remedy in concern.facts["remedies"] if remedy.can_apply), None)


def _save(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    remedy = _remedy_to_apply(concern)
    assert remedy is not None
    if seen.amount not in (None, remedy.checksum):
        raise Conflict(f"Nothing was done: what saves it now is to {remedy.words}.")
    reason = reason or f"To meet the deadline of job {concern.facts['job'].pk}."
    applied = apply_changes(parse_changes(remedy.changes), actor=actor, reason=reason)
    return f"Applied. {'. '.join(applied)}."


def _pin(concern: Concern, seen: FixScope, actor: Actor, reason: str) -> str:
    job = pin_job(concern.facts["job"].pk, actor=actor, reason=reason)
    return f"Pinned {job} as must-finish."
