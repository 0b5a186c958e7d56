"""The scheduler process: stands by until it holds the advisory lock, then runs cycles."""

import itertools
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db import InterfaceError, OperationalError, connection, connections
from django.db.backends.signals import connection_created

from sessions.common.bus import CYCLE_CHANNEL
from sessions.common.queries import keep_plans
from sessions.cycle import log, sql
from sessions.cycle.frozen import FrozenWatch
from sessions.cycle.restores import wait_for_agents
from sessions.cycle.scheduler import Scheduler
from sessions.cycle.timer import TICK, CycleTimer
from sessions.models import Service
from sessions.services import beat, forget_dead_services, join_farm
from sessions.usage.samples import sample_usage
from sessions.usage.tallies import save_tallies

LEADER_LOCK = 0x4641524D
SAMPLE_EVERY = 55.0  # Under a minute, so that no minute is skipped.
# A machine that vanishes closes no socket. With these, PostgreSQL frees its lock after 3 s.
KEEPALIVES = """
    SET tcp_keepalives_idle = 1; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 2;
    SET tcp_user_timeout = 3000
"""


def run_scheduler() -> None:
    """Run until SIGTERM or SIGINT. Closing the connection gives up the lead."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    join_farm(Service.Kind.SCHEDULER)
    threading.Thread(target=FrozenWatch().run, args=[stopping], daemon=True).start()
    reported = ""
    while not stopping.is_set():
        try:
            if _stand_by(stopping):
                reported = ""
                with without_reconnecting():
                    _lead(stopping)
        except (OperationalError, InterfaceError, psycopg.OperationalError) as error:
            if reported != (reported := str(error).partition("\n")[0]):
                log.warning("The scheduler lost the database: %s", reported)
            stopping.wait(0.25)
        finally:
            connection.close()


@contextmanager
def without_reconnecting() -> Iterator[None]:
    """The leader's lock ends with its connection, so Django must not silently open another."""
    leading = connections["default"]

    def refuse(connection: Any, **_: object) -> None:
        if connection is leading:
            connection.close()
            raise OperationalError("its connection, and with it the lead, is gone")

    connection_created.connect(refuse)
    try:
        yield
    finally:
        connection_created.disconnect(refuse)


def _stand_by(stopping: threading.Event) -> bool:
    """Wait for the leader's lock. Returns False if told to stop first."""
    for tries in itertools.count():
        if any(sql.try_to_lead.column(bool, key=LEADER_LOCK)):
            return True
        if not tries:
            log.info("This scheduler stands by")
        if tries % 2 == 0:
            beat(Service.Kind.STANDBY)
        if stopping.wait(TICK / 2):
            break
    return False


def _pause(seconds: float) -> None:
    beat(Service.Kind.SCHEDULER)
    time.sleep(seconds)


def _lead(stopping: threading.Event) -> None:
    locked = connection.connection
    locked.execute(KEEPALIVES)
    locked.execute(f"LISTEN {CYCLE_CHANNEL}")
    log.info("This scheduler leads")
    forget_dead_services()
    wait_for_agents(_pause)
    scheduler, timer, next_sample = Scheduler(), CycleTimer(), 0.0
    wakers: set[str] = set()
    while not stopping.is_set():
        due, more = timer.duties(time.monotonic(), wakers, has_work=scheduler.has_work), False
        if due.beat:
            beat(Service.Kind.SCHEDULER)
            save_tallies()
        if due.cycle:
            keep_plans()
            more = scheduler.run_cycle(sweep=due.sweep, only_reports=due.only_reports)
        if time.monotonic() >= next_sample:
            next_sample = time.monotonic() + SAMPLE_EVERY
            sample_usage()
        wait = 0 if more else max(0, timer.next_tick - time.monotonic())
        wakers = {each.payload for each in locked.notifies(timeout=wait, stop_after=1)}
