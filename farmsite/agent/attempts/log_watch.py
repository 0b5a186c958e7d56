"""Follows an attempt's log for what it says: a rule that matches, progress, or silence."""

import asyncio
import time

from farmsite.agent.attempts import verdicts
from farmsite.agent.attempts.logs import Log
from farmsite.agent.attempts.progress import ProgressMeter
from farmsite.agent.attempts.rules import Scanner
from farmsite.agent.attempts.verdicts import Verdict
from farmsite.agent.spec import Spec


class LogWatch:
    def __init__(self, log: Log, spec: Spec) -> None:
        self.meter = ProgressMeter()
        self._log = log
        self._spec = spec
        self._scanner: Scanner | None = None

    def compile_rules(self) -> None:
        """Raises ValueError."""
        self._scanner = Scanner(self._spec.log_rules) if self._spec.log_rules else None

    @property
    def silence(self) -> float:
        silence = (self._spec.paused_at or time.monotonic()) - self._log.grew_at
        return max(0.0, min(self._spec.age, silence))

    async def read(self, *, with_rules: bool, final: bool) -> Verdict | None:
        """Takes in a step of new output, and returns the verdict of a rule that matches it."""
        log, scanner = self._log, self._scanner if with_rules else None
        data = log.read(every_byte=scanner is not None)
        self.meter.feed(data)
        if not scanner or not (data or final):
            return None
        match = await asyncio.to_thread(scanner.scan, data, final=final and not log.is_behind)
        while scanner.too_slow:
            pattern = scanner.too_slow.pop()["pattern"]
            log.note(f"the log rule {pattern[:200]!r} is too slow, and was dropped")
        return verdicts.of_match(match) if match else None

    async def read_progress(self) -> None:
        await asyncio.to_thread(self.meter.read, self._spec.progress_pattern, self._spec.frames)
        if self.meter.trouble:
            self._log.note(self.meter.trouble)
