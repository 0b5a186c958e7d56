"""What a slot keeps alive between its frames, from its setup to its teardown."""

import asyncio
import os
from collections.abc import Callable
from typing import Any, Self

from farmsite.agent.attempts import verdicts
from farmsite.agent.attempts.machine import Machine
from farmsite.agent.attempts.verdicts import Verdict
from farmsite.agent.runner.parent.files import FrameFiles
from farmsite.agent.runner.parent.messages import Prepared
from farmsite.agent.runner.run import FrameRun
from farmsite.agent.spec import Spec
from sessions.protocol import Launch

TEARDOWN_SECONDS = 600.0  # Unless the layer has a timeout.
HURRIED_SECONDS = 30.0  # For a teardown after a frame that was stopped.
LEAK_FACTOR = 2
CHUNK_VARIABLES = tuple(
    f"FARM_{name}" for name in ("FRAME", "FRAMES", "START", "END", "STEP", "ATTEMPT")
)

Prepare = Callable[[str, dict[str, str]], Prepared]  # From a folder's name and the variables.


def _key(launch: Launch) -> tuple[object, ...]:
    """The launch's workdir is here because a path mapping can change it with no edit."""
    revision = launch["warm"]["revision"] if "warm" in launch else None
    return revision, launch["workdir"], launch["millicores"], launch["gpus"], launch.get("confined")


class Warmth:
    """Its name begins with its slot's, so that a later agent can tell whose it is."""

    def __init__(self, name: str, machine: Machine, launch: Launch | None = None) -> None:
        self.name = name
        self.uses = 0
        self.is_spent = launch is None  # It takes no further frame.
        files = FrameFiles(machine.runner.home.frames, name)
        self.run = FrameRun(name, Spec(), files, self._on_change)
        self._machine = machine
        self._key = _key(launch) if launch else None
        warm = launch["warm"] if launch else ()
        self._has_setup, self._has_worker = "setup" in warm, "line" in warm
        self._first_memory = self._memory = 0
        self._closed = asyncio.Event()

    @classmethod
    def new(cls, slot: str, machine: Machine, launch: Launch) -> Self:
        return cls(f"{slot}_{os.urandom(4).hex()}", machine, launch)

    @property
    def slot(self) -> str:
        return self.name.partition("_")[0]

    @property
    def is_reused(self) -> bool:
        return (self._has_setup or self._has_worker) and self.uses > 1

    def suits(self, launch: Launch) -> bool:
        return not self.is_spent and _key(launch) == self._key

    def turn(
        self, launch: Launch, spec: Spec, env: dict[str, str], prepare: Prepare
    ) -> dict[str, Any]:
        """What the parent needs to run this frame here. Raises ValueError or OSError."""
        warm, first = launch["warm"], self.run.spec
        turn: dict[str, Any] = {"slot": self.name}
        if not self.uses:
            shared = {name: value for name, value in env.items() if name not in CHUNK_VARIABLES}
            commands = {key: warm.get(key) for key in ("setup", "teardown") if key in warm}
            self.run.spec = first = spec
            turn["opens"] = {**self.run.job, **prepare(self.name, shared), **commands}
        if "line" in warm:
            turn["line"] = warm["line"]
            turn["chunk"] = {name: env[name] for name in CHUNK_VARIABLES if name in env}
            is_checked = spec.is_session or (spec.outputs and spec.output_check != "off")
            turn["is_unchecked"] = not is_checked
            spec.workdir, spec.ocio = first.workdir, first.ocio
        else:
            turn["launch"] = prepare(self.name, env)
        self.uses += 1
        self.is_spent |= self.uses >= warm.get("restart_after", self.uses + 1)
        return turn

    def weigh(self, run: FrameRun) -> str:
        """Follows a worker's memory from frame to frame. Returns a note for the log if it leaks."""
        if not self._has_worker:
            return ""
        self._memory = run.usage["memory"] or self._memory
        self._first_memory = self._first_memory or self._memory
        run.peak_memory = max(run.peak_memory, self._memory)  # A short frame may go unmeasured.
        self.is_spent |= run.must_free_memory
        if self.is_spent or self._memory <= max(run.spec.memory, self._first_memory * LEAK_FACTOR):
            return ""
        self.is_spent = True
        return (
            f"the worker grew from {self._first_memory >> 20:,} to {self._memory >> 20:,} MiB in "
            f"{self.uses:,} chunks, past its booking, so it starts afresh; if it leaks, "
            "set restart_after"
        )

    async def close(self, *, in_a_hurry: bool = False) -> tuple[Verdict | None, str]:
        """Returns how that failed, if it did, and what was printed meanwhile."""
        self.is_spent = True
        if self.run.is_running:
            seconds = self.run.spec.timeout or TEARDOWN_SECONDS
            self._machine.runner.close_slot(self.run, seconds)
            if in_a_hurry:
                self.hurry()
            await self._closed.wait()
        self._machine.release(self.name)
        ending, self.run.ending = self.run.ending, None
        if ending is None or ending["how"] != "slot_failed":
            return None, ending.get("output", "") if ending else ""
        return verdicts.of_ending(ending, self.run.spec), ending.get("output", "")

    def hurry(self) -> None:
        self.is_spent = True
        self._machine.runner.close_slot(self.run, HURRIED_SECONDS)

    def _on_change(self) -> None:
        if self.run.ending:  # Unasked, if its parent died.
            self.is_spent = True
            self._closed.set()
