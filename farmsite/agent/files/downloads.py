"""Brings blobs into the cache. Frames that want the same ones share the work."""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPResponse
from io import FileIO
from itertools import cycle

from farmsite.agent.files.cache import PARTIAL, Blobs, Cache
from farmsite.agent.files.server import FileServer
from farmsite.agent.files.transfer import FileTransfer, TransferFailed
from sessions.manifests import SMALL_BLOB, Entry, read_batch

PIECE_BYTES = 1024 * 1024
BATCH_BYTES = 2 * SMALL_BLOB  # Every frame of a large host may have one in memory.
MOST_IN_BATCH = 2000
TRIES = 3  # For a blob that arrives with another hash.


def in_batches(blobs: Blobs) -> Iterator[dict[str, int]]:
    """Each large blob alone, and small ones together."""
    batch: dict[str, int] = {}
    filled = 0
    for name, size in blobs.items():
        if size > SMALL_BLOB:
            yield {name: size}
            continue
        if filled + size + 100 > BATCH_BYTES or len(batch) == MOST_IN_BATCH:
            yield batch
            batch, filled = {}, 0
        batch[name] = size
        filled += size + 100  # With its header.
    if batch:
        yield batch


class Download:
    def __init__(self, cache: Cache, server: FileServer, transfer: FileTransfer) -> None:
        self._cache, self._server, self._transfer = cache, server, transfer
        self._name, self._held, self._digest = "", 0, hashlib.sha256()  # Of a large blob, so far.

    def bring(self, blobs: Blobs, entries: list[Entry]) -> None:
        """The cache must be holding them. `entries` gives their paths, for a diagnostic."""
        cache, transfer = self._cache, self._transfer
        lacking = cache.lacking(blobs)
        transfer.total = sum(lacking.values())
        transfer.count_done = partial(cache.bytes_held, lacking)
        while lacking:
            for batch in in_batches(lacking):
                for _ in range(TRIES):
                    if not (wrong := self._server.insist(partial(self._fetch, batch))):
                        break
                else:
                    path = next(entry.path for entry in entries if entry.sha256 == wrong)
                    raise TransferFailed(
                        "launch_failed",
                        f"The input {path} arrived with the wrong hash {TRIES} times. "
                        "Check the farm's store with `farm check`, and submit the job again.",
                    )
            lacking = cache.lacking(lacking)
            cache.await_others(lacking, transfer)

    def _fetch(self, batch: Blobs) -> str | None:
        """Returns a blob that came with another hash. An outage gives its claims to others."""
        with self._cache.claiming(batch) as own:
            if not own:
                return None
            if max(own.values()) <= SMALL_BLOB:
                return self._fetch_small(own)
            [(name, size)] = own.items()
            return None if self._fetch_large(name, size) else name

    def _fetch_small(self, blobs: Blobs) -> str | None:
        cache, server = self._cache, self._server
        body = server.read(server.request("POST", "blobs/", {"sha256": list(blobs)}))
        for name, start, size in read_batch(body):
            data = body[start : start + size]
            if blobs.get(name) == size and hashlib.sha256(data).hexdigest() == name:
                cache.note_partial(name, size)
                with open(cache.path(name + PARTIAL), "wb") as file:
                    file.write(data)
                cache.complete(name, size)
        return next(iter(cache.lacking(blobs)), None)

    def _fetch_large(self, name: str, size: int) -> bool:
        cache, server = self._cache, self._server
        with FileIO(cache.path(name + PARTIAL), "a+") as file:
            if os.fstat(file.fileno()).st_size > size:
                file.truncate(0)
            self._catch_up(name, file)
            if self._held < size:
                response = server.request("GET", f"blobs/{name}/", Range=f"bytes={self._held}-")
                if self._held and response.status != 206:  # A proxy may drop the range.
                    file.truncate(0)
                    self._catch_up(name, file)
                self._receive(response, file, size)
                server.read(response)
        self._name = ""
        if self._digest.hexdigest() != name:
            cache.discard(name + PARTIAL)
            return False
        cache.complete(name, size)
        return True

    def _catch_up(self, name: str, file: FileIO) -> None:
        """Hashes what the partial file holds, unless this download has just written that."""
        held = os.fstat(file.fileno()).st_size
        self._cache.note_partial(name, held)
        if (name, held) != (self._name, self._held):
            file.seek(0)
            self._name, self._held, self._digest = name, held, hashlib.file_digest(file, "sha256")

    def _receive(self, response: HTTPResponse, file: FileIO, size: int) -> None:
        """One piece is hashed while it is written and the next arrives."""
        buffers = cycle([memoryview(bytearray(PIECE_BYTES)) for _ in range(2)])
        with ThreadPoolExecutor(1) as hasher:
            hashing = hasher.submit(self._digest.update, b"")
            while self._held < size:
                buffer = next(buffers)[: size - self._held]
                piece = buffer[: self._server.read_into(response, buffer)]
                hashing.result()
                hashing = hasher.submit(self._digest.update, piece)
                self._held += len(piece)
                while piece:
                    piece = piece[file.write(piece) :]
                self._cache.note_partial(self._name, self._held)
