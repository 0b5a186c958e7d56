"""The lists of a frame's files, from the server, and the landmarks of the jobs that came here."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from farmsite.agent.files.server import FileServer
from farmsite.agent.files.trees import Files
from sessions import protocol
from sessions.manifests import Entry

SHA256 = re.compile("[0-9a-f]{64}")
UNSAFE = re.compile(r"[\\:]|(^|/)[. ]*(/|$)")  # It could lead out of the tree, on some platform.
MOST_MANIFESTS = 3  # In memory. The largest takes about 40 MB.


def _checked(answer: Any) -> dict[str, Entry]:
    """Raises ValueError. These become the names of files, so the server is not taken on trust."""
    files = {row[0]: Entry(*row[:4]) for row in answer["files"]}
    for path in files:
        if UNSAFE.search(path):
            raise ValueError(f"the server's list holds the path {path!r}")
    if not all(SHA256.fullmatch(entry.sha256) for entry in files.values()):
        raise ValueError("the server's list holds something that is not a hash")
    return files


class Listings:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._manifests: dict[str, Files] = {}  # By digest, the least recently used first.
        self._lock = threading.Lock()  # Frames that start together read one copy.
        self._landmarks: list[str] = []  # The oldest first.
        with suppress(OSError, ValueError):
            self._landmarks = file.read_text(encoding="ascii").split()

    def of(self, files: protocol.Files, server: FileServer) -> tuple[Files, Files]:
        """The job's inputs, and the outputs of the frames that this one waits for."""
        inputs = server.insist(lambda: self._inputs(files["inputs"], server))
        if not files["upstream"]:
            return inputs, {}
        # Asked for every frame, and never kept: a retry upstream changes the answer.
        return inputs, _checked(server.insist(lambda: server.json("GET", "upstream/")))

    def _inputs(self, digest: str, server: FileServer) -> Files:
        with self._lock:
            if (files := self._manifests.pop(digest, None)) is None:
                files = _checked(server.json("GET", "manifest/"))
                self._remember(protocol.landmarks(files.values()))
            self._manifests[digest] = files
            if len(self._manifests) > MOST_MANIFESTS:
                del self._manifests[next(iter(self._manifests))]
        return files

    def landmarks(self, is_cached: Callable[[str], bool]) -> list[str]:
        return sorted(filter(is_cached, self._landmarks))

    def _remember(self, landmarks: list[str]) -> None:
        older = [name for name in self._landmarks if name not in landmarks]
        self._landmarks = [*older, *landmarks][-protocol.MOST_CACHED :]
        with suppress(OSError):
            self._file.write_text("\n".join(self._landmarks), encoding="ascii")
