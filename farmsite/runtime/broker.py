"""django-q2's database queue, woken by NOTIFY: polling it would be most of an idle farm's work.

Its times are the database's, since a task may be queued on a machine whose clock is ahead.
"""

import secrets
import time
from datetime import timedelta
from typing import Any

import psycopg
from django.db import InterfaceError, OperationalError, connection
from django.db.models.functions import Now
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ

CHANNEL = "farm_tasks"
LONGEST_WAIT = 30.0
# Read only by this process's own workers: a canary that another's took would prove nothing.
CANARY_PREFIX = "canary-"
OWN_QUEUE = CANARY_PREFIX + secrets.token_hex(8)


class ListeningBroker(ORM):
    _listening: Any = None

    def enqueue(self, task: str) -> int:
        queued = self.get_connection().create(key=self.list_key, payload=task, lock=Now())
        connection.cursor().execute(f"NOTIFY {CHANNEL}")
        return queued.pk

    def dequeue(self) -> list[tuple[int, str]] | None:
        try:
            return self._take_or_wait()
        except (OperationalError, InterfaceError, psycopg.OperationalError):
            connection.close()  # django-q2 would rest for up to 20 s.
            time.sleep(0.5)
            return None

    def _take_or_wait(self) -> list[tuple[int, str]] | None:
        due = self.get_connection().filter(key__in=[self.list_key, OWN_QUEUE], lock__lte=Now())
        if task := due.order_by("pk").first():
            won = due.filter(pk=task.pk).update(lock=Now() + timedelta(seconds=Conf.RETRY))
            return [(task.pk, task.payload)] if won else None
        if self._listening is not connection.connection:
            connection.cursor().execute(f"LISTEN {CHANNEL}")
            self._listening = connection.connection
        else:
            list(self._listening.notifies(timeout=LONGEST_WAIT, stop_after=1))
        return None


def forget_old_canaries() -> None:
    """Those that dead processes left."""
    canaries = OrmQ.objects.filter(key__startswith=CANARY_PREFIX)
    canaries.filter(lock__lt=Now() - timedelta(minutes=1)).delete()
