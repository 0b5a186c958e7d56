"""What a host does for travelling jobs: fills their trees, sends their outputs, and clears up."""

import asyncio
import logging
import os
import posixpath
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path

from farmsite.agent.config import Config
from farmsite.agent.files.cache import Cache, Crowded, on_disk, spare_bytes
from farmsite.agent.files.downloads import TRIES, Download
from farmsite.agent.files.listings import Listings
from farmsite.agent.files.server import FileServer, Login, Refused
from farmsite.agent.files.transfer import DISK_IS_FULL, FileTransfer, TransferFailed
from farmsite.agent.files.trees import Spoilt, Tree
from farmsite.agent.files.uploads import OutputUpload
from farmsite.agent.runner.parent import scratch
from farmsite.agent.runner.runner import Runner
from farmsite.agent.spec import Spec
from sessions import protocol
from sessions.manifests import Entry, check_paths

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 0.5
IDLE_SWEEP_SECONDS = 10
ROOM_CHECK_SECONDS = 1
ROOM_PATIENCE_SECONDS = 600
NOTE = ".tree"  # Ends the name of a file that says where a tree is, for a later agent.


def relative(output: str) -> str:
    """As a manifest has it. A job from Windows may declare its outputs with backslashes."""
    return posixpath.normpath(output.replace("\\", "/"))


class Depot:
    def __init__(self, config: Config, runner: Runner) -> None:
        self.login: Login | None = None
        self.on_change: Callable[[], None] = lambda: None  # Of `cached`.
        self.cached: list[str] | None = (
            None  # See `protocol.ReportMessage`. None until it is known.
        )
        # The trees that attempts and slots need, and the grants whose pictures are yet to be read.
        self.in_use: Callable[[], Iterable[str]] = tuple
        self.being_read: Callable[[], dict[str, str]] = dict  # Each with its tree.
        self._home, self._platform = runner.home, runner.platform
        self._cap = config.cache_size
        self._cache: Cache | None = None
        self._opening = threading.Lock()
        self._listings = Listings(runner.home.path / "landmarks")
        self._trees: dict[str, Tree] = {}
        self._places = {note.stem: _read(note) for note in self._home.frames.glob(f"*{NOTE}")}
        self._transfers: dict[FileTransfer, str] = {}  # Each with its tree.
        self._crowded_out: set[str] = set()  # The trees that wait for room.
        self._has_work = asyncio.Event()

    def fetch(
        self, uuid: str, spec: Spec, files: protocol.Files, on_over: Callable[[], None]
    ) -> FileTransfer:
        """Starts to fill the tree that the spec names, and makes that its workdir."""
        being_read = self.being_read()

        def work(tree: Tree, server: FileServer, transfer: FileTransfer) -> None:
            outputs = dict.fromkeys(map(relative, spec.outputs))
            for output in outputs:
                check_paths([output])
            for tries_left in reversed(range(TRIES)):
                inputs, upstream = self._listings.of(files, server)
                try:
                    if lacking := tree.tidy(inputs, upstream, being_read):
                        self._fill_when_there_is_room(spec.tree, lacking, server, transfer)
                    break
                except (Spoilt, Refused) as error:
                    # With no_blob, a frame that it waits for may have run again.
                    if not tries_left or (isinstance(error, Refused) and error.code != "no_blob"):
                        raise
            for folder in set(map(posixpath.dirname, outputs)):
                tree.folder.make_folder(folder)
            spec.workdir = tree.folder.seen_as

        return self._start(uuid, spec, work, on_over)

    def upload(
        self, uuid: str, spec: Spec, made: list[str], on_over: Callable[[], None]
    ) -> FileTransfer:
        def work(tree: Tree, server: FileServer, transfer: FileTransfer) -> None:
            # A step's tasks share their output folders, so each owns only what it changed.
            known = tree.entries if spec.is_session else ()
            sent = OutputUpload(tree.folder, server, transfer).send(
                list(map(relative, made)), known
            )
            tree.note_outputs(uuid, sent)

        return self._start(uuid, spec, work, on_over)

    def _start(
        self,
        uuid: str,
        spec: Spec,
        work: Callable[[Tree, FileServer, FileTransfer], None],
        on_over: Callable[[], None],
    ) -> FileTransfer:
        transfer = FileTransfer()
        server = FileServer(lambda: self.login, uuid, transfer)

        def run() -> None:
            try:
                tree = self._tree(spec)
                with closing(server), closing(tree.folder):
                    work(tree, server, transfer)
            except (Refused, Spoilt, OSError, ValueError) as error:
                raise _failure(error) from None

        self._transfers[transfer] = spec.tree
        self._has_work.set()
        transfer.start(run, on_over)
        return transfer

    def _tree(self, spec: Spec) -> Tree:
        if spec.tree not in self._trees:
            folder = self._platform.tree(spec)
            self._places[spec.tree] = folder.path
            self._note_of(spec.tree).write_bytes(os.fsencode(folder.path))
            folder.make()
            self._trees[spec.tree] = Tree(folder)
        return self._trees[spec.tree]

    def _fill_when_there_is_room(
        self, name: str, lacking: list[Entry], server: FileServer, transfer: FileTransfer
    ) -> None:
        deadline = time.monotonic() + ROOM_PATIENCE_SECONDS
        try:
            while True:
                others = set(self._places) - self._crowded_out - {name}
                try:
                    self._crowded_out.discard(name)
                    return self._fill(self._trees[name], lacking, server, transfer)
                except Crowded as error:
                    self._crowded_out.add(name)
                    others |= set(self._places) - self._crowded_out
                    if not others or time.monotonic() > deadline:
                        raise TransferFailed("no_space", str(error)) from None
                    transfer.trouble = f"It waits for other frames to end. {error}"
                transfer.sleep(ROOM_CHECK_SECONDS)
        finally:
            self._crowded_out.discard(name)

    def _fill(
        self, tree: Tree, lacking: list[Entry], server: FileServer, transfer: FileTransfer
    ) -> None:
        cache, place = self._open_cache(), tree.folder.path
        blobs = {entry.sha256: entry.size for entry in lacking if entry.size}
        copy = on_disk(entry.size for entry in lacking)
        shares_disk = Path(place).stat().st_dev == self._home.path.stat().st_dev
        if not shares_disk and (short := copy - spare_bytes(place)) > 0:
            raise Crowded.by_disk(place, copy, short)
        with cache.holding(blobs, copy if shares_disk else 0):
            transfer.trouble = ""
            Download(cache, server, transfer).bring(blobs, lacking)
            try:
                tree.fill(lacking, cache, transfer)
            except Spoilt:
                cache.verify(blobs)
                raise

    def _open_cache(self) -> Cache:
        with self._opening:
            self._cache = self._cache or Cache(self._home.cache, self._cap)
        return self._cache

    def _note_of(self, name: str) -> Path:
        return self._home.frames / f"{name}{NOTE}"

    async def run(self) -> None:
        """Removes the trees that nothing needs. It sleeps on a host that has never had one."""
        if not (self._places or self._home.cache.exists()):
            self._tell_cached([])
            await self._has_work.wait()
        while True:
            self._has_work.clear()
            self._transfers = {
                one: name for one, name in self._transfers.items() if not one.is_over
            }
            needed = {*self.in_use(), *self.being_read().values(), *self._transfers.values()}
            try:
                cached = await asyncio.to_thread(self._sweep, set(self._places) - needed)
            except OSError as error:
                logger.warning("Cannot tidy the cache: %s.", error)
            else:
                self._tell_cached(cached)
            await asyncio.sleep(SWEEP_SECONDS)
            if not (self._places or self._transfers):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._has_work.wait(), IDLE_SWEEP_SECONDS)

    def _tell_cached(self, cached: list[str]) -> None:
        if cached != self.cached:
            self.cached = cached
            self.on_change()

    def _sweep(self, trees: Iterable[str]) -> list[str]:
        for name in trees:
            self._trees.pop(name, None)
            if place := self._places[name]:
                scratch.remove(place)
            del self._places[name]
            self._note_of(name).unlink(missing_ok=True)
        cache = self._open_cache()
        cache.give_way()
        return self._listings.landmarks(cache.has)


def _read(note: Path) -> str:
    """Empty if the agent died as it wrote the note, and so before it made the tree."""
    place = os.fsdecode(note.read_bytes())
    return place if note.stem in Path(place).name else ""


def _failure(error: Exception) -> TransferFailed:
    if isinstance(error, Refused):
        cause = "host_lost" if error.code == "no_grant" else "launch_failed"
        return TransferFailed(cause, f"The farm refused to move its files: {error}")
    if isinstance(error, OSError):
        if error.errno in DISK_IS_FULL:
            return TransferFailed("no_space", f"This host cannot keep its files: {error.strerror}.")
        where = f" ({error.filename})" if error.filename else ""
        return TransferFailed(
            "launch_failed", f"Cannot lay out its files: {error.strerror}{where}."
        )
    return TransferFailed("launch_failed", f"Cannot lay out its files: {str(error).rstrip('.')}.")
