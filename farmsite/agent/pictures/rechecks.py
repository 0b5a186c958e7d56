"""Answers the server's question whether the outputs of ended frames are still there."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from farmsite.agent.runner.interface import Platform
from farmsite.agent.spec import Spec
from sessions.protocol import OutputFinding, RecheckOrder

logger = logging.getLogger(__name__)


class Rechecks:
    def __init__(
        self,
        platform: Platform,
        on_finding: Callable[[OutputFinding], None],
        on_unread: Callable[[Spec, OutputFinding, str], None],
    ) -> None:
        self._platform = platform
        self._on_finding = on_finding
        self._on_unread = on_unread
        self._waiting: dict[str, RecheckOrder] = {}
        self._asked = asyncio.Event()

    def ask(self, rechecks: Iterable[RecheckOrder]) -> None:
        for recheck in rechecks:
            self._waiting[recheck["uuid"]] = recheck
            self._asked.set()

    async def run(self) -> None:
        """One look at a time, so that a file server which hangs costs one thread."""
        while True:
            await self._asked.wait()
            self._asked.clear()
            alike = defaultdict(list)
            for recheck in self._waiting.values():
                alike[recheck["user"], recheck["confined"], recheck["workdir"]].append(recheck)
            self._waiting = {}
            for rechecks in alike.values():
                try:
                    await self._answer(rechecks)
                except (OSError, ValueError) as error:
                    logger.info("Cannot look at the outputs of %s: %s", rechecks[0]["user"], error)

    async def _answer(self, rechecks: list[RecheckOrder]) -> None:
        spec = Spec.of(rechecks[0])
        spec.workdir = self._platform.workdir(spec)
        paths = [path for recheck in rechecks for path in recheck["outputs"]]
        states = iter(await self._platform.look(spec, paths))
        for recheck in rechecks:
            unread = set(recheck["unread"])
            for index, path in enumerate(recheck["outputs"]):
                size = state[0] if (state := next(states)) else None
                finding: OutputFinding = {"uuid": recheck["uuid"], "output": index, "size": size}
                self._on_finding(finding)
                if index in unread:
                    self._on_unread(spec, finding, str(Path(spec.workdir, path)))
