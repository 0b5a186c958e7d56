"""Checks that a frame made its declared outputs. These calls may block on a file server."""

import stat
from pathlib import Path

from sessions.protocol import Output


def fingerprint(path: Path) -> str | None:
    """Changes whenever the file is written, whatever the file server's clock says."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def fingerprints(workdir: str, paths: list[str]) -> dict[str, str]:
    return {path: found for path in paths if (found := fingerprint(Path(workdir, path)))}


def _size(path: Path) -> int | None:
    try:
        status = path.stat()
        is_empty_folder = stat.S_ISDIR(status.st_mode) and not any(path.iterdir())
    except (OSError, ValueError):
        return None
    return 0 if is_empty_folder else status.st_size


def inspect(workdir: str, paths: list[str], before: dict[str, str]) -> tuple[list[Output], str]:
    """The outputs' sizes, and a sentence on what is wrong with them, if anything."""
    outputs: list[Output] = []
    faults = []
    for path in paths:
        size = _size(Path(workdir, path))
        outputs.append({"path": path, "size": size})
        if not size:
            faults.append(f"{path} is {'missing' if size is None else 'empty'}")
        elif path in before and before[path] == fingerprint(Path(workdir, path)):
            faults.append(f"{path} is left from before: this attempt did not write it")
    if not faults:
        return outputs, ""
    others = f" ({len(faults)} of {len(paths)} outputs are wrong)" if len(faults) > 1 else ""
    return outputs, f"Exited with 0, but the output {faults[0]}{others}."
