"""One task for each web process: it turns the bus's news into fresh regions, within a budget."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Set
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from channels.db import DatabaseSyncToAsync
from django.core.exceptions import PermissionDenied
from django.http import Http404

from farmsite.dashboard.live.pages import Interests, Rendered, page_at
from sessions.access.actors import Actor
from sessions.common.bus import listener

logger = logging.getLogger(__name__)

TOPICS = (
    "attention",
    "usage",
    "sessions",
    "hosts",
    "logs",
    "events",
    "heartbeats",
    "progress",
    "limits",
    "pools",
    "forecast",
)
CLOCK_TICK = 10.0  # Seconds. The topic "clock" is for what time alone changes.
ROUND_GAP = 0.25  # Seconds between two updates of a page, at least.
RENDER_SHARE = 0.1  # Of the clock, however many browsers watch and however much changes.
RENDER_BURST = 1.0  # Seconds of rendering that a quiet spell saves up.

# Channels' own database thread is shared by every socket, agents' included.
_thread = ThreadPoolExecutor(1, thread_name_prefix="dashboard")


async def in_render_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    call = DatabaseSyncToAsync(function, thread_sensitive=False, executor=_thread)
    return await call(*arguments)


class Watcher:
    """One browser's view of one URL. However much it misses, it holds only the regions' names."""

    def __init__(
        self, url: str, actor: Actor, send: Callable[[dict[str, Any]], Awaitable[None]]
    ) -> None:
        page = page_at(url, actor)
        self.url = url
        self.actor = actor
        self.send = send
        self.key: Hashable = (url, page.audience)
        self.outdated = set(page.regions)
        self.ready = True  # It has shown all that it was sent.
        self._shown: dict[str, Rendered] = {}
        self._rendering: set[str] = set()
        self._news_meanwhile: list[tuple[str, Set[int] | None]] = []

    def notice(self, topic: str, ids: Set[int] | None) -> None:
        if self._rendering:
            # A rendering under way may turn out to depend on this, and to have missed it.
            self._news_meanwhile.append((topic, ids))
        self.outdated.update(
            name for name, shown in self._shown.items() if _concerns(shown.on, topic, ids)
        )

    def begin(self) -> set[str]:
        self._rendering, self.outdated = self.outdated, set()
        return self._rendering

    async def finish(self, fresh: dict[str, Rendered] | None) -> None:
        """Send what differs from the screen. Without `fresh`, say that the page is stale."""
        names, self._rendering = self._rendering, set()
        news, self._news_meanwhile = self._news_meanwhile, []
        if fresh is None:
            self.ready = False
            await self.send({"type": "failed"})
            return
        changed = [
            fresh[name].html
            for name in names
            if name not in self._shown or self._shown[name].html != fresh[name].html
        ]
        self._shown.update({name: fresh[name] for name in names})
        for topic, ids in news:
            self.notice(topic, ids)
        if changed:
            self.ready = False
            await self.send({"type": "regions", "url": self.url, "regions": changed})


def _concerns(interests: Interests, topic: str, ids: Set[int] | None) -> bool:
    if topic not in interests:
        return False
    wanted = interests[topic]
    return wanted is None or ids is None or not wanted.isdisjoint(ids)


def _render(url: str, actor: Actor, names: set[str]) -> dict[str, Rendered] | None:
    try:
        page = page_at(url, actor)
        return {name: page.render_region(name) for name in names}
    except (Http404, PermissionDenied):
        return None
    except Exception:
        logger.exception("Could not render %r", url)
        return None


class PageHub:
    """Listens and renders only while somebody watches."""

    def __init__(self) -> None:
        self._watchers: set[Watcher] = set()
        self._wake = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._credit = RENDER_BURST
        self._credited_at = time.monotonic()

    def add(self, watcher: Watcher) -> None:
        self._watchers.add(watcher)
        if self._task is None or self._task.done():
            self._wake = asyncio.Event()
            self._task = asyncio.create_task(self._run())
        self.wake()

    def remove(self, watcher: Watcher) -> None:
        self._watchers.discard(watcher)
        self.wake()

    def wake(self) -> None:
        self._wake.set()

    def notice_from_any_thread(self, topic: str) -> None:
        """For news that only this process has."""
        if self._task and not self._task.done():
            self._task.get_loop().call_soon_threadsafe(self._notice, topic, None)

    def _notice(self, topic: str, ids: Set[int] | None) -> None:
        for watcher in self._watchers:
            watcher.notice(topic, ids)
        self.wake()

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(CLOCK_TICK)
            self._notice("clock", None)

    async def _run(self) -> None:
        clock = asyncio.create_task(self._tick())
        stops = [listener.subscribe(topic, partial(self._notice, topic)) for topic in TOPICS]
        try:
            while self._watchers:
                await self._wake.wait()
                self._wake.clear()
                groups: dict[Hashable, list[Watcher]] = defaultdict(list)
                for watcher in self._watchers:
                    if watcher.ready and watcher.outdated:
                        groups[watcher.key].append(watcher)
                for group in groups.values():
                    await self._refresh(group)
                if groups:
                    await asyncio.sleep(ROUND_GAP)
        finally:
            clock.cancel()
            for stop in stops:
                stop()

    async def _refresh(self, group: list[Watcher]) -> None:
        names = {name for watcher in group for name in watcher.begin()}
        began = time.monotonic()
        fresh = await in_render_thread(_render, group[0].url, group[0].actor, names)
        cost = time.monotonic() - began
        for watcher in group:
            await watcher.finish(fresh)
        await asyncio.sleep(self._spend(cost))

    def _spend(self, cost: float) -> float:
        """How long to rest after `cost` seconds of rendering."""
        now = time.monotonic()
        earned = (now - self._credited_at) * RENDER_SHARE
        self._credited_at = now
        # One stalled query must not freeze every page for ten times as long again.
        self._credit = min(RENDER_BURST, self._credit + earned) - min(cost, RENDER_BURST / 2)
        return max(0.0, -self._credit / RENDER_SHARE)


hub = PageHub()
