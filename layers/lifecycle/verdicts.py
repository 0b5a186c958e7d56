"""What the end of an attempt means for its frame and its layer. Pure: no database."""

from dataclasses import dataclass
from typing import NamedTuple

from layers.lifecycle.memory import HEADROOM, raised_memory
from sessions.models.causes import CAUSES, HOST_FAULTS, Cause
from sessions.providers import Ended

LONGEST_RUN = 1e8  # Seconds. An agent's wild figure must not overflow the layer's sums.
MEMORY_RETRIES = 3


class FrameAtEnd(NamedTuple):
    """A frame, with its job's and layer's rules, as its attempt ends."""

    id: int
    state: str
    size: int
    retries_used: int
    memory_retries_used: int
    max_retries: int
    auto_eat: bool
    layer_peak_memory: int
    memory_optimizer: bool
    min_memory_increase: int
    is_driver: bool
    is_confined: bool  # It runs in a reservation, which a larger booking might never fit.
    layer_suspects_hosts: bool
    job_is_awaited: bool  # Something depends on its job.


@dataclass
class LayerUpdate:
    """What one cycle's ended attempts change in their layer: the `finish` statement's row."""

    id: int
    peak_memory: int = 0
    starved: int = 0  # The most that a frame had, or used, when it was killed for lack of memory.
    optimized: int | None = None  # The memory optimizer's new `min_memory`.
    raised: int | None = None  # The new `min_memory` after a kill.
    back_off: float | None = None
    timed: int = 0  # Successes, whose run times the next three fields sum.
    seconds: float = 0
    squares: float = 0
    millicore_seconds: float = 0

    def __bool__(self) -> bool:
        memory = self.peak_memory, self.starved, self.optimized, self.raised
        return any((self.timed, *memory, self.back_off))


class HostOptions(NamedTuple):
    """Where else a frame could run. Looked up only if `needs_host_options`."""

    most_memory: int = 0  # Of the hosts that its layer may use.
    # Only one host, or a full disk, failed it; another could run it.
    has_untried_host: bool = False


def needs_host_options(attempt: Ended, before: FrameAtEnd) -> bool:
    if attempt.cause == Cause.SUCCEEDED:
        peak = max(before.layer_peak_memory, attempt.peak_memory or 0)
        return before.memory_optimizer and peak + HEADROOM > attempt.memory
    is_last_chance = before.auto_eat and before.retries_used == before.max_retries
    lacked_room = attempt.cause in (Cause.OUT_OF_MEMORY, Cause.NO_SPACE)
    return lacked_room or (is_last_chance and attempt.cause in HOST_FAULTS)


def judge(
    attempt: Ended, before: FrameAtEnd, update: LayerUpdate, options: HostOptions
) -> FrameAtEnd:
    """The frame after this attempt. Adds the attempt's effect on the layer to `update`."""
    largest_host = max(options.most_memory, attempt.memory)
    peak = attempt.peak_memory or 0
    if peak > max(before.layer_peak_memory, update.peak_memory):
        update.peak_memory = peak
    if attempt.cause == Cause.OUT_OF_MEMORY:
        update.starved = max(update.starved, attempt.memory, peak)
    if before.state != "running":
        return before  # Eaten or marked done by hand, which stands.
    if attempt.cause == Cause.SUCCEEDED:
        seconds = min(attempt.seconds, LONGEST_RUN)
        update.timed += 1
        update.seconds += seconds
        update.squares += seconds**2
        update.millicore_seconds += seconds * attempt.millicores
        if before.memory_optimizer and not before.is_confined:
            layer_peak = max(before.layer_peak_memory, update.peak_memory)
            optimized = min(layer_peak + HEADROOM, largest_host)
            update.optimized = max(update.optimized or 0, optimized)
        return before._replace(state="succeeded")
    if not CAUSES[attempt.cause].uses_retry:
        return before._replace(state="waiting")
    if attempt.back_off is not None:
        update.back_off = max(update.back_off or 0, attempt.back_off)
        return before._replace(state="waiting")
    may_grow = before.memory_retries_used < MEMORY_RETRIES and not before.is_confined
    if attempt.cause == Cause.OUT_OF_MEMORY and may_grow:
        raised = raised_memory(max(attempt.memory, peak), largest_host, before.min_memory_increase)
        if raised > attempt.memory:
            update.raised = max(update.raised or 0, raised)
            used = before.memory_retries_used + 1
            return before._replace(state="waiting", memory_retries_used=used)
    # Eating releases a frame's dependants for good, so another host gets a try first.
    if before.retries_used < before.max_retries or options.has_untried_host:
        return before._replace(state="waiting", retries_used=before.retries_used + 1)
    return before._replace(state="eaten" if before.auto_eat else "dead")
