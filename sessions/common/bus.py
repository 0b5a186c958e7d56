"""LISTEN/NOTIFY between processes. Messages carry only ids, so a lost one costs only a delay."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

import psycopg
from django.db import connection

from sessions.common.queries import Queries, json_rows

CYCLE_CHANNEL = "farm_cycle"
ONLY_REPORTS = "reports"  # The payload that says that nothing but the inbox has changed.
NEWS_CHANNEL = "farm_news"
IDS_PER_MESSAGE = 380  # A payload holds 8,000 bytes, and an id with its comma up to 20.

Subscriber = Callable[[set[int] | None], None]

log = logging.getLogger(__name__)
sql = Queries(Path(__file__).parents[1] / "sql/bus.sql")


@dataclass
class _News:
    cycle: bool = False
    topics: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))


_gathered: ContextVar[_News | None] = ContextVar("gathered", default=None)


def notify(*, cycle: bool = False, **topics: Iterable[int]) -> None:
    """Wake the scheduler, and tell web processes what changed, when the transaction commits.

    Topics: ``sessions``, ``hosts``, ``events``, ``tokens``, ``users``, ``limits``, ``pools``,
    ``logs`` (grant ids), ``heartbeats`` (busy hosts that have just reported), ``progress``
    (sessions), ``orders`` (hosts with grants to start or stop), ``review`` (hosts whose running
    grants changed), ``rechecks`` (grants whose outputs someone is looking at) and ``forecast``.
    """
    if (news := _gathered.get()) is None:
        _send(cycle, topics)
        return
    news.cycle |= cycle
    for topic, ids in topics.items():
        news.topics[topic].update(ids)


@contextmanager
def gathering_news() -> Iterator[None]:
    """Send all the block's notifications in one statement, as it ends."""
    token = _gathered.set(news := _News())
    try:
        yield
    finally:
        _gathered.reset(token)
    _send(news.cycle, news.topics)


def _send(cycle: bool, topics: Mapping[str, Iterable[int]]) -> None:
    messages = [{"channel": CYCLE_CHANNEL, "payload": ""}] if cycle else []
    for topic, values in topics.items():
        ids = list(set(values))
        for start in range(0, len(ids), IDS_PER_MESSAGE):
            text = ",".join(map(str, ids[start : start + IDS_PER_MESSAGE]))
            messages.append({"channel": NEWS_CHANNEL, "payload": f"{topic}:{text}"})
    if messages:
        sql.send(rows=json_rows(messages))


class Listener:
    """A web process's one LISTEN connection, fanned out to its own consumers."""

    def __init__(self) -> None:
        self._subscribers: dict[str, set[Subscriber]] = defaultdict(set)

    def subscribe(self, topic: str, subscriber: Subscriber) -> Callable[[], None]:
        """The subscriber gets the ids that changed, or None if news may have been missed."""
        self._subscribers[topic].add(subscriber)
        return lambda: self._subscribers[topic].discard(subscriber)

    async def run(self) -> None:
        parameters = connection.get_connection_params()
        del parameters["cursor_factory"], parameters["context"]
        while True:
            try:
                database = await psycopg.AsyncConnection.connect(**parameters, autocommit=True)
                async with database:
                    await database.execute(f"LISTEN {NEWS_CHANNEL}")
                    for topic in list(self._subscribers):
                        self._publish(topic, None)
                    async for message in database.notifies():
                        topic, _, ids = message.payload.partition(":")
                        self._publish(topic, set(map(int, ids.split(","))))
            except psycopg.OperationalError as error:
                log.debug("Not listening: %s", error)
                await asyncio.sleep(0.5)

    def _publish(self, topic: str, ids: set[int] | None) -> None:
        for subscriber in list(self._subscribers[topic]):
            try:
                subscriber(ids)
            except Exception:
                log.exception("A subscriber to %s failed", topic)


listener = Listener()
