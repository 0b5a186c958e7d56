"""The files that a job's `inputs` name."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from farmsite.client.errors import FileError
from farmsite.client.file_records import recall
from farmsite.client.transfers import PARTIAL_SUFFIX
from sessions.manifests import MAX_FILES

_WILDCARD = re.compile(r"[*?[]")
_FRAME_TOKEN = re.compile(r"\{(?:frames|(?:frame|start|end|step)(?::[0-9]{1,2})?)\}")
_MOST_FOLDERS = 10 * MAX_FILES  # Links can make a small tree endless without making a loop.


def find_inputs(
    folder: str | os.PathLike[str], patterns: Iterable[str | os.PathLike[str]]
) -> dict[str, str]:
    """The files that these files, folders and globs name in `folder`, by their relative paths."""
    if isinstance(patterns, (str, os.PathLike)) or not isinstance(patterns, Iterable):
        patterns = [patterns]
    tree = _InputTree(os.path.abspath(folder))
    found: dict[str, str] = {}
    for pattern in patterns:
        if not isinstance(pattern, (str, os.PathLike)) or not os.fspath(pattern):
            raise FileError(f"inputs: Each is a file, a folder or a glob, and {pattern!r} is not.")
        for path in tree.files_of(os.fspath(pattern)):
            found[path] = tree.prefix + path
            if len(found) > MAX_FILES:
                raise FileError(f"A job has {MAX_FILES:,} inputs at most. Pack some in an archive.")
    return found


class _InputTree:
    """Its paths are relative, with forward slashes. A link stands for what it leads to."""

    def __init__(self, root: str) -> None:
        self.root, self.prefix = root, os.path.join(root, "")
        self.real_root = os.path.realpath(root)
        self.folders_read = 0

    def files_of(self, pattern: str) -> Iterator[str]:
        if not os.path.isdir(self.root):
            raise FileError(f"The inputs are in the workdir, {self.root}, which is no folder here.")
        path, is_empty = self._relative(pattern), True
        is_literal = os.path.lexists(self.prefix + path)  # So `take[1].mov` can be named.
        if not is_literal and not _WILDCARD.search(path):
            hint = " Use * in place of a frame's token." if _FRAME_TOKEN.search(path) else ""
            raise FileError(f"The input {pattern!r} is not in {self.root}.{hint}")
        for match in [path] if is_literal else self._glob("", path.split("/"), ()):
            self._follow(match)
            for file in self._walk(match, ()) if os.path.isdir(self.prefix + match) else [match]:
                is_empty = False
                yield file
        if is_empty:
            problem = "is a folder with no files" if is_literal else "matches no file"
            raise FileError(f"The input {pattern!r} {problem} in {self.root}.")

    def _relative(self, pattern: str) -> str:
        whole = os.path.normpath(os.path.join(self.root, pattern.replace("\\", "/")))
        for root in (self.root, self.real_root):
            if is_inside(whole, root):
                return whole[len(root) :].replace(os.sep, "/").strip("/")
        raise FileError(f"The input {pattern!r} is outside the workdir, {self.root}.")

    def _glob(self, folder: str, parts: list[str], above: tuple[str, ...]) -> Iterator[str]:
        """As a shell's, but it stops at loops and at folders that cannot be read."""
        from fnmatch import fnmatchcase

        part, rest = parts[0], parts[1:]
        if part == "**" and rest:
            yield from self._glob(folder, rest, above)
        entries, above = self._read(folder, above)
        for path, entry in entries:
            if entry.name.startswith(".") and not part.startswith("."):
                continue
            if part != entry.name and not fnmatchcase(entry.name, part):
                continue
            if not rest:
                yield path
            elif os.path.isdir(entry):
                yield from self._glob(path, parts if part == "**" else rest, above)

    def _walk(self, folder: str, above: tuple[str, ...]) -> Iterator[str]:
        entries, above = self._read(folder, above)
        for path, entry in entries:
            if entry.is_symlink():
                self._follow(path)
            if entry.is_dir():
                yield from self._walk(path, above)
            else:
                yield path

    def _read(
        self, folder: str, above: tuple[str, ...]
    ) -> tuple[list[tuple[str, os.DirEntry[str]]], tuple[str, ...]]:
        """A folder's entries, and the real folders that were passed on the way to them."""
        real = self._follow(folder)
        if real in above:
            raise FileError(f"The input {folder!r} is a link to a folder above it: a loop.")
        self.folders_read += 1
        if self.folders_read > _MOST_FOLDERS or len(above) > 200:
            raise FileError(f"The inputs have too many folders, at {folder!r}.")
        start = f"{folder}/" if folder else ""
        try:
            with os.scandir(self.prefix + folder) as listing:
                entries = {start + entry.name: entry for entry in listing}
        except OSError as error:
            raise FileError(
                f"Cannot read the folder {folder or '.'!r}: {error.strerror}."
            ) from None
        wanted = sorted(path for path in entries if not path.endswith(PARTIAL_SUFFIX))
        return [(path, entries[path]) for path in wanted], (*above, real)

    def _follow(self, path: str) -> str:
        """Where it really is, which must be in the tree."""
        try:
            os.stat(self.prefix + path)
        except OSError as error:
            causes = {errno.ELOOP: "its links make a loop", errno.ENOENT: "it is a link to nothing"}
            cause = causes.get(error.errno or 0, error.strerror)
            raise FileError(f"Cannot read the input {path!r}: {cause}.") from None
        real = os.path.realpath(self.prefix + path)
        if not is_inside(real, self.real_root):
            raise FileError(
                f"The input {path!r} leads through a link to {real}, outside the workdir. "
                "Copy it in, or choose a workdir that holds both."
            )
        return real


def is_inside(path: str, folder: str) -> bool:
    """Whether it is that folder or under it. Both are absolute."""
    path, folder = (os.path.normcase(os.path.join(each, "")) for each in (path, folder))
    return path.startswith(folder)


def outputs_among_inputs(job: Mapping[str, Any], files: Mapping[str, str]) -> list[str]:
    """A warning for each output that would land on one of the user's own inputs."""
    warnings = []
    for layer in job.get("layers") or ():
        outputs = layer.get("outputs") or ()
        for output in [outputs] if isinstance(outputs, str) else outputs:
            whole = os.path.normpath(os.path.join(job["workdir"], output)).replace("\\", "/")
            relative = whole[len(os.path.join(os.path.normpath(job["workdir"]), "")) :]
            shape = "-?[0-9]+".join(map(re.escape, _FRAME_TOKEN.split(relative)))
            for path in filter(re.compile(f"{shape}(/.*)?").fullmatch, files):
                if not recall("fetched", files[path]):
                    warnings.append(
                        f"The input {path!r} is also an output of {layer.get('name')}. Fetching "
                        "will not replace your file unless told to: fetch to another folder."
                    )
                    break
    return warnings
