"""A travelling frame's tree, as the agent uses it.

The agent has more rights than the frame, whose processes may be alive and may have left links.
So it steps down from the top one name at a time, and follows none.
"""

import errno
import os
import stat
from contextlib import suppress

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class UnixFolder:
    def __init__(self, path: str, seen_as: str, owner: tuple[int, ...]) -> None:
        """`owner` is the frame's user and group, if they are not the agent's."""
        self.path, self.seen_as = path, seen_as
        self._owner = owner
        self._last: tuple[str, int] | None = None  # A folder that is open.

    def make(self) -> None:
        with suppress(FileExistsError):
            os.mkdir(self.path, 0o700)
            if self._owner:
                os.chown(self.path, *self._owner)

    def make_folder(self, relative: str) -> None:
        self._enter(relative, make=True)

    def create(self, relative: str, executable: bool) -> int:
        parent, _, name = relative.rpartition("/")
        folder = self._enter(parent, make=True)
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if executable else 0o644
        try:
            file = os.open(name, flags, mode, dir_fd=folder)
        except FileExistsError:
            os.unlink(name, dir_fd=folder)
            file = os.open(name, flags, mode, dir_fd=folder)
        if self._owner:
            os.fchown(file, *self._owner)
        return file

    def remove(self, relative: str) -> None:
        parent, _, name = relative.rpartition("/")
        os.unlink(name, dir_fd=self._enter(parent))

    def open(self, relative: str) -> int:
        parent, _, name = self._resolve(relative).rpartition("/")
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # A pipe must not block.
        file = os.open(name, flags, dir_fd=self._enter(parent))
        status = os.fstat(file)
        if not stat.S_ISREG(status.st_mode):
            reason = "it is not a plain file"
        elif self._owner and status.st_uid != self._owner[0]:  # As with a hard link.
            reason = "it belongs to another account"
        else:
            return file
        os.close(file)
        raise OSError(errno.EPERM, reason)

    def files_at(self, relative: str) -> list[str]:
        try:
            top = self._enter(self._resolve(relative))
        except NotADirectoryError:
            return [relative]
        found = []
        for folder, folders, files, at in os.fwalk(dir_fd=top, onerror=_raise):
            links = [name for name in folders if stat.S_ISLNK(os.lstat(name, dir_fd=at).st_mode)]
            found += [os.path.normpath(f"{relative}/{folder}/{name}") for name in files + links]
        return sorted(found)

    def close(self) -> None:
        if self._last:
            os.close(self._last[1])
        self._last = None

    def _resolve(self, relative: str) -> str:
        """A link may lead to another file of the tree."""
        top = os.path.realpath(self.path)
        real = os.path.realpath(f"{top}/{relative}")
        if real.startswith(f"{self.seen_as}/"):
            real = os.path.realpath(top + real.removeprefix(self.seen_as))
        if not real.startswith(f"{top}/"):
            raise OSError(errno.EPERM, "it is a link that leads out of the job's files")
        return real.removeprefix(f"{top}/")

    def _enter(self, relative: str, *, make: bool = False) -> int:
        if self._last and self._last[0] == relative:
            return self._last[1]
        self.close()
        folder = os.open(self.path, FOLDER)
        for name in filter(None, relative.split("/")):
            above = folder
            try:
                folder = self._step(above, name, make)
            finally:
                os.close(above)
        self._last = relative, folder
        return folder

    def _step(self, above: int, name: str, make: bool) -> int:
        try:
            return os.open(name, FOLDER, dir_fd=above)
        except FileNotFoundError:
            if not make:
                raise
        os.mkdir(name, 0o755, dir_fd=above)
        folder = os.open(name, FOLDER, dir_fd=above)
        if self._owner:
            os.fchown(folder, *self._owner)
        return folder


def _raise(error: OSError) -> None:
    raise error
