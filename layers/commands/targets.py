"""Which frames or dependencies a command would change."""

from django.db.models import F, Q, QuerySet

from layers.jobfile import DRIVER
from layers.models import Command, Dependency, Frame, FrameState, Layer
from layers.selection import among, frames_in_range

Verb = Command.Verb

DEFAULT_STATES: dict[str, list[str]] = {
    Verb.EAT_FRAMES: [FrameState.DEAD],
    Verb.RETRY_FRAMES: [FrameState.DEAD],
}
CHANGEABLE: dict[str, Q] = {
    Verb.KILL_JOB: Q(state=FrameState.RUNNING),
    Verb.KILL_FRAMES: Q(state=FrameState.RUNNING),
    Verb.EAT_FRAMES: ~Q(state__in=[FrameState.SUCCEEDED, FrameState.EATEN]),
    Verb.MARK_DONE_FRAMES: ~Q(state=FrameState.SUCCEEDED),
    Verb.RETRY_FRAMES: ~Q(
        state__in=[FrameState.WAITING, FrameState.DEPEND], retries_used=0, memory_retries_used=0
    ),
}


def layers_of(command: Command) -> list[Layer]:
    layers = Layer.objects.filter(job_id=command.job_id).only("name", "chunk", "range")
    if command.layer_id:
        return list(layers.filter(pk=command.layer_id))
    # A driver is stored as frame 1, but is not a frame of the shot.
    return list(layers.exclude(name=DRIVER) if command.arguments.get("range") else layers)


def selected_frames(command: Command) -> QuerySet[Frame]:
    """The frames that match every part of the selection, whether or not they would change."""
    layers = layers_of(command)
    ids, states, text = (command.arguments.get(key) for key in ("ids", "state", "range"))
    if ids is None and not states and not text:
        states = DEFAULT_STATES.get(command.verb)
    frames = Frame.objects.filter(layer__in=layers)
    if states:
        frames = frames.in_states(states)
    if ids is not None:
        frames = frames.filter(among("pk", ids))
    return frames.filter(frames_in_range(layers, text)) if text else frames


def changeable_frames(command: Command) -> QuerySet[Frame]:
    return selected_frames(command).filter(CHANGEABLE.get(command.verb, Q()))


def droppable_dependencies(command: Command) -> QuerySet[Dependency]:
    dependencies = Dependency.objects.filter(job_id=command.job_id)
    if command.layer_id:
        dependencies = dependencies.filter(layer_id=command.layer_id)
    internal = Q(on_job_id=F("job_id"))
    targets = {"internal": internal, "external": ~internal, "any": Q()}
    return dependencies.filter(targets[command.arguments.get("target", "any")])
