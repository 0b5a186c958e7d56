"""Keeps a home's processes running, and stops them in order."""

import fcntl
import json
import logging
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from farmsite.home import write_private
from farmsite.runtime import StartError

log = logging.getLogger(__name__)

TICK = 0.1
LONGEST_TICK = 0.3
STEADY_AFTER = 10
LONGEST_DELAY = 5


class Stopping(Exception):
    """The supervisor was asked to stop."""


@dataclass
class SupervisedProcess:
    name: str
    start: Callable[[], subprocess.Popen[bytes]]
    stop_with: signal.Signals = signal.SIGTERM
    patience: float = 10
    stage: int = 0  # Later stages stop first; one stage stops together.
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    restart_at: float = 0
    delay: float = 0


class Supervisor:
    """Inside `with`, it is the home's only supervisor, and signals end the block."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.record = home / "children.json"
        self.children: list[SupervisedProcess] = []
        self.signals_received = 0

    def __enter__(self) -> "Supervisor":
        self.lock = os.open(self.home / "up.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StartError(
                f"A farm is already running in {self.home}: stop it, or set another FARM_HOME."
            ) from None
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._on_signal)
        self._reclaim()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        for stage in sorted({child.stage for child in self.children}, reverse=True):
            self._stop([child for child in self.children if child.stage == stage])
        self.record.unlink(missing_ok=True)
        os.close(self.lock)
        return kind is Stopping

    def add(self, child: SupervisedProcess) -> subprocess.Popen[bytes]:
        self.children.append(child)
        return self._start(child)

    def run_until(self, condition: Callable[[], object], every: float = TICK) -> None:
        """Restart whatever dies until the condition holds. Raises `Stopping` on a signal."""
        ask_at = 0.0
        while not self.signals_received:
            if time.monotonic() >= ask_at:
                if condition():
                    return
                ask_at = time.monotonic() + every
            for child in self.children:
                self._revive(child)
            time.sleep(min(every, LONGEST_TICK))
        raise Stopping

    def run_for_ever(self) -> None:
        self.run_until(lambda: False, every=LONGEST_TICK)

    def _on_signal(self, *_: object) -> None:
        self.signals_received += 1

    def _start(self, child: SupervisedProcess) -> subprocess.Popen[bytes]:
        child.process, child.started_at = child.start(), time.monotonic()
        running = {
            each.name: {"pid": each.process.pid, "born": _born(each.process.pid)}
            for each in self.children
            if each.process
        }
        write_private(self.record, json.dumps({"home": str(self.home), "children": running}))
        return child.process

    def _revive(self, child: SupervisedProcess) -> None:
        now = time.monotonic()
        if child.process and (status := child.process.poll()) is not None:
            log.warning(
                "The %s process ended with status %s; starting it again", child.name, status
            )
            steady = now - child.started_at > STEADY_AFTER
            child.delay = 0 if steady else min(LONGEST_DELAY, child.delay * 2 or 0.2)
            child.process, child.restart_at = None, now + child.delay
        if child.process is None and now >= child.restart_at:
            try:
                self._start(child)
            except (OSError, StartError) as error:
                log.error("Could not start the %s process: %s", child.name, error)
                child.restart_at = now + LONGEST_DELAY

    def _stop(self, children: list[SupervisedProcess]) -> None:
        began = time.monotonic()
        running = [(child, child.process) for child in children if child.process]
        for child, process in running:
            process.send_signal(child.stop_with)
            process.send_signal(signal.SIGCONT)
        for child, process in running:
            try:
                process.wait(max(0, began + child.patience - time.monotonic()))
            except subprocess.TimeoutExpired:
                log.warning("The %s process did not stop; killing it", child.name)
                process.kill()
                process.wait()

    def _reclaim(self) -> None:
        """End what a killed supervisor left behind, the database last."""
        try:
            record = json.loads(self.record.read_text())
        except (OSError, ValueError):
            return
        if record["home"] != str(self.home):  # A copy of a home whose farm may still run.
            return
        for name, child in reversed(record["children"].items()):
            with suppress(psutil.Error):
                process = psutil.Process(child["pid"])
                if process.create_time() != child["born"]:
                    continue
                # SIGTERM leaves an agent's frames running, for its successor to adopt.
                process.send_signal(signal.SIGINT if name == "postgres" else signal.SIGTERM)
                deadline = time.monotonic() + 10
                while process.status() != psutil.STATUS_ZOMBIE:
                    if time.monotonic() > deadline:
                        process.kill()
                        break
                    time.sleep(TICK)


def _born(pid: int) -> float | None:
    with suppress(psutil.Error):
        return psutil.Process(pid).create_time()
    return None
