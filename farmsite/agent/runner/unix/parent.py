"""The frames' parent on Linux and macOS.

    serve FOLDER LOCK [EPHEMERAL...]   its standard input is the socket on which agents connect
    clean-up FOLDER GROUPS [EPHEMERAL...]

The EPHEMERAL folders, of which the first is the agent's home, end with the agent, as its frames do.
"""

import os
import selectors
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE

import orjson

from farmsite.agent.runner.parent import scratch
from farmsite.agent.runner.parent.core import Parent
from farmsite.agent.runner.parent.messages import Message
from farmsite.agent.runner.unix import cgroups, cleanup, parents
from farmsite.agent.runner.unix.backend import UnixBackend

# A shell that waits, at almost no cost, for its input to close: that is, for the parent to die.
GUARD = "trap '' HUP INT TERM; read _; exec \"$@\""
MOST_UNSENT_BYTES = 1024 * 1024  # Beyond this, a frozen agent is sent only endings.


class UnixParent:
    def __init__(self, folder: str, ephemeral: list[str]) -> None:
        self._folder, self._ephemeral = folder, ephemeral
        self._selector = selectors.DefaultSelector()
        self._listener = socket.socket(fileno=0)
        self._agent: socket.socket | None = None
        self._received, self._unsent = b"", bytearray()
        self._woken, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        self._selector.register(
            self._woken, selectors.EVENT_READ, lambda: os.read(self._woken, 999)
        )
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)  # Frames would inherit SIG_IGN.
        cleanup.after_dead_parents(os.path.dirname(folder))
        name = os.path.basename(folder)
        self._groups = cgroups.Cgroups.open(name)
        self._backend = UnixBackend(self._groups, self._selector, self._wake)
        self._parent = Parent(name, cleanup.frames_folder(folder), self._backend, self._send)

    def run(self) -> None:
        guard = self._start_guard()
        self._accept()
        watched = self._selector.get_map()
        while True:
            self._collect()
            pause = self._parent.tick()
            self._backend.family.pause_those_asked()
            self._backend.starters.unstick()
            self._flush()
            if self._parent.is_done:
                break
            if (self._groups and self._groups.remove_idle()) or self._unsent:
                pause = 0.1 if pause is None else pause
            for key, _ in self._selector.select(pause):
                if watched.get(key.fd) is key:  # An earlier one may have closed it.
                    key.data()
        guard.kill()
        guard.wait()
        if self._groups:
            self._groups.close()
        for folder in (self._folder, *self._ephemeral):
            scratch.remove(folder)

    def _start_guard(self) -> subprocess.Popen[bytes]:
        groups = "\n".join(self._groups.top.folders if self._groups else ())
        with suppress(OSError), open(f"{self._folder}/{cleanup.GROUPS_FILE}", "w") as file:
            file.write(groups)
        clean_up = [sys.executable, "-P", "-m", parents.PROGRAM, "clean-up", self._folder, groups]
        command = ["/bin/sh", "-c", GUARD, "farmsite-guard", *clean_up, *self._ephemeral]
        started: SimpleQueue[subprocess.Popen[bytes] | OSError] = SimpleQueue()

        def start() -> None:
            try:
                started.put(subprocess.Popen(command, stdin=PIPE, stderr=DEVNULL, process_group=0))
            except OSError as error:
                started.put(error)

        self._backend.starters.put(start)  # A child of the main thread would pass for an orphan.
        if isinstance(guard := started.get(), OSError):
            raise guard
        return guard

    def _collect(self) -> None:
        for uuid, ending in self._backend.collect():
            self._parent.exited(uuid, ending)

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._waker, b".")

    def _accept(self) -> None:
        """One agent at a time, so that the next is greeted after all that the last one sent."""
        with suppress(KeyError):
            self._selector.unregister(self._listener)
        self._agent, _ = self._listener.accept()
        self._agent.setblocking(False)
        self._selector.register(self._agent, selectors.EVENT_READ, self._receive)
        self._parent.greet_agent()

    def _receive(self) -> None:
        assert self._agent
        try:
            data = self._agent.recv(64 * 1024)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._lose_agent(self._agent)
            return
        *lines, self._received = (self._received + data).split(b"\n")
        for message in map(orjson.loads, lines):
            if message["type"] == "adopt":
                cleanup.after_dead_parents(os.path.dirname(self._folder))
            if message["type"] not in ("start", "turn"):  # The answer may depend on what has ended.
                self._collect()
            self._parent.obey(message)

    def _lose_agent(self, agent: socket.socket) -> None:
        self._selector.unregister(agent)
        agent.close()
        self._agent, self._received, self._unsent = None, b"", bytearray()
        self._parent.has_agent = False
        self._selector.register(self._listener, selectors.EVENT_READ, self._accept)
        # The agent's standard error may be a pipe, whose reader waits for it to close.
        os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
        if self._groups:
            cgroups.return_controllers(self._groups.top.folders[0])
        if self._ephemeral:
            self._parent.kill_all()

    def _send(self, message: Message) -> None:
        if self._agent and (message["type"] != "usage" or len(self._unsent) < MOST_UNSENT_BYTES):
            self._unsent += orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)

    def _flush(self) -> None:
        if self._agent and self._unsent:
            with suppress(OSError):  # It is frozen, or `_receive` will find it gone.
                del self._unsent[: self._agent.send(self._unsent)]


def main(verb: str, folder: str, detail: str, *ephemeral: str) -> None:
    if verb == "serve":
        os.set_inheritable(int(detail), False)
        UnixParent(folder, list(ephemeral)).run()
        return
    cleanup.after_dead_parents(os.path.dirname(folder))
    cleanup.after(folder, detail.splitlines())  # Its folder may have been deleted.
    if ephemeral and parents.is_abandoned(f"{ephemeral[0]}/lock"):
        for each in ephemeral:
            scratch.remove(each)


if __name__ == "__main__":
    main(*sys.argv[1:])
