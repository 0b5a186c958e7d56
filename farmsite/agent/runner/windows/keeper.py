"""Keeps an installed agent running, unseen: `python -m ... [service] HOME`.

It leaves when its service stops or its settings change, and the frames then run on for the next
agent. If the settings are removed, the frames are stopped first.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import IO, TypedDict

import servicemanager
import win32service
import win32serviceutil

from farmsite.agent.runner.windows.jobs import send_ctrl_c

NAME = "farmsite-agent"
SETTINGS = "installed.json"
LOG = "agent.log"
MOST_LOG_BYTES = 10 * 1024 * 1024
POLL_SECONDS = 0.5
RESTART_SECONDS = 5
SHUTDOWN_SECONDS = 15


class Settings(TypedDict):
    id: str  # New at each install, which tells the last one's keeper to leave.
    command: list[str]
    folder: str
    variables: dict[str, str]


def _read(home: Path) -> Settings | None:
    with suppress(FileNotFoundError):
        return json.loads((home / SETTINGS).read_bytes())
    return None


def _copy_lines(output: IO[bytes], log: Path) -> None:
    for line in output:
        with suppress(OSError), log.open("ab") as file:
            file.write(line)
        with suppress(OSError):
            if log.stat().st_size > MOST_LOG_BYTES:
                log.replace(log.with_suffix(".old.log"))


def keep(home: Path, stopped: Event) -> None:
    if not (settings := _read(home)):
        return

    def is_wanted(after: float) -> bool:
        with suppress(PermissionError):  # They are being replaced.
            return not stopped.wait(after) and _read(home) == settings
        return True

    while True:
        agent = subprocess.Popen(
            settings["command"],
            cwd=settings["folder"] if os.access(settings["folder"], os.F_OK) else home,
            env=os.environ | settings["variables"] | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            creationflags=subprocess.CREATE_NO_WINDOW,
        )
        Thread(target=_copy_lines, args=(agent.stdout, home / LOG), daemon=True).start()
        while agent.poll() is None and is_wanted(after=POLL_SECONDS):
            pass
        if agent.poll() is None and not (home / SETTINGS).exists():
            send_ctrl_c(agent.pid)
            with suppress(subprocess.TimeoutExpired):
                agent.wait(SHUTDOWN_SECONDS)
        agent.kill()
        if not (is_wanted(after=0) and is_wanted(after=RESTART_SECONDS)):
            return


class KeeperService(win32serviceutil.ServiceFramework):
    _svc_name_ = NAME
    stopped = Event()

    def SvcDoRun(self) -> None:
        keep(Path(sys.argv[-1]), self.stopped)

    def SvcStop(self) -> None:
        self.ReportServiceStatus(win32service.SERVICE_STOP_PENDING, SHUTDOWN_SECONDS * 1000)
        self.stopped.set()


if __name__ == "__main__":
    if sys.argv[1:-1] == ["service"]:
        servicemanager.Initialize(NAME, None)
        servicemanager.PrepareToHostSingle(KeeperService)
        servicemanager.StartServiceCtrlDispatcher()
    else:
        keep(Path(sys.argv[-1]), Event())
