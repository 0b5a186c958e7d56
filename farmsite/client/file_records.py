"""What this user's client remembers of local files: big files' hashes, and what it fetched.

Losing the records is harmless: files are hashed again, and none is replaced unasked.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress

from farmsite.client.transfers import PIECE_BYTES

# Should a path have become a pipe since it was looked at, opening it does not wait.
READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)
# A file written as recently as this could be written again under the same time stamp.
SETTLED_AFTER_NS = 10**9
# FAT, exFAT and some network disks count in these steps, and keep no time of last change.
_COARSE_CLOCK_NS = 10**7


def hash_file(path: str, status: os.stat_result, count: Callable[[int], object]) -> str:
    """Its SHA-256, read only if it may have changed. `count` is given each piece's size."""
    import hashlib

    stamp = _lasting_stamp(status)
    if stamp and (known := recall("hash", path)).startswith(stamp):
        count(status.st_size)
        return known.removeprefix(stamp)
    digest, piece = hashlib.sha256(), memoryview(bytearray(PIECE_BYTES))
    with open(os.open(path, READ_FLAGS), "rb", buffering=0) as file:
        while size := file.readinto(piece):
            digest.update(piece[:size])
            count(size)
        if stamp and stamp == _lasting_stamp(os.fstat(file.fileno())):
            remember("hash", path, stamp + digest.hexdigest())
    return digest.hexdigest()


def _lasting_stamp(status: os.stat_result) -> str:
    """Text that any later write must change. Empty if there is none, or the file is small.

    A program can put a modification time back, but not a change time. Windows' `st_ctime` is
    the time of creation.
    """
    changed = status.st_ctime_ns
    is_exact = os.name != "nt" and changed % _COARSE_CLOCK_NS
    if status.st_size < PIECE_BYTES or not is_exact or time.time_ns() - changed < SETTLED_AFTER_NS:
        return ""
    return f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {changed} "


def is_same_version(before: os.stat_result, after: os.stat_result) -> bool:
    return (before.st_size, before.st_mtime_ns) == (after.st_size, after.st_mtime_ns)


def recall(kind: str, path: str) -> str:
    return _query("SELECT value FROM files WHERE kind = ? AND path = ?", kind, _record_key(path))


def remember(kind: str, path: str, value: str) -> None:
    _query("REPLACE INTO files VALUES (?, ?, ?)", kind, _record_key(path), value)


def _record_key(path: str) -> bytes:
    folder, name = os.path.split(os.path.abspath(path))
    return os.fsencode(os.path.join(os.path.realpath(folder), name))


def _query(sql: str, *values: object) -> str:
    """The first value found. A home that is full or read-only must not stop a transfer."""
    import sqlite3

    with suppress(OSError, sqlite3.Error):
        os.makedirs(folder := _records_folder(), mode=0o700, exist_ok=True)
        with closing(sqlite3.connect(os.path.join(folder, "files.sqlite3"))) as records, records:
            records.execute("PRAGMA synchronous = OFF")
            records.execute(
                "CREATE TABLE IF NOT EXISTS files (kind, path, value, PRIMARY KEY (kind, path))"
            )
            for (value,) in records.execute(sql, values).fetchall():
                return value
    return ""


def _records_folder() -> str:
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual), "farmsite")
