"""A travelling frame's tree. The agent uses it as the frame's account, whatever links it holds."""

import errno
import os
from pathlib import Path

from farmsite.agent.runner.windows.tokens import WindowsAccount, acting_as


class WindowsFolder:
    def __init__(self, path: str, account: WindowsAccount) -> None:
        self.path = self.seen_as = path
        self._account = account
        # The prefix lifts the limit of 260 characters.
        self._top = Path(path if path.startswith("\\\\") else f"\\\\?\\{path}")

    def make(self) -> None:
        self.make_folder("")

    def make_folder(self, relative: str) -> None:
        with acting_as(self._account):
            (self._top / relative).mkdir(parents=True, exist_ok=True)

    def create(self, relative: str, executable: bool) -> int:
        path, flags = self._top / relative, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_BINARY
        with acting_as(self._account):
            try:
                return os.open(path, flags)
            except FileExistsError:
                path.unlink()
            except FileNotFoundError:
                path.parent.mkdir(parents=True)
            return os.open(path, flags)

    def remove(self, relative: str) -> None:
        with acting_as(self._account):
            (self._top / relative).unlink()

    def open(self, relative: str) -> int:
        with acting_as(self._account):
            return os.open(self._resolve(relative), os.O_RDONLY | os.O_BINARY)

    def files_at(self, relative: str) -> list[str]:
        with acting_as(self._account):
            if not (top := self._resolve(relative)).is_dir():
                return [relative]
            files = (path for path in top.rglob("*") if not path.is_dir())
            return sorted(f"{relative}/{path.relative_to(top).as_posix()}" for path in files)

    def close(self) -> None:
        """It keeps nothing open."""

    def _resolve(self, relative: str) -> Path:
        real = (self._top / relative).resolve()
        if not real.is_relative_to(self._top.resolve()):
            raise OSError(errno.EPERM, "it is a link that leads out of the job's files")
        return real
