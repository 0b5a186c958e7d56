"""Runs forecasts in a child process, so that they never hold up a server process's own work.

The child is started by the first call, and ended after a while without one. One that dies or
hangs is replaced, and fails at most the call that it was making.
"""

import logging
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, TypeVar

import psutil
from rest_framework.exceptions import APIException

from sessions.common.queries import release_connection

T = TypeVar("T")
Call = tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]

IDLE_FOR = 120.0  # Seconds without a call, after which the child's memory is given back.
LONGEST_WAIT = 60.0  # For a caller. The call itself goes on, for those who ask later.
LONGEST_CALL = 600.0
STILL_FOR = 15  # Seconds in a call without using the CPU, after which the child counts as hung.

log = logging.getLogger(__name__)


class ForecastUnavailable(APIException):
    status_code = 503
    default_code = "forecast_unavailable"
    default_detail = "The forecast is still being worked out. Ask again in a moment."


class ForecasterEnded(ForecastUnavailable):
    default_detail = "The forecast's process ended. Ask again."


class Child:
    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "layers.forecaster.child", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Out of Ctrl-C's reach, and with a priority of its own.
            )

    @property
    def is_stopped(self) -> bool:
        return self._pipe.closed

    def call(self, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        try:
            self._pipe.send((function, arguments))
            self._wait()
            result, refusal = self._pipe.recv()
        except (EOFError, OSError, psutil.Error) as error:
            has_hung = isinstance(error, TimeoutError)
            log.warning("The forecast's process %s", "hung" if has_hung else "ended")
            self.stop()
            if has_hung:
                raise ForecastUnavailable("The forecast's process hung. Ask again.") from None
            raise ForecasterEnded from None
        if refusal:
            raise refusal
        return result

    def _wait(self) -> None:
        watched, deadline = psutil.Process(self._process.pid), time.monotonic() + LONGEST_CALL
        used, still_for = None, 0
        while not self._pipe.poll(1):
            before, used = used, watched.cpu_times()[:2]
            # Counted, so that this process's own pauses accuse nobody.
            still_for = still_for + 1 if used == before else 0
            if still_for >= STILL_FOR or time.monotonic() > deadline:
                raise TimeoutError

    def stop(self) -> None:
        with self._process:
            self._process.kill()
        self._pipe.close()


class Forecaster:
    """Calls take turns. Each is a module's function, safe to repeat, with picklable values."""

    def __init__(self) -> None:
        self.is_child = False
        self._calls: queue.SimpleQueue[Call] | None = None

    @property
    def is_of_a_server(self) -> bool:
        """Only servers and their children share forecasts."""
        return self.is_child or self._calls is not None

    def keep_apart(self) -> None:
        """For a server process. Any other, such as a shell, makes the calls itself."""
        self._calls = queue.SimpleQueue()
        threading.Thread(target=_hand_over, args=[self._calls], daemon=True).start()

    def start(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        future: Future[T] = Future()
        if self._calls is None:
            future.set_result(function(*arguments))
        else:
            self._calls.put((future, function, arguments))
        return future

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        future = self.start(function, *arguments)
        try:
            return result_of(future)
        finally:
            future.cancel()  # Unless it has begun: nobody else wants its result.


def result_of(future: Future[T], timeout: float = LONGEST_WAIT) -> T:
    """Waits without a database connection. Raises `ForecastUnavailable`, or the call's refusal."""
    if not future.done():
        release_connection()
    with suppress(TimeoutError):
        return future.result(max(timeout, 0))
    raise ForecastUnavailable


def _hand_over(calls: queue.SimpleQueue[Call]) -> None:
    child = None
    while True:
        try:
            future, function, arguments = calls.get(timeout=IDLE_FOR if child else None)
        except queue.Empty:
            assert child
            child.stop()
            child = None
            continue
        if future.set_running_or_notify_cancel():
            try:
                if child and not child.is_stopped:
                    with suppress(ForecasterEnded):  # It may have been killed while it was idle.
                        future.set_result(child.call(function, arguments))
                if not future.done():
                    child = Child()
                    future.set_result(child.call(function, arguments))
            except Exception as error:
                future.set_exception(error)
        del future  # A large result must not outlive its use.


forecaster = Forecaster()
