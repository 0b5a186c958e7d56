"""The agent's side on Linux and macOS."""

import asyncio
import logging
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from threading import Thread

from farmsite.agent.config import Config
from farmsite.agent.runner import environment
from farmsite.agent.runner.file_states import State
from farmsite.agent.runner.home import Home
from farmsite.agent.runner.interface import Streams
from farmsite.agent.runner.parent.messages import Prepared
from farmsite.agent.runner.unix import helpers, parents, sandbox, wrapper
from farmsite.agent.runner.unix.accounts import UnixAccount, UnixAccounts
from farmsite.agent.runner.unix.folders import UnixFolder
from farmsite.agent.spec import Spec

logger = logging.getLogger(__name__)

LONGEST_MESSAGE_BYTES = 16 * 1024 * 1024


async def _streams(connection: socket.socket) -> Streams:
    return await asyncio.open_connection(sock=connection, limit=LONGEST_MESSAGE_BYTES)


class Unix:
    shell = wrapper.SHELL

    def __init__(self, config: Config, home: Home) -> None:
        self.signals: asyncio.Queue[int] = asyncio.Queue()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self.signals.put_nowait, number)
        self.accounts = UnixAccounts(config)
        self._config, self._home = config, home
        if os.geteuid() == 0 and config.run_as is None:
            logger.warning(
                "Admins' frames run as root. Give --run-as to run them as another account."
            )

    async def start_parent(self) -> Streams:
        command = [sys.executable, "-P", "-m", parents.PROGRAM, "serve"]
        ephemeral = [self._home.path] if self._config.ephemeral else []
        if ephemeral and os.geteuid() == 0:
            ephemeral.append(self.accounts.outside())
        with parents.new_folder(str(self._home.parents)) as (folder, lock, listener):
            connection = parents.connect(folder)
            process = subprocess.Popen(
                [*command, folder, str(lock), *map(str, ephemeral)],
                stdin=listener.fileno(),
                stdout=subprocess.DEVNULL,
                env=environment.INHERITED,
                pass_fds=[lock],
                start_new_session=True,
            )
        Thread(target=process.wait, daemon=True).start()
        return await _streams(connection)

    async def find_parents(self) -> list[Streams]:
        found = []
        for folder in self._home.parents.iterdir():
            try:
                found.append(await _streams(parents.connect(str(folder))))
            except (ConnectionError, FileNotFoundError):  # It has died, or is leaving.
                continue
        return found

    def prepare(
        self, uuid: str, spec: Spec, command: list[str] | str, variables: dict[str, str]
    ) -> Prepared:
        account = self.accounts.of(spec)
        spec.workdir = spec.workdir or (account.scratch if account else str(self._home.scratch))
        scratch = seen_as = f"{self._home.private}/{uuid}"
        rights: dict[str, object] = {}
        if account and account.mounts:
            seen_as = sandbox.FRAME_SCRATCH
            mounts = [*account.mounts, sandbox.WRITABLE, scratch, seen_as]
            if spec.tree:
                tree = self.tree(spec)
                mounts += [sandbox.WRITABLE, tree.path, tree.seen_as]
            rights["mounts"] = mounts
        elif account:
            scratch = seen_as = f"{self._private_folder(account)}/{uuid}"
            rights["ids"] = account.ids
        login = account.variables if account else {}
        if account and account.trees and not account.mounts:
            login["TMPDIR"] = scratch  # Others of its account can read its files in /tmp.
        variables = {**variables, "FARM_SCRATCH": seen_as}
        return {
            "command": command,
            "workdir": spec.workdir,
            "variables": environment.of_frame(variables, login, spec.workdir),
            "scratch": scratch,
            "heirs": spec.slot,
            "low_priority": spec.low_priority,
            "account": rights,
        }

    def workdir(self, spec: Spec) -> str:
        if spec.workdir:
            return spec.workdir
        account = self.accounts.of(spec)
        return account.scratch if account else str(self._home.scratch)

    def tree(self, spec: Spec) -> UnixFolder:
        account, name = self.accounts.of(spec), f"{spec.tree}.tree"
        if account and account.mounts:
            return UnixFolder(f"{account.trees}/{name}", f"{sandbox.TREES}/{name}", ())
        path = f"{self._private_folder(account) if account else self._home.private}/{name}"
        return UnixFolder(path, path, account.ids[:2] if account else ())

    def _private_folder(self, account: UnixAccount) -> str:
        return account.trees or f"{self.accounts.outside()}/private"

    def tidy_up(self) -> None:
        self.accounts.remove_outside()

    def scratch_folders(self) -> list[str]:
        folders = [self._home.scratch, self._home.private, *self.accounts.scratch_folders()]
        return list(map(str, folders))

    async def look(self, spec: Spec, paths: list[str]) -> list[State | None]:
        whole = [str(Path(spec.workdir, path)) for path in paths]
        return await asyncio.to_thread(helpers.look, self.accounts.of(spec), whole)

    def helper(self, module: str, variables: dict[bytes, bytes]) -> helpers.UnixHelper:
        return helpers.UnixHelper(module, variables, self.accounts)
