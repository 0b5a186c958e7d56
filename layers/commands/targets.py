"""Which frames or dependencies a command would change."""

from django.db.models import F, Q, QuerySet

from layers.commands.confirmations import confirmed_ids
from layers.jobfile import DRIVER
from layers.models import Command, Dependency, Frame, FrameState, Job, Layer
from layers.models.frames import LEFT_KILLED, STALE
from layers.models.selection import among, frames_in_range
from sessions.models import Cause

Verb = Command.Verb

SELECTORS = ("ids", "state", "range", "stale")
DEAD = Q(state=FrameState.DEAD)
DONE = Q(state__in=[FrameState.SUCCEEDED, FrameState.EATEN])
QUEUED = Q(state__in=[FrameState.WAITING, FrameState.DEPEND])
STOPPABLE = Q(state=FrameState.RUNNING) & ~Q(grant__cause=Cause.KILLED)
STOPPED_BY_KILL = LEFT_KILLED | (QUEUED & Q(layer__job__state=Job.State.KILLED))
CHANGEABLE: dict[str, Q] = {
    Verb.KILL_JOB: STOPPABLE,
    Verb.KILL_FRAMES: STOPPABLE,
    Verb.EAT_FRAMES: ~DONE,
    Verb.MARK_DONE_FRAMES: ~Q(state=FrameState.SUCCEEDED),
    Verb.RETRY_FRAMES: ~(QUEUED & Q(retries_used=0, memory_retries_used=0)) | STOPPED_BY_KILL,
    Verb.MARK_STALE: Q(stale=False, state__in=[FrameState.RUNNING, FrameState.SUCCEEDED]),
}


def layers_of(command: Command) -> list[Layer]:
    layers = Layer.objects.filter(job_id=command.job_id).only("name", "chunk", "range")
    if command.layer_id:
        return list(layers.filter(pk=command.layer_id))
    # A driver is stored as frame 1, but is not a frame of the shot.
    return list(layers.exclude(name=DRIVER) if command.arguments.get("range") else layers)


def has_selection(command: Command) -> bool:
    arguments = command.arguments
    return "ids" in arguments or any(arguments.get(key) for key in SELECTORS)


def selected_frames(command: Command) -> QuerySet[Frame]:
    """The frames that the ids, states and range all match, whether or not they would change."""
    layers = layers_of(command)
    ids, states, text = (command.arguments.get(key) for key in ("ids", "state", "range"))
    frames = Frame.objects.filter(layer__in=layers)
    if not has_selection(command):
        return frames.filter(_by_default(command))
    if states:
        frames = frames.in_states(states)
    if ids is not None:
        frames = frames.filter(among("pk", ids))
    return frames.filter(frames_in_range(layers, text)) if text else frames


def changeable_frames(command: Command) -> QuerySet[Frame]:
    return would_change(command, selected_frames(command))


def would_change(command: Command, frames: QuerySet[Frame]) -> QuerySet[Frame]:
    """Those of these frames on which the command has an effect, and was confirmed."""
    if (confirmed := confirmed_ids(command)) is not None:
        frames = frames.filter(among("pk", confirmed))
    if command.arguments.get("stale"):
        frames = frames.filter(STALE)
        if command.verb == Verb.MARK_DONE_FRAMES:
            return frames.filter(DONE)  # They are accepted as they are.
    return frames.filter(CHANGEABLE.get(command.verb, Q()))


def _by_default(command: Command) -> Q:
    if command.verb == Verb.RETRY_FRAMES:
        return ~DONE if command.job.state == Job.State.KILLED else DEAD | LEFT_KILLED
    return DEAD if command.verb == Verb.EAT_FRAMES else Q()


def droppable_dependencies(command: Command) -> QuerySet[Dependency]:
    dependencies = Dependency.objects.filter(job_id=command.job_id)
    if command.layer_id:
        dependencies = dependencies.filter(layer_id=command.layer_id)
    internal = Q(on_job_id=F("job_id"))
    targets = {"internal": internal, "external": ~internal, "any": Q()}
    return dependencies.filter(targets[command.arguments.get("target", "any")])
