"""What a platform supplies to the parent.

The platform also runs the loop. From one thread, it passes the agent's messages to `Parent.obey`,
tells `Parent.exited` of each first process that ends or cannot start, and calls `Parent.tick` as
often as that asks, until `Parent.is_done`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from farmsite.agent.runner.parent.files import FrameFiles
from farmsite.agent.runner.parent.messages import FrameLimits, Start


class Reading(NamedTuple):
    memory: int
    cpu_seconds: float  # So far.
    names: list[str]  # Parents first.
    pids: Sequence[int] = ()  # Only if `memory` may count pages that other frames share.


class OutputListener(NamedTuple):
    """Takes the output of a slot's own command. Called in the loop's thread, before a tick."""

    hear: Callable[[bytes], None]
    wake: Callable[[], None]  # Its `Input` may have news.
    has_input: bool


class Input(Protocol):
    """A worker's standard input. The calls for each line come in this order, and none waits."""

    is_ended: bool

    def offer(self, line: str) -> None: ...

    def is_being_read(self) -> bool: ...

    def give(self) -> None:
        """Lets the worker have the whole line, if the platform held some back."""

    def was_given(self) -> bool:
        """Whether what the worker has printed since can be an answer to it."""

    def is_awaited(self) -> bool | None:
        """Whether the worker is waiting for its next line. None if the host cannot tell."""

    def end(self) -> None: ...


class Processes(Protocol):
    """All the processes of one frame, wherever they have gone."""

    @property
    def input(self) -> Input | None: ...

    def read_usage(self) -> Reading: ...

    def pause(self) -> None: ...

    def resume(self) -> None: ...

    def terminate(self) -> None:
        """Asks them to end."""

    def kill(self) -> None:
        """Called again and again until they are gone."""

    def are_gone(self) -> bool: ...

    def close(self) -> None:
        """For processes that are gone. On return, all that they printed is in the log."""


class Backend(Protocol):
    containment: str  # "cgroup", "job_object" or "process_tree"

    def start(self, start: Start, files: FrameFiles, listener: OutputListener | None) -> Processes:
        """Must not wait for a file server. May raise OSError or ValueError."""

    def adopt(self, job: FrameLimits, files: FrameFiles) -> Processes | None:
        """A frame that no living parent has, if the first release started it."""
