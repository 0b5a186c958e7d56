"""Calls the site's hook on some jobs, in a process of its own: no hang or exit harms the server.

It reads a request from its input, and writes an answer, both in JSON, to the file descriptor that
its argument names. A hook that runs out of time, or crashes Python, leaves its stack there instead.
"""

import faulthandler
import json
import os
import pkgutil
import sys
import traceback
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import IO, Any

from farmsite.hooks import Refusal, Submission


def load(name: str) -> Callable[..., Any]:
    """From `/path/file.py:function` or `package.module:function`."""
    path, _, function = name.rpartition(":")
    if name.endswith(".py"):
        raise ValueError(f"Name the function too, as in {name}:review.")
    if path.endswith(".py"):
        sys.path.append(str(Path(path).parent))  # For the files beside it.
        spec = spec_from_file_location("submission_hook", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        hook = getattr(module, function)
    else:
        hook = pkgutil.resolve_name(name)
    if not callable(hook):
        raise TypeError(f"{name} is not a function.")
    return hook


def answer(request: dict[str, Any], stack_file: IO[str]) -> str:
    def start_clock() -> None:
        faulthandler.dump_traceback_later(request["timeout"], exit=True, file=stack_file)

    jobs: list[Any] = []
    try:
        start_clock()
        hook = load(request["hook"])
        for job in request["jobs"]:
            start_clock()
            result = hook(job, Submission(**request["submission"]))
            jobs.append(job if result is None else result)
        return json.dumps({"jobs": jobs}, default=_as_json)
    except Refusal as refusal:
        return json.dumps({"refusal": str(refusal), "index": len(jobs)})
    except BaseException as error:
        return json.dumps({"raised": type(error).__name__, "trace": traceback.format_exc()})
    finally:
        faulthandler.cancel_dump_traceback_later()


def _as_json(value: Any) -> str:
    """A path or a time, as a job file would write it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"The hook returned a {type(value).__name__}, which a job file cannot hold.")


def main() -> None:
    sys.dont_write_bytecode = True  # A cache can hide an edit that is made within a second.
    with os.fdopen(int(sys.argv[1]), "w") as file:
        faulthandler.enable(file)
        file.write(answer(json.load(sys.stdin), file))
    sys.stdout.flush()
    os._exit(0)  # Without waiting for threads that the hook left running.


if __name__ == "__main__":
    main()
