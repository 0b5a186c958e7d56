"""The worker of a step's slot. It enters the environments once, and runs a task for each frame."""

import logging
import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from threading import Event
from typing import Any

from openjd.model import RevisionExtensions
from openjd.sessions import (
    LOG,
    ActionState,
    LogContent,
    PathFormat,
    PathMappingRule,
    Session,
    SessionState,
)

from farmsite.agent.openjd.starting import failure_line, take_plan
from layers.jobfile.openjd.paths import pure
from layers.jobfile.openjd.steps import OpenJDStep, unpack
from sessions.protocol import OpenJD

POLL_SECONDS = 0.1
FAIL_PREFIX = "openjd_fail: "
_LIKE_AN_ANSWER = re.compile(
    r"(?:\A|(?<=[\r\n]))(?=(?:\x1b\[[0-9;?]*[A-Za-z])*FARM_(?:DONE|FAILED))"
)


class TaskFailed(Exception):
    def __init__(self, sentence: str, cause: str = "failed", exit_code: int | None = None) -> None:
        super().__init__(sentence)
        self.line = failure_line(cause, exit_code, sentence)


class Printer(logging.Handler):
    """The frame's log. It sees lines once they are redacted; a session's status does not."""

    def __init__(self) -> None:
        super().__init__()
        self.complaint = ""

    def emit(self, record: logging.LogRecord) -> None:
        content = getattr(record, "openjd_log_content", None)
        if content == LogContent.HOST_INFO:
            return
        text = record.getMessage()
        if text.startswith(FAIL_PREFIX) or record.levelno >= logging.ERROR:
            self.complaint = text.removeprefix(FAIL_PREFIX)
        self.say(_LIKE_AN_ANSWER.sub(" ", text))

    def say(self, text: str) -> None:
        sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
        sys.stdout.buffer.flush()


class Worker:
    def __init__(self, plan: OpenJD, printer: Printer) -> None:
        self._step = OpenJDStep(unpack(plan["step"]))
        self._printer, self._grace = printer, timedelta(seconds=plan["grace"])
        self._news = Event()
        self._entered: list[tuple[str, str, Any]] = []  # Identifier, name and symbols.
        self._has_entered = False
        self.is_stopped = False
        description = self._step.description
        templates = description.job, *description.environments
        extensions = {
            str(getattr(name, "value", name))
            for each in templates
            for name in each.extensions or ()
        }
        self._session = Session(
            session_id=f"job{os.environ['FARM_JOB_ID']}-",
            job_parameter_values=description.values,
            job_name=str(description.job.name),
            path_mapping_rules=self._path_rules(plan),
            callback=lambda *_: self._news.set(),
            session_root_directory=Path(os.environ["FARM_SCRATCH"]),
            revision_extensions=RevisionExtensions(
                spec_rev=description.job.revision, supported_extensions=extensions
            ),
        )
        self._symbols = description.symbols[self._step.step.name]

    def _path_rules(self, plan: OpenJD) -> list[PathMappingRule]:
        """The folders that travelled, and the farm's path mappings for all else."""
        pairs = []
        if travelling := self._step.source.get("travelling"):
            root = pure(travelling["root"])
            pairs = [(root / folder, Path.cwd() / folder) for folder in travelling["folders"]]
        travelled = [source for source, _ in pairs]
        for is_windows, written, target in plan["roots"]:
            source = PureWindowsPath(written) if is_windows else PurePosixPath(written)
            if not any(
                type(each) is type(source) and source.is_relative_to(each) for each in travelled
            ):
                pairs.append((source, Path(target)))
        return [
            PathMappingRule(
                source_path_format=(
                    PathFormat.WINDOWS if isinstance(source, PureWindowsPath) else PathFormat.POSIX
                ),
                source_path=source,
                destination_path=target,
            )
            for source, target in pairs
        ]

    def run(self, numbers: range) -> None:
        step = self._step.step
        travelling = self._step.source.get("travelling")
        for folder in travelling["made"] if travelling else ():
            Path(folder).mkdir(parents=True, exist_ok=True)
        if not self._has_entered:
            self._has_entered = True
            self._enter()
        for number in numbers:
            try:
                values = self._step.tasks.of_frame(number)
            except LookupError as error:
                raise TaskFailed(str(error)) from None
            start = partial(
                self._session.run_task,
                step_script=step.script,
                task_parameter_values=values,
                step_name=step.name,
                resolved_symtab=self._symbols,
            )
            self._perform("The task", start)

    def _enter(self) -> None:
        description, step = self._step.description, self._step.step
        outer = [each.environment for each in description.environments]
        outer += description.job.jobEnvironments or ()
        for index, environment in enumerate([*outer, *(step.stepEnvironments or ())]):
            is_steps = index >= len(outer)
            symbols = self._symbols if is_steps else None
            self._entered.append((str(index), environment.name, symbols))
            start = partial(
                self._session.enter_environment,
                environment=environment,
                identifier=str(index),
                step_name=step.name if is_steps else None,
                resolved_symtab=symbols,
            )
            self._perform(f"Entering the environment {environment.name}", start)

    def close(self) -> bool:
        """Exits every environment that it began to enter. Returns whether all went well."""
        went_well = True
        for identifier, name, symbols in reversed(self._entered):
            if identifier not in self._session.environments_entered:
                continue
            start = partial(
                self._session.exit_environment, identifier=identifier, resolved_symtab=symbols
            )
            try:
                self._perform(f"Exiting the environment {name}", start, may_stop=False)
            except TaskFailed as failure:
                went_well = False
                self._printer.say(f"Error: {failure}")
        self._session.cleanup()
        return went_well

    def _perform(self, what: str, start: Callable[[], object], *, may_stop: bool = True) -> None:
        session, is_cancelled = self._session, False
        if may_stop and self.is_stopped:
            raise TaskFailed(f"{what} was cancelled.")
        self._printer.complaint = ""
        start()
        while session.state in (SessionState.RUNNING, SessionState.CANCELING):
            if may_stop and self.is_stopped and not is_cancelled:
                is_cancelled = True
                with suppress(RuntimeError):  # It has just ended.
                    session.cancel_action(time_limit=self._grace)
            self._news.wait(POLL_SECONDS)
            self._news.clear()
        status = session.action_status
        assert status
        if status.state == ActionState.SUCCESS:
            return
        if status.state == ActionState.TIMEOUT:
            raise TaskFailed(f"{what} ran past its timeout.", "timeout", status.exit_code)
        how = f"exited with {status.exit_code}" if status.exit_code else "failed"
        why = self._printer.complaint.rstrip(".")
        raise TaskFailed(f"{what} {how}{why and ': '}{why}.", exit_code=status.exit_code)


class Stopped(BaseException):
    """The farm stopped the worker while it waited for a line."""


def main() -> None:
    printer = Printer()
    LOG.addHandler(printer)
    LOG.propagate = False
    worker, is_waiting = Worker(take_plan(), printer), False

    def stop(*_: object) -> None:
        worker.is_stopped = True
        if is_waiting:
            raise Stopped

    signal.signal(getattr(signal, "SIGBREAK", signal.SIGTERM), stop)
    try:
        while not worker.is_stopped:
            is_waiting = True
            line = sys.stdin.readline()
            is_waiting = False
            if not line:
                break
            first, last, step = map(int, line.split())
            worker.run(range(first, last + 1, step))
            if not worker.is_stopped:
                printer.say("FARM_DONE")
    except Stopped:
        is_waiting = False
    except TaskFailed as failure:
        if not worker.is_stopped:
            printer.say(failure.line)
    finally:
        went_well = worker.close()
    sys.exit(0 if went_well else 1)
