"""The scheduler process: stands by until it holds the advisory lock, then runs cycles."""

import signal
import threading
import time

import psycopg
from django.db import InterfaceError, OperationalError, connection

from sessions.bus import CYCLE_CHANNEL
from sessions.cycle import log, sql
from sessions.cycle.pace import TICK, Pace
from sessions.cycle.scheduler import Scheduler
from sessions.models import Service
from sessions.queries import keep_plans
from sessions.services import beat, forget_dead_services
from sessions.usage.samples import sample_usage
from sessions.usage.tallies import save_tallies

LEADER_LOCK = 0x4641524D
SAMPLE_EVERY = 55.0  # Under a minute, so that no minute is skipped.
FROZEN_AFTER = 10.0


def run_scheduler() -> None:
    """Run until SIGTERM or SIGINT. Closing the connection resigns."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    reported = ""
    while not stopping.is_set():
        try:
            if _stand_by(stopping):
                reported = ""
                _lead(stopping)
        except (OperationalError, InterfaceError, psycopg.OperationalError) as error:
            if reported != (reported := str(error).partition("\n")[0]):
                log.warning("The scheduler lost the database: %s", reported)
            stopping.wait(0.25)
        finally:
            connection.close()


def _stand_by(stopping: threading.Event) -> bool:
    holder, held_since = None, 0.0
    while not sql.try_to_lead(key=LEADER_LOCK)[0][0]:
        for pid, heard_from in sql.leader(key=LEADER_LOCK, within=FROZEN_AFTER):
            if pid != holder:
                holder, held_since = pid, time.monotonic()
            elif not heard_from and time.monotonic() - held_since > FROZEN_AFTER / 2:
                log.warning("Removing the leader, which has been silent for %d s", FROZEN_AFTER)
                sql.remove_leader(pid=pid)
        if stopping.wait(TICK / 2):
            return False
    return True


def _lead(stopping: threading.Event) -> None:
    locked = connection.connection
    locked.execute(f"LISTEN {CYCLE_CHANNEL}")
    log.info("This scheduler leads")
    forget_dead_services()
    scheduler, pace, next_sample = Scheduler(), Pace(), 0.0
    wakers: set[str] = set()
    # The lock lives as long as its backend, and Django would reconnect without it.
    while not stopping.is_set() and connection.connection is locked:
        turn, more = pace.turn(time.monotonic(), wakers, has_work=scheduler.has_work), False
        if turn.beat:
            beat(Service.Kind.SCHEDULER)
            save_tallies()
        if turn.cycle:
            keep_plans()
            more = scheduler.run_cycle(sweep=turn.sweep, only_reports=turn.only_reports)
        if time.monotonic() >= next_sample:
            next_sample = time.monotonic() + SAMPLE_EVERY
            sample_usage()
        wait = 0 if more else max(0, pace.next_tick - time.monotonic())
        wakers = {each.payload for each in locked.notifies(timeout=wait, stop_after=1)}
