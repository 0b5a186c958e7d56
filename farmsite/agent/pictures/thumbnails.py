"""Has finished frames' pictures read and made into thumbnails, while the next frames run."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from farmsite.agent.pictures.rechecks import Rechecks
from farmsite.agent.runner.interface import Platform
from farmsite.agent.spec import Spec
from sessions import protocol

logger = logging.getLogger(__name__)

MOST_WAITING = 1000  # Beyond this the oldest get no thumbnail.
MOST_UNSENT = 8
FINDINGS_PER_REPORT = 2000
THUMBNAILER = "farmsite.agent.pictures.thumbnailer"  # Not imported: it loads large libraries.
IDLE_SECONDS = 5
PATIENCE_SECONDS = 120  # For one picture: a file server may hang.


class Wanted(NamedTuple):
    finding: protocol.OutputFinding  # To be completed.
    path: str
    spec: Spec
    thumbnail: bool

    @property
    def key(self) -> tuple[str, int]:
        return self.finding["uuid"], self.finding["output"]

    @property
    def question(self) -> dict[str, Any]:
        """The arguments of `thumbnailer.examine`."""
        ocio = dict(self.spec.ocio)
        if ocio.get("OCIO") and "://" not in ocio["OCIO"]:  # Not one of OCIO's built-in configs.
            ocio["OCIO"] = str(Path(self.spec.workdir, ocio["OCIO"]))
        return {"path": self.path, "ocio": ocio, "thumbnail": self.thumbnail}


def _is_picture(path: str, size: int | None) -> bool:
    return bool(size) and path.lower().endswith(protocol.THUMBNAIL_SUFFIXES)


def has_pictures(result: protocol.Result) -> bool:
    return any(_is_picture(output["path"], output["size"]) for output in result.get("outputs", ()))


class Thumbnails:
    def __init__(self, platform: Platform, on_news: Callable[[], None]) -> None:
        self._on_news = on_news
        self._waiting: deque[Wanted] = deque(maxlen=MOST_WAITING)
        self._unsent: list[protocol.ThumbnailMessage] = []
        self._findings: list[protocol.OutputFinding] = []
        self._given_up: deque[tuple[str, int]] = deque(maxlen=10 * MOST_WAITING)
        self._changed = asyncio.Event()
        self._helper = platform.helper(THUMBNAILER, {b"OPENBLAS_NUM_THREADS": b"1"})
        self._unread: dict[tuple[str, int], Wanted] = {}
        self._reading: list[Wanted] = []
        self.rechecks = Rechecks(platform, self._report, self._want_read)

    def want(self, spec: Spec, result: protocol.Result) -> None:
        for index, output in enumerate(result.get("outputs", [])[: protocol.THUMBNAIL_OUTPUTS]):
            if _is_picture(output["path"], output["size"]):
                path = str(Path(spec.workdir, output["path"]))
                finding = protocol.OutputFinding(
                    uuid=result["uuid"], output=index, size=output["size"]
                )
                self._waiting.append(Wanted(finding, path, spec, thumbnail=True))
                self._changed.set()

    def trees_awaited(self) -> dict[str, str]:
        """The travelling grants whose pictures wait here, each with its tree."""
        waiting = (*self._reading, *self._waiting)
        return {each.finding["uuid"]: each.spec.tree for each in waiting if each.spec.tree}

    def _want_read(self, spec: Spec, finding: protocol.OutputFinding, path: str) -> None:
        """For a picture that was missed, as when the agent stopped before its turn."""
        wanted = Wanted(finding, path, spec, thumbnail=False)
        if _is_picture(path, finding["size"]) and wanted.key not in self._given_up:
            self._unread[wanted.key] = wanted
            self._changed.set()

    def _report(self, finding: protocol.OutputFinding) -> None:
        self._findings.append(finding)
        self._on_news()

    def add_to(self, report: protocol.ReportMessage) -> None:
        if self._unsent:
            report["thumbnails"], self._unsent = self._unsent, []
            self._changed.set()
        if self._findings:
            report["findings"] = self._findings[:FINDINGS_PER_REPORT]
            del self._findings[:FINDINGS_PER_REPORT]
        if self._findings:
            asyncio.get_running_loop().call_soon(self._on_news)

    async def run(self) -> None:
        await asyncio.gather(self._read_pictures(), self.rechecks.run())

    async def _read_pictures(self) -> None:
        try:
            while True:
                while (self._waiting or self._unread) and len(self._unsent) < MOST_UNSENT:
                    wanted = self._waiting.popleft() if self._waiting else self._unread.popitem()[1]
                    self._reading = [wanted]
                    await self._read(wanted)
                    self._reading = []
                    self._unread.pop(wanted.key, None)
                self._changed.clear()
                try:
                    async with asyncio.timeout(IDLE_SECONDS if self._helper.is_running else None):
                        await self._changed.wait()
                except TimeoutError:
                    self._helper.stop()
        finally:
            self._helper.stop()

    async def _read(self, wanted: Wanted) -> None:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                answer = await self._helper.ask(wanted.spec, wanted.question)
        except (OSError, ValueError, EOFError, asyncio.LimitOverrunError) as error:
            self._helper.stop()
            answer = {"problem": f"the process that reads it failed ({type(error).__name__})"}
        if "problem" in answer:
            logger.info("No thumbnail of %r: %a", wanted.path, answer["problem"])
        if "content" not in answer:
            self._given_up.append(wanted.key)
            return
        finding = wanted.finding.copy()
        finding["content"] = answer["content"]
        if "brightness" in answer:
            finding["brightness"] = answer["brightness"]
        if "data" in answer:
            uuid, output = wanted.key
            self._unsent.append({"uuid": uuid, "output": output, "data": answer["data"]})
        self._report(finding)
