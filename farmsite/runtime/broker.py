"""django-q2's database queue, woken by NOTIFY: polling it would be most of an idle farm's work."""

from typing import Any

from django.db import connection
from django_q.brokers.orm import ORM

CHANNEL = "farm_tasks"
LONGEST_WAIT = 30.0


class ListeningBroker(ORM):
    _listening: Any = None

    def enqueue(self, task: str) -> int:
        key = super().enqueue(task)
        connection.cursor().execute(f"NOTIFY {CHANNEL}")
        return key

    def dequeue(self) -> list[tuple[int, str]] | None:
        if tasks := super().dequeue():
            return tasks
        if self._listening is not connection.connection:
            connection.cursor().execute(f"LISTEN {CHANNEL}")
            self._listening = connection.connection
        else:
            list(self._listening.notifies(timeout=LONGEST_WAIT, stop_after=1))
        return None
