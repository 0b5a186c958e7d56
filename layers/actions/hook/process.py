"""Runs the site's hook in a new process, whose side is `farmsite/hooks/__main__.py`."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

from django.conf import settings

STARTING_SECONDS = 30
MAX_ANSWER_LENGTH = 200 * 2**20


@dataclass
class HookFailure(Exception):
    what: str  # For anyone to read, after "The submission hook".
    trace: str  # For admins.
    last_line: str = ""  # Of a traceback.


@dataclass
class HookRefusal(Exception):
    text: str
    index: int


def call_hook(jobs: list[dict[str, Any]], submission: dict[str, Any]) -> list[Any]:
    """The hook's result for each job. With no jobs, the hook is only imported."""
    timeout = settings.FARM_SUBMISSION_HOOK_TIMEOUT
    request = {"hook": settings.FARM_SUBMISSION_HOOK, "timeout": timeout}
    request |= {"jobs": jobs, "submission": submission}
    try:
        status, text = _run(json.dumps(request), STARTING_SECONDS + timeout * (len(jobs) + 1))
    except OSError as error:
        raise HookFailure("could not be started", str(error)) from None
    if text.startswith("Timeout") or status is None:
        raise HookFailure(f"took over {timeout:g} s", text)
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        raise HookFailure(f"ended with status {status} and no answer", text[:10_000]) from None
    if "raised" in answer:
        trace = answer["trace"].strip()
        raise HookFailure(f"raised {answer['raised']}", trace, trace.splitlines()[-1])
    if "refusal" in answer:
        raise HookRefusal(answer["refusal"], answer["index"])
    return answer["jobs"]


def hook_warning() -> str:
    """Why the hook cannot be imported, if there is one that cannot."""
    if not (name := settings.FARM_SUBMISSION_HOOK):
        return ""
    try:
        call_hook([], {})
        return ""
    except HookRefusal as refusal:
        cause = refusal.text
    except HookFailure as failure:
        cause = failure.last_line or f"It {failure.what}."
    return f"FARM_SUBMISSION_HOOK cannot be imported from {name}, so every job is refused. {cause}"


def _run(request: str, seconds: float) -> tuple[int | None, str]:
    """Run the hook's process. It uses files, since a child of the hook could hold a pipe open."""
    with TemporaryFile("w+") as asked, TemporaryFile("w+", errors="replace") as answered:
        asked.write(request)
        asked.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "farmsite.hooks", str(answered.fileno())],
            stdin=asked,
            stdout=2,  # What it prints goes to the log, and never into a command's output.
            pass_fds=[answered.fileno()],
            start_new_session=True,
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        if (status := process.returncode) != 0:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # With whatever it was waiting for.
            process.wait()
        answered.seek(0)
        return status, answered.read(MAX_ANSWER_LENGTH)
