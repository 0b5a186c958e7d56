"""Turns the file of what a frame printed into a capped stream of chunks.

The frames' parent fills the file, so that a frame never waits for the agent. Chunks go into the
journal before they are sent, so a chunk that is sent again is exactly the same.
"""

import base64
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO

from farmsite.agent.attempts.error_lines import most_telling
from farmsite.agent.attempts.journal import Entry, Journal
from farmsite.agent.runner.home import punch_hole
from sessions.common.terminal import as_shown
from sessions.protocol import LOG_HEAD_BYTES, LOG_TAIL_BYTES, LogMessage

CHUNK_BYTES = 256 * 1024
STEP_BYTES = 2 * 1024 * 1024
MAX_BACKLOG_BYTES = 256 * 1024 * 1024
ENDING_BYTES = 64 * 1024  # A renderer may print pages of statistics after its error.
LAST_LINE_BYTES = 16 * 1024
LINE_CHARACTERS = 300


def plain_line(text: str) -> str:
    return as_shown(text[: LINE_CHARACTERS * 20]).replace("\n", " ").strip()[:LINE_CHARACTERS]


def _read_at(file: FileIO, length: int, position: int) -> bytes:
    file.seek(position)
    return file.read(length)


class Log:
    def __init__(self, uuid: str, path: str, journal: Journal) -> None:
        self.uuid = uuid
        self.path = path
        self.journal = journal
        self.grew_at = time.monotonic()
        self.is_behind = False  # The frame prints faster than it is being read.
        self.sent = self.confirmed = 0  # Positions in the journal.
        self._chunks_end = 0
        self._length = 0  # Of the stream.
        self._kept = 0  # The file is in the stream up to here.
        self._read = 0
        self._size = 0
        self._ending = b""  # What comes just before `_read`.
        self._is_cut = False

    def restore(self, entry: Entry) -> None:
        self._length = entry["offset"] + len(base64.b64decode(entry["data"]))
        self._kept = entry["kept"]
        self._is_cut = entry["cut"]
        self._chunks_end = self.journal.size

    def _open(self) -> FileIO:
        return FileIO(self.path, "r+")

    def read(self, *, every_byte: bool) -> bytes:
        """Takes in a step of new output. Past the head it skips, unless rules need every byte."""
        self.is_behind = False
        with suppress(OSError), self._open() as file:
            size = file.seek(0, os.SEEK_END)
            if self._was_emptied(file, size):
                self._kept = self._read = 0
                self._ending = b""
            if size != self._size:
                self._size, self.grew_at = size, time.monotonic()
            if size == self._read:
                return b""
            self._keep(file, min(size, self._kept + max(0, LOG_HEAD_BYTES - self._length)))
            backlog = size - self._read
            if backlog > (MAX_BACKLOG_BYTES if every_byte else STEP_BYTES):
                self._read, self._ending = size - STEP_BYTES, b""
            data = _read_at(file, min(STEP_BYTES, size - self._read), self._read)
            self._read += len(data)
            self._ending = (self._ending + data[-ENDING_BYTES:])[-ENDING_BYTES:]
            self.is_behind = backlog > STEP_BYTES
            if self._read - self._kept > LOG_TAIL_BYTES:
                self._drop_middle(file)
            return data
        return b""

    def _was_emptied(self, file: FileIO, size: int) -> bool:
        """By `_drop_middle`, or by a frame of the first release, which prints to it directly."""
        last = self._ending[-64:]
        return size < self._kept or _read_at(file, len(last), self._read - len(last)) != last

    def _drop_middle(self, file: FileIO) -> None:
        if not self._is_cut:
            self._is_cut = True
            self.note(
                f"this log is capped; its last {LOG_TAIL_BYTES >> 20} MiB follow when it ends"
            )
        is_freed = punch_hole(file.fileno(), self._read - LOG_TAIL_BYTES)
        if not is_freed and self._read > MAX_BACKLOG_BYTES:
            file.truncate(0)

    def close(self) -> None:
        """Adds the tail of a log that outgrew the head."""
        if self._size > self._kept:
            with suppress(OSError), self._open() as file:
                left_out = self._size - LOG_TAIL_BYTES - self._kept
                if left_out > 0:
                    self._kept += left_out
                    self.note(f"{left_out:,} bytes left out")
                self._keep(file, self._size)

    def note(self, text: str) -> None:
        self._append(f"\n[farmsite: {text}]\n".encode())

    def add(self, text: str) -> None:
        """For a closed log."""
        if data := text.encode():
            self._ending = (self._ending + data)[-ENDING_BYTES:]
            self._append(data)

    def _keep(self, file: FileIO, end: int) -> None:
        while data := _read_at(file, max(0, min(CHUNK_BYTES, end - self._kept)), self._kept):
            self._kept += len(data)
            self._append(data)

    def _append(self, data: bytes) -> None:
        text = base64.b64encode(data).decode()
        self.journal.append(
            {"offset": self._length, "data": text, "kept": self._kept, "cut": self._is_cut}
        )
        self._length += len(data)
        self._chunks_end = self.journal.size

    @property
    def has_unsent(self) -> bool:
        return self.sent < self._chunks_end

    def take_unsent(self) -> Iterator[LogMessage]:
        if self.has_unsent:
            for entry, position in self.journal.read_from(self.sent):
                self.sent = position
                if "data" in entry:
                    yield {"uuid": self.uuid, "offset": entry["offset"], "data": entry["data"]}
            self.sent = self.journal.size

    def _last_lines(self, size: int) -> Iterator[str]:
        """The newest first."""
        lines = as_shown(self._ending[-size:].decode(errors="replace")).split("\n")
        return (line[:LINE_CHARACTERS] for line in map(str.strip, reversed(lines)) if line)

    def last_line(self) -> str:
        return next(self._last_lines(LAST_LINE_BYTES), "")

    def error_line(self) -> str:
        return most_telling(self._last_lines(ENDING_BYTES))
