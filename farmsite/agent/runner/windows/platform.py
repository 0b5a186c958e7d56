"""The agent's side of Windows."""

import asyncio
import hmac
import ntpath
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

import pywintypes
import win32file
from ntsecuritycon import FILE_READ_ATTRIBUTES

from farmsite.agent.config import Config
from farmsite.agent.runner.environment import INHERITED
from farmsite.agent.runner.file_states import State, state_of
from farmsite.agent.runner.home import Home
from farmsite.agent.runner.interface import Streams
from farmsite.agent.runner.parent.messages import Prepared
from farmsite.agent.runner.parent.scratch import remove_if_empty
from farmsite.agent.runner.windows import frames, parent, tokens
from farmsite.agent.runner.windows.accounts import OWN, WindowsAccounts
from farmsite.agent.runner.windows.folders import WindowsFolder
from farmsite.agent.runner.windows.helpers import WindowsHelper
from farmsite.agent.runner.windows.variables import merge
from farmsite.agent.spec import Spec


async def _connect(address: Path) -> Streams:
    port, own_key, its_key = address.read_bytes().split()
    limit = parent.LONGEST_MESSAGE_BYTES
    reader, writer = await asyncio.open_connection("127.0.0.1", int(port), limit=limit)
    writer.write(own_key)
    with suppress(EOFError, TimeoutError):
        answer = await asyncio.wait_for(reader.readexactly(len(its_key)), parent.PATIENCE_SECONDS)
        if hmac.compare_digest(answer, its_key):
            return reader, writer
    writer.close()
    raise ConnectionError("another program has the parent's port")


def _state_of(path: str) -> State | None:
    """Python's ctime is the creation's here, and `copy` keeps a file's mtime."""
    if state := state_of(path):
        with suppress(pywintypes.error):
            sharing = win32file.FILE_SHARE_READ | win32file.FILE_SHARE_WRITE
            how = (sharing, None, win32file.OPEN_EXISTING, win32file.FILE_FLAG_BACKUP_SEMANTICS)
            with closing(win32file.CreateFile(path, FILE_READ_ATTRIBUTES, *how, None)) as file:
                times = win32file.GetFileInformationByHandleEx(file, win32file.FileBasicInfo)
            return state[0], f"{state[1]} {times['ChangeTime']}"
    return state


class Windows:
    shell = frames.SHELL

    def __init__(self, config: Config, home: Home) -> None:
        self.signals: asyncio.Queue[int] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def relay(number: int, _: object) -> None:
            meant = signal.SIGINT if number == signal.SIGINT else signal.SIGTERM
            loop.call_soon_threadsafe(self.signals.put_nowait, meant)

        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, relay)
        self.accounts = WindowsAccounts(config, home)
        self._home, self._is_ephemeral = home, config.ephemeral
        self._addresses = home.parents
        self._own_parents: set[Path] = set()

    async def start_parent(self) -> Streams:
        address = self._addresses / uuid4().hex
        self._own_parents.add(address)
        command = [sys.executable, "-P", "-m", parent.__name__, str(self._home.path), address.name]
        process = subprocess.Popen(
            [*command, *(["ephemeral"] if self._is_ephemeral else [])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=sys.prefix,
            env=INHERITED,
            creationflags=subprocess.CREATE_NO_WINDOW,  # It outlives the agent's console.
        )
        while process.poll() is None:
            with suppress(FileNotFoundError, PermissionError):  # It has yet to write its address.
                return await _connect(address)
            await asyncio.sleep(0.02)
        raise OSError(f"the frames' parent exited with {process.returncode}")

    async def find_parents(self) -> list[Streams]:
        found = []
        for address in set(self._addresses.iterdir()) - self._own_parents:
            try:
                found.append(await _connect(address))
            except (OSError, ValueError):
                with suppress(OSError):
                    address.unlink()
        return found

    def prepare(
        self, uuid: str, spec: Spec, command: list[str] | str, variables: dict[str, str]
    ) -> Prepared:
        if not command:
            raise ValueError("the command is empty")
        account = self.accounts.of(spec)
        workdir = spec.workdir = self.workdir(spec)
        if not ntpath.splitdrive(workdir)[0]:  # Windows would take it to be on the agent's drive.
            raise ValueError(f"the workdir {workdir!r} has no drive or share; add a path mapping")
        shared = self.accounts.scratch_of(account)
        scratch = ntpath.join(self._home.private if account == tokens.OWN else shared, uuid)
        base = tokens.rights_of(account).environment | {"TEMP": scratch, "TMP": scratch}
        if account.sandbox:  # The agent's profile is closed to it.
            base |= dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA"), shared)
        own = {**variables, "FARM_SCRATCH": scratch, "FARM_GRANT_UUID": uuid}
        return {
            "command": command,
            "workdir": ntpath.normpath(workdir),
            "variables": merge(base | {"PWD": workdir}, own),
            "scratch": scratch,
            "low_priority": spec.low_priority,
            "account": list(account),
        }

    def workdir(self, spec: Spec) -> str:
        return spec.workdir or self.accounts.scratch_of(self.accounts.of(spec))

    def tree(self, spec: Spec) -> WindowsFolder:
        account = self.accounts.of(spec)
        around = self._home.private if account == tokens.OWN else self.accounts.scratch_of(account)
        return WindowsFolder(ntpath.join(around, f"{spec.tree}.tree"), account)

    def tidy_up(self) -> None:
        for account, folder in self.accounts.scratch_folders.items():
            if account != OWN:
                remove_if_empty(folder)

    def scratch_folders(self) -> list[str]:
        return [str(self._home.private), *self.accounts.scratch_folders.values()]

    async def look(self, spec: Spec, paths: list[str]) -> list[State | None]:
        account = self.accounts.of(spec)

        def states() -> list[State | None]:
            with tokens.acting_as(account):
                return [_state_of(ntpath.join(spec.workdir, path)) for path in paths]

        return await asyncio.to_thread(states)

    def helper(self, module: str, variables: dict[bytes, bytes]) -> WindowsHelper:
        texts = {name.decode(): value.decode() for name, value in variables.items()}
        return WindowsHelper(module, texts, self.accounts.of)
