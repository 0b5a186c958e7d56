"""What an attempt and the runner both know of the attempt's processes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from farmsite.agent.runner.parent.files import FrameFiles, beginning
from farmsite.agent.runner.parent.messages import Ending, FrameLimits, ProcessUsage
from farmsite.agent.spec import Spec


@dataclass(eq=False)
class FrameRun:
    """Only the runner changes it."""

    uuid: str
    spec: Spec
    files: FrameFiles
    on_change: Callable[[], None]  # Called when it ends, or must free its memory.
    usage: ProcessUsage = field(
        default_factory=lambda: ProcessUsage(memory=0, cores=0, names=[], pids=[])
    )
    peak_memory: int = 0
    must_free_memory: bool = False
    is_running: bool = False  # A parent has it, and has not yet said how it ended.
    ending: Ending | None = None  # Set once all its processes are gone, and its log is whole.

    @property
    def job(self) -> FrameLimits:
        spec = self.spec
        return {
            "uuid": self.uuid,
            "millicores": spec.millicores,
            "memory": spec.memory,
            "timeout": spec.timeout,
            "timeout_llu": spec.timeout_llu,
            "on_lapse": "run" if not spec.fence else "pause" if spec.pause else "kill",
            "is_session": spec.is_session,
        }

    @property
    def has_exited(self) -> bool:
        """Its first process has, though others may be left."""
        return self.ending is not None or "ending" in self.files.read_record()

    @property
    def was_fenced(self) -> bool:
        """Whether a lapse of the lease has killed it, or is killing it."""
        if not self.spec.fence or self.spec.pause:
            return False
        record = self.ending or self.files.read_record()
        return record.get("stopped_for") == "lease" or bool(beginning(self.files.fence))

    @property
    def seconds(self) -> float:
        """For how long it ran, without its pauses; 0 if nobody saw it end."""
        spec, ended = self.spec, self.ending.get("at", 0.0) if self.ending else 0.0
        return max(0.0, min(ended, spec.paused_at or ended) - spec.started - spec.paused_for)
