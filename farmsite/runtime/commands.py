"""The commands process: a django-q2 cluster, and a watchdog that does not trust it.

django-q2 wedges while looking alive when an idle worker is killed, and leaves orphans when its
parent is. So it runs in a process group of its own, which is only ever replaced whole.
"""

import logging
import multiprocessing
import os
import signal
import threading
import uuid
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil
from django.conf import settings
from django.db import Error, connection
from django_q.cluster import Sentinel
from django_q.signals import post_execute_in_worker, pre_execute
from django_q.tasks import async_task

from farmsite.retention import schedule_retention
from farmsite.runtime.broker import OWN_QUEUE, ListeningBroker, forget_old_canaries
from farmsite.runtime.burst import keep_burst_process
from farmsite.wrangling.deadlines.watch import DeadlineWatch
from layers.commands.queue import requeue_stale
from layers.forecaster.process import forecaster
from layers.notifications.sending import enqueue_notifications
from layers.store.sharing import store_identity
from sessions.models import Service
from sessions.services import beat, join_farm
from sessions.usage.counting import enqueue_counting

log = logging.getLogger(__name__)
forking = multiprocessing.get_context("fork")

CANARY_EVERY = 5.0
STALLED_AFTER = 8.0
STOP_GRACE = 3


def canary() -> None:
    """A task that only proves that tasks run."""


def run_commands() -> None:
    """Run until SIGTERM or SIGINT."""
    join_farm(Service.Kind.COMMANDS, file_store=store_identity())
    connection.settings_dict["CONN_MAX_AGE"] = None  # Or every poll would connect anew.
    forecaster.keep_apart()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    reported = ""
    while not stopping.is_set():
        try:
            connection.ensure_connection()
            reported = ""
            schedule_retention()
            forget_old_canaries()
            _run_group(stopping)
        except Error as error:
            if reported != (reported := str(error).partition("\n")[0]):
                log.warning("The commands process lost the database: %s", reported)
        connection.close()
        stopping.wait(0.25)


def _run_group(stopping: threading.Event) -> None:
    connection.close()  # Children must not share its socket.
    progress, reporter = forking.Pipe(duplex=False)
    keeper = forking.Process(target=_keep_group, args=[reporter])
    keeper.start()
    assert keeper.pid
    try:
        busy: set[int] = set()
        _watch(progress, busy, keeper, stopping)
        _follow(progress, busy)
        if stopping.is_set() and busy:
            keeper.terminate()
            wait([keeper.sentinel], STOP_GRACE)
    finally:
        keeper.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(keeper.pid, signal.SIGKILL)
        keeper.join()
        progress.close()
        reporter.close()


def _watch(progress: Connection, busy: set[int], keeper: Any, stopping: threading.Event) -> None:
    """Return when asked to stop, or when the group must be replaced."""
    silent_for = -CANARY_EVERY  # No canary has been sent yet.
    canaries, deadlines = ListeningBroker(OWN_QUEUE), DeadlineWatch()
    while keeper.is_alive():
        # Counted, so that this process's own pauses accuse nobody.
        silent_for = 0 if _follow(progress, busy) else silent_for + CANARY_EVERY
        if any(_status(pid) == psutil.STATUS_STOPPED for pid in busy):
            break  # It may hold a job's lock, while the other workers hide the stall.
        if len(busy) >= settings.Q_CLUSTER["workers"]:  # type: ignore[operator]
            silent_for = 0  # Long tasks are not a stall; django-q2 times them out.
        else:
            async_task(f"{__name__}.canary", broker=canaries)
            enqueue_notifications()
            enqueue_counting()
        if silent_for > STALLED_AFTER:
            break
        if not silent_for:
            beat(Service.Kind.COMMANDS)
        requeue_stale()
        keep_burst_process()
        deadlines.start_if_due()
        if stopping.wait(CANARY_EVERY):
            return
    log.warning("The task queue's workers stalled; starting them again")


def _follow(progress: Connection, busy: set[int]) -> bool:
    """Bring the set of busy workers up to date. Returns whether any had news."""
    heard = progress.poll()
    while progress.poll():
        pid, working = progress.recv()
        (busy.add if working else busy.discard)(pid)
    busy -= {pid for pid in busy if _status(pid) in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)}
    return heard


def _status(pid: int) -> str:
    with suppress(psutil.Error):
        return psutil.Process(pid).status()
    return psutil.STATUS_DEAD


def _keep_group(reporter: Connection) -> None:
    """Lead the group, and take it down when the watchdog or django-q2's sentinel ends."""
    os.setsid()
    pre_execute.connect(lambda **_: reporter.send((os.getpid(), True)), weak=False)
    post_execute_in_worker.connect(lambda **_: reporter.send((os.getpid(), False)), weak=False)
    stop, started = forking.Event(), forking.Event()
    sentinel = forking.Process(target=Sentinel, args=(stop, started, uuid.uuid4()))
    watchdog = multiprocessing.parent_process()
    assert watchdog
    try:
        sentinel.start()
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        while sentinel.is_alive() and not wait([watchdog.sentinel, sentinel.sentinel], 10):
            pass
    finally:
        os.killpg(0, signal.SIGKILL)
