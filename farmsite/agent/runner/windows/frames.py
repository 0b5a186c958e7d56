"""The parent's back end: one frame's processes, in a job object named for its grant."""

import errno
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import win32api
import win32event
import win32process

from farmsite.agent.runner.parent.backend import OutputListener, Reading
from farmsite.agent.runner.parent.files import FrameFiles, append_to_log
from farmsite.agent.runner.parent.messages import Ending, FrameLimits, Start, failure_to_start
from farmsite.agent.runner.windows import commands, exit_codes, output, tokens
from farmsite.agent.runner.windows.jobs import KILLED, JobObject, os_errors
from farmsite.agent.runner.windows.tokens import OWN, WindowsAccount
from farmsite.agent.runner.windows.worker_input import WindowsInput

SHELL = str(Path(win32api.GetSystemDirectory(), "cmd.exe"))
LAST_OUTPUT_SECONDS = 2  # A service that it called may have been handed its pipe.

OnExit = Callable[[str, Ending], None]  # Called from any thread.


class NoWorkdir(Exception):
    pass


class WindowsProcesses:
    """It starts in a thread of its own, as a file server may hang."""

    def __init__(
        self,
        start: Start,
        files: FrameFiles,
        listener: OutputListener | None,
        on_exit: OnExit,
        call_soon: output.CallSoon,
    ) -> None:
        self._start, self._on_exit = start, on_exit
        self._account = WindowsAccount(*start["account"])
        self._job = JobObject(f"farmsite-{start['uuid']}", low_priority=start["low_priority"])
        if not start["low_priority"]:  # A weight would win it a share against the owner's work.
            share = start["millicores"] / 1000 / (os.cpu_count() or 1)
            self._job.set_weight(min(9, max(1, round(9 * share))))
        self._lock = Lock()
        self._is_paused = self._has_started = self._has_ended = False
        self._relay = output.Relay(listener.hear, call_soon) if listener else None
        self.input: WindowsInput | None = None
        if listener and listener.has_input:
            self.input = WindowsInput(partial(call_soon, listener.wake))
        hear = self._relay.put if self._relay else partial(append_to_log, files.log)
        from_frame, self._to_log = os.pipe()
        self._copier = Thread(target=output.copy, args=(from_frame, hear), daemon=True)
        self._copier.start()
        Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        ending: Ending
        try:
            process = self._create()
            win32event.WaitForSingleObject(process, win32event.INFINITE)
            ending = exit_codes.ending_of(win32process.GetExitCodeProcess(process))
        except NoWorkdir:
            ending = {"how": "no_workdir"}
        except Exception as error:
            ending = failure_to_start(error)
            if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.ENOEXEC):
                ending = {"how": "no_program", "detail": str(error.strerror).lower().rstrip(".")}
        with self._lock:
            self._end(ending)

    def _end(self, ending: Ending) -> None:
        if not self._has_ended:
            self._has_ended = True
            self._on_exit(self._start["uuid"], ending)

    def _create(self) -> Any:
        workdir, env = self._start["workdir"], self._start["variables"]
        stdin = self.input.reading if self.input else os.open(os.devnull, os.O_RDONLY)
        with os.fdopen(self._to_log, "wb"), os.fdopen(stdin, "rb"), os_errors():
            token, _, desktop, *_ = tokens.rights_of(self._account)
            if self._account != OWN:
                tokens.make_private(self._start["scratch"], self._account)
            if workdir.startswith("\\\\"):
                tokens.allow_unc_workdirs(self._account)
            with tokens.acting_as(self._account):
                if not os.path.isdir(workdir):  # noqa: PTH112 (pathlib raises where it is closed)
                    raise NoWorkdir
                program, line = self._command_line()
            streams = (stdin, self._to_log, self._to_log)
            # Another account may have drives and shares that the agent lacks.
            with tokens.acting_as(self._account if self._account.name else OWN):
                process, thread = self._job.create_suspended(
                    program, line, env, workdir, streams, token, desktop
                )
            with self._lock:
                self._has_started = True
                if self._has_ended:
                    win32process.TerminateProcess(process, KILLED)
                elif self._is_paused:
                    self._job.suspend()
                win32process.ResumeThread(thread)
        return process

    def _command_line(self) -> tuple[str, str]:
        start, command = self._start, self._start["command"]
        if isinstance(command, str):
            if "\n" not in command.strip():
                return SHELL, commands.for_cmd(SHELL, command.strip())
            script = Path(start["scratch"], f"farmsite-{os.urandom(8).hex()}.cmd")
            with script.open("xb") as file:  # A slot's other commands share the folder.
                file.write(commands.batch_file(command))
            command = [str(script)]
        places = commands.candidates(command[0], start["workdir"], start["variables"])
        if not (program := next(filter(os.path.isfile, places), None)):
            raise FileNotFoundError(errno.ENOENT, "no such .exe, .com, .bat or .cmd file")
        return commands.for_program(SHELL, program, command[1:])

    def read_usage(self) -> Reading:
        return self._job.read_usage()

    def pause(self) -> None:
        with self._lock:
            self._is_paused = True
            self._job.suspend()

    def resume(self) -> None:
        with self._lock:
            self._is_paused = False
            self._job.resume()

    def terminate(self) -> None:
        if self._has_started:
            self._job.interrupt()
        else:
            self.kill()

    def kill(self) -> None:
        with self._lock:
            self._job.kill()
            if not self._has_started:
                self._end(exit_codes.ending_of(KILLED))

    def are_gone(self) -> bool:
        return not self._job.pids

    def close(self) -> None:
        if self.input:
            self.input.end()
        if self._relay:
            self._relay.deliver()  # Makes room for what is left in the pipe.
        self._copier.join(LAST_OUTPUT_SECONDS)
        if self._relay:
            self._relay.deliver()
        self._job.close()


class Frames:
    containment = "job_object"

    def __init__(self, on_exit: OnExit, call_soon: output.CallSoon) -> None:
        self._on_exit, self._call_soon = on_exit, call_soon

    def start(
        self, start: Start, files: FrameFiles, listener: OutputListener | None
    ) -> WindowsProcesses:
        return WindowsProcesses(start, files, listener, self._on_exit, self._call_soon)

    def adopt(self, job: FrameLimits, files: FrameFiles) -> None:
        """A frame dies with its parent."""
