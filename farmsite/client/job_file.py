"""Building a job file in Python."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

_TOKEN = r"(\$\{[^}]*\}?)|\{(?:frames|(?:frame|start|end|step)(?::[0-9]{1,2})?)\}"


class Job(dict[str, Any]):
    """A job file under construction. It takes the job file's keys, and is a dictionary of them."""

    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__({"name": name, "layers": [], **settings})

    def add_layer(
        self,
        name: str,
        command: str | Iterable[Any],
        *,
        frames: str | int | Iterable[int] = 1,
        **settings: Any,
    ) -> str:
        """Add a layer with the job file's keys. Returns its name, for another's `depends`."""
        if not isinstance(command, str):
            command = list(command)
        if not isinstance(frames, (str, int)):
            frames = range_text(frames)
        self["layers"].append({"name": name, "command": command, "frames": frames, **settings})
        return name


def literal(text: str | os.PathLike[str]) -> str:
    """A path or a name for a command or an output, in which `{frame}` and the like stay text."""
    return re.sub(_TOKEN, lambda found: found[1] or f"{{{found[0]}}}", os.fspath(text))


def range_text(frames: Iterable[int]) -> str:
    """Evenly rising runs are joined, which keeps a long range short."""
    runs: list[list[int]] = []
    for frame in frames:
        run = runs[-1] if runs else []
        if run and frame > run[-1] and (len(run) == 1 or frame - run[-1] == run[1] - run[0]):
            run.append(frame)
        else:
            runs.append([frame])
    return ",".join(
        f"{run[0]}-{run[-1]}x{run[1] - run[0]}" if len(run) > 1 else str(run[0]) for run in runs
    )
