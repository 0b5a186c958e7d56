"""Which account a frame runs as. A confined frame must get no power over the farm."""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Timer

from farmsite.agent.config import AgentError, Config
from farmsite.agent.runner.environment import PASSWORD
from farmsite.agent.runner.home import Home
from farmsite.agent.runner.windows import tokens, trial
from farmsite.agent.runner.windows.helpers import HelperProcess
from farmsite.agent.runner.windows.tokens import OWN, WindowsAccount
from farmsite.agent.spec import Spec
from farmsite.home import farm_home

SYSTEM = "S-1-5-18"
TRIAL_SECONDS = 60


def check_run_as(name: str) -> WindowsAccount:
    if name == "submitter":
        raise AgentError("--run-as submitter would need each one's password. Name one account.")
    if PASSWORD not in os.environ:
        raise AgentError(f"--run-as needs the account's password on Windows. Set {PASSWORD}.")
    return WindowsAccount(name=name, password=os.environ[PASSWORD])


class WindowsAccounts:
    def __init__(self, config: Config, home: Home) -> None:
        self._home = home
        self._run_as = check_run_as(config.run_as) if config.run_as else None
        self.scratch_folders: dict[WindowsAccount, str] = {OWN: str(home.scratch)}
        if self._run_as and tokens.rights_of(OWN).user != SYSTEM:
            raise AgentError("--run-as needs the agent to be a service. Add --install service.")
        try:
            tokens.rights_of(self._run_as or OWN)
        except OSError as error:
            raise AgentError(f"--run-as: cannot log on: {error.strerror}.") from None
        for folder in config.shared:
            try:
                tokens.let_sandboxes_write(str(folder))
            except OSError as error:
                raise AgentError(f"--share: cannot open {folder}: {error.strerror}.") from None
        with suppress(OSError):  # A disk may have no permissions, which the trial then finds.
            tokens.make_private(str(home.path))
        for python in {sys.prefix, sys.base_prefix}:
            with suppress(OSError):  # Helpers run this Python with a frame's rights.
                tokens.let_users_read(python)
        self.admins_only = self._obstacle()

    def of(self, spec: Spec) -> WindowsAccount:
        """Raises ValueError where no account may be used."""
        if spec.confined and self.admins_only:
            raise ValueError(f"this host takes only admins' work ({self.admins_only})")
        # Processes of one account can read each other's memory, and so each other's tokens.
        if self._run_as and not spec.holds_token:
            return self._run_as
        if self._run_as or spec.confined:
            return tokens.sandbox_of(self._home.secret, spec.user_id)
        return OWN

    def hint(self, spec: Spec) -> str:
        if not spec.confined or (self._run_as and not spec.holds_token):
            return ""
        return (
            "It ran in a sandbox, which reads only what every user may, and writes on this host "
            "only in folders given to the agent's --share. --run-as gives frames a whole account."
        )

    def scratch_of(self, account: WindowsAccount) -> str:
        """Outside the agent's home, which other accounts cannot enter. None can guess its name."""
        if account not in self.scratch_folders:
            seed = f"scratch {self._home.secret} {account.sandbox} {account.name}"
            name = f"farmsite-scratch-{hashlib.sha256(seed.encode()).hexdigest()[:16]}"
            self.scratch_folders[account] = str(Path(os.environ["PROGRAMDATA"], name))
        if not (folder := Path(self.scratch_folders[account])).exists():
            folder.mkdir()
            tokens.make_private(str(folder), account)
        return str(folder)

    def _obstacle(self) -> str:
        """Confinement is tried and not assumed: disks, policies and Wine all differ."""
        cure = "install it as a service with --run-as an ordinary account"
        if self._run_as and (power := self._try(self._run_as)):
            return f"{self._run_as.name} {power}; close that to it, or give --run-as another"
        if power := self._try(tokens.sandbox_of(self._home.secret, 0)):
            return f"a sandboxed frame {power}; keep its agent's home and Python on NTFS, or {cure}"
        return ""

    def _try(self, account: WindowsAccount) -> str:
        secrets = [str(self._home.path / "secret"), str(farm_home() / "login.json")]
        try:
            program = HelperProcess(trial.__name__, account, {})
            patience = Timer(TRIAL_SECONDS, program.stop)
            patience.start()
            try:
                powers = program.ask({"secrets": secrets, "pid": os.getpid()})["powers"]
            finally:
                patience.cancel()
                program.stop()
        except (OSError, EOFError, ValueError) as error:
            return f"cannot run the agent's Python ({str(error) or 'it ended at once'})"
        return f"could {powers[0]}" if powers else ""
