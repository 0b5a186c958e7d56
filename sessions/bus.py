"""NOTIFY wakes, tables tell: messages carry ids only, and a lost one costs only a delay."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable

import psycopg
from django.db import connection

CYCLE_CHANNEL = "farm_cycle"
NEWS_CHANNEL = "farm_news"
IDS_PER_MESSAGE = 380  # A payload holds 8,000 bytes, and an id with its comma up to 20.

Subscriber = Callable[[set[int] | None], None]

log = logging.getLogger(__name__)


def notify(*, cycle: bool = False, **topics: Iterable[int]) -> None:
    """Wake the scheduler, and tell web processes what changed, when the transaction commits.

    Topics: ``sessions``, ``hosts``, ``events``, ``tokens``, ``users``, ``limits``, ``pools``,
    ``logs`` (grant ids), ``heartbeats`` (busy hosts that have just reported), ``progress``
    (sessions), ``orders`` (hosts with grants to start or stop) and ``review`` (hosts whose running
    grants changed).
    """
    messages = [(CYCLE_CHANNEL, "")] if cycle else []
    for topic, values in topics.items():
        ids = list(set(values))
        for start in range(0, len(ids), IDS_PER_MESSAGE):
            text = ",".join(map(str, ids[start : start + IDS_PER_MESSAGE]))
            messages.append((NEWS_CHANNEL, f"{topic}:{text}"))
    if messages:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT " + ", ".join(["pg_notify(%s, %s)"] * len(messages)),
                [part for message in messages for part in message],
            )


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
