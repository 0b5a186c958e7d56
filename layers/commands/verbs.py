"""What each command does to its job, which is locked."""

from collections.abc import Callable

from django.db.models import QuerySet

from layers.commands import ordering
from layers.commands.cuts import refuse_cut_chunks
from layers.commands.retries import RetryPlan
from layers.commands.stale import could_go_stale, mark_stale, mark_stale_later
from layers.commands.targets import (
    STOPPABLE,
    changeable_frames,
    droppable_dependencies,
    has_selection,
    layers_of,
    selected_frames,
)
from layers.dependencies.links import unlink
from layers.lifecycle.admission import admit_retry, cap_if_reopened
from layers.lifecycle.frame_changes import FrameChanges
from layers.lifecycle.holds import KILLED, guard_holds, refuse_held_retry
from layers.lifecycle.suspicions import forget_suspicions
from layers.models import Command, Frame, FrameState, Job
from layers.models.selection import among, count_frames
from layers.queries import commands_sql
from sessions.common.errors import Conflict
from sessions.common.queries import int_array
from sessions.ledger import stop_grants
from sessions.models import Cause, Grant

Verb = Command.Verb
Enqueue = Callable[[int], None]


def apply_command(command: Command, enqueue: Enqueue) -> int:
    """Returns how many frames, or dependencies, it changed."""
    job, changes = command.job, FrameChanges()
    refuse_cut_chunks(command)
    match command.verb:
        case Verb.KILL_JOB:
            changed = kill(job, _diagnostic("Killed", command), changes)
            if job.state != Job.State.SUCCEEDED and command.actor.is_wrangler:
                _note_kill(command, killed=True)
        case Verb.KILL_FRAMES:
            chunks = list(changeable_frames(command).values_list("grant_id", "size"))
            stop_grants((pk for pk, _ in chunks), Cause.KILLED, _diagnostic("Killed", command))
            changed = sum(size for _, size in chunks)
        case Verb.EAT_FRAMES:
            changed = _override(changeable_frames(command), "eaten", "Eaten", command, changes)
        case Verb.MARK_DONE_FRAMES:
            frames = changeable_frames(command)
            changed = _override(frames, "succeeded", "Marked done", command, changes)
        case Verb.RETRY_FRAMES:
            return _retry(command, enqueue)
        case Verb.MARK_STALE:
            changed = mark_stale(selected_frames(command))
        case Verb.REORDER_FRAMES:
            changed = ordering.reorder(command, job.layers.get(pk=command.layer_id or 0))
        case Verb.STAGGER_FRAMES:
            changed = ordering.stagger(command, job.layers.get(pk=command.layer_id or 0))
        case _:
            dependencies = list(droppable_dependencies(command))
            unlink(dependencies, changes)
            changed = len(dependencies)
    changes.settle()
    return changed


def kill(job: Job, diagnostic: str, changes: FrameChanges) -> int:
    """Returns how many frames it stopped."""
    if job.state == Job.State.SUCCEEDED:
        return 0
    stopped = count_frames(Frame.objects.filter(STOPPABLE, layer__job=job))
    _set_state(job, Job.State.KILLED, changes)
    live = Grant.objects.filter(demand__in=job.session.demands.all(), ended_at__isnull=True)
    stop_grants(live.values_list("pk", flat=True), Cause.KILLED, diagnostic)
    return stopped


def _retry(command: Command, enqueue: Enqueue) -> int:
    job, plan, changes = command.job, RetryPlan(command), FrameChanges()
    refuse_held_retry(job, command.actor)
    admit_retry(job, command.actor)
    forget_suspicions(layer.pk for layer in layers_of(command))
    ids = list(plan.own.values_list("pk", flat=True))
    left_behind, passed_on = plan.left_behind(), plan.passed_on()
    if job.state == Job.State.KILLED and (ids or not has_selection(command)):
        left = commands_sql.leave_killed.column(int, job=job.pk, retried=int_array(ids))
        changes.frames_to_judge += left
        _set_state(job, Job.State.ACTIVE, changes)
    retried = Frame.objects.filter(among("pk", ids))
    changed = _override(retried, "waiting", "Retried", command, changes)
    changes.settle()
    cap_if_reopened(job, command.actor)
    is_killed = Job.objects.filter(pk=job.pk, state=Job.State.KILLED).exists()
    if ids and is_killed:
        message = "These wait for frames that were killed too. Retry those first, or the whole job."
        raise Conflict(message, "still_killed")
    if KILLED in job.held and not is_killed:
        left_killed = Frame.objects.filter(layer__job=job, left_killed=True)
        if not left_killed.exclude(state=FrameState.SUCCEEDED).exists():
            _note_kill(command, killed=False)
    command.made_stale = sum(
        _leave_stale(command, job_id, frame_ids, enqueue)
        for job_id, frame_ids in left_behind.items()
    )
    for job_id, frame_ids in passed_on.items():
        _pass_on(command, job_id, frame_ids, enqueue)
    return changed


def _leave_stale(command: Command, job_id: int, frame_ids: set[int], enqueue: Enqueue) -> int:
    """Mark frames stale. Another job is not locked here, so it gets a command to do that."""
    frames = Frame.objects.filter(among("pk", frame_ids))
    if job_id == command.job_id:
        return mark_stale(frames)
    if mark_stale_later(job_id, frames, _upstream(command)):
        enqueue(job_id)
    return count_frames(could_go_stale(frames))


def _pass_on(command: Command, job_id: int, frame_ids: set[int], enqueue: Enqueue) -> None:
    """Dependants in another job get a retry of their own."""
    only_stale = {"stale": True} if command.arguments.get("stale") else {}
    passed = Command.objects.create(
        job_id=job_id,
        verb=Verb.RETRY_FRAMES,
        arguments={"ids": sorted(frame_ids), "dependants": True, **only_stale},
        confirmation=command.confirmation,
        reason=_upstream(command),
        user=command.user,
    )
    command.actor.record(Verb.RETRY_FRAMES, passed.job, job_id=job_id, reason=passed.reason)
    enqueue(job_id)


def _upstream(command: Command) -> str:
    return f"Job {command.job_id}, which it waits on, was retried."


def _note_kill(command: Command, *, killed: bool) -> None:
    was_held = KILLED in command.job.held
    guard_holds(command.job, {KILLED: killed}, lambda key: was_held, command.actor, command.reason)


def _override(
    frames: QuerySet[Frame], state: str, done: str, command: Command, changes: FrameChanges
) -> int:
    """Set these frames' state by hand. `done` is the verb for their attempts' diagnostic."""
    return changes.override(frames, state, _diagnostic(done, command))


def _set_state(job: Job, state: Job.State, changes: FrameChanges) -> None:
    Job.objects.filter(pk=job.pk).update(state=state)
    changes.touch(job.layers.values_list("pk", flat=True))


def _diagnostic(done: str, command: Command) -> str:
    who = command.user.username if command.user else "the farm"
    return f"{done} by {who}: {command.reason}" if command.reason else f"{done} by {who}."
