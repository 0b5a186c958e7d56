"""Kills fenced frames when the lease runs out. A process of its own, as the agent may be gone.

It leaves once the agent has closed its standard input and no fenced frame is running.
"""

import select
import signal
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path

from farmsite.agent import trees, wrapper
from farmsite.agent.home import FrameFiles

POLL_SECONDS = 0.25
LEASE_FILE = "lease"
DEADLINE = struct.Struct("d")


def now() -> float:
    """A clock that every process shares, and that counts time spent suspended."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def seconds_left(folder: Path) -> float:
    try:
        return DEADLINE.unpack((folder / LEASE_FILE).read_bytes())[0] - now()
    except (OSError, struct.error):
        return 0


def kill(folder: Path, uuids: set[str]) -> None:
    wrappers = trees.find_wrappers()
    for uuid in uuids & wrappers.keys():
        files = FrameFiles(folder, uuid)
        if wrapper.read_status(files) is None:
            with suppress(OSError), Path(files.fence).open("r+b") as file:
                file.truncate(1)  # Needs no room on a full disk.
    sessions = {uuid: wrappers[uuid].pid if uuid in wrappers else None for uuid in uuids}
    census = trees.Census()
    while True:
        found = census.take(sessions)
        processes = [process for uuid in uuids for process in found[uuid]]
        trees.send_signal(processes, signal.SIGKILL)
        if not processes or seconds_left(folder) > 0:
            return
        time.sleep(0.02)


def watch(folder: Path) -> None:
    has_agent = True
    fenced: set[str] = set()
    killed: set[str] = set()
    while True:
        if folder.exists():  # If its state was deleted, what it last held is still to be fenced.
            fenced = {path.stem for path in folder.glob("*.fence")}
        left = seconds_left(folder)
        if left <= 0 and fenced - killed:
            running = trees.find_wrappers().keys()
            kill(folder, fenced)
            # One that has neither a wrapper nor a status may be just about to start.
            killed = {
                uuid
                for uuid in fenced
                if uuid in running or wrapper.read_status(FrameFiles(folder, uuid))
            }
        pause = min(left, POLL_SECONDS) if left > 0 else POLL_SECONDS
        if has_agent:
            has_agent = not select.select([sys.stdin], [], [], pause)[0]
        elif not fenced or (left <= 0 and not fenced & trees.find_wrappers().keys()):
            return
        else:
            time.sleep(pause)


if __name__ == "__main__":
    watch(Path(sys.argv[1]))
