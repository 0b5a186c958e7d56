"""Which account a frame runs as."""

import os
import pwd
import sys
import tempfile
from dataclasses import dataclass

from farmsite.agent.config import AgentError

SUBMITTER = "submitter"
FIRST_PERSONAL_UID = 501 if sys.platform == "darwin" else 1000
NOBODY_UIDS = (65534, 65535, 2**32 - 2, -2)


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: str
    shell: str


def _look_up(name: str) -> Account:
    try:
        entry = pwd.getpwnam(name)
    except (KeyError, ValueError):
        raise ValueError(f"this host has no account named {name!r}") from None
    groups = os.getgrouplist(name, entry.pw_gid)
    return Account(name, entry.pw_uid, entry.pw_gid, groups, entry.pw_dir, entry.pw_shell)


class Accounts:
    def __init__(self, run_as: str | None) -> None:
        self.run_as = run_as
        self._scratch: dict[int, str] = {}
        if run_as is None:
            return
        if os.geteuid() != 0:
            raise AgentError("--run-as needs root. Start the agent as root, or leave it out.")
        try:
            if run_as != SUBMITTER and _look_up(run_as).uid == 0:
                raise AgentError(f"--run-as {run_as} would run frames as root. Name another.")
        except ValueError as error:
            raise AgentError(f"--run-as: {error}. Create it, or name another.") from None

    def of(self, submitter: str) -> Account | None:
        """None stands for the agent's own. Raises ValueError where no account may be used."""
        if self.run_as != SUBMITTER:
            return _look_up(self.run_as) if self.run_as else None
        account = _look_up(submitter)
        if account.uid < FIRST_PERSONAL_UID or account.uid in NOBODY_UIDS:
            raise ValueError(f"{submitter!r} is a system account on this host")
        return account

    def scratch(self, account: Account) -> str:
        """A folder for frames with no workdir, outside the agent's home, which they cannot read."""
        folder = self._scratch.get(account.uid)
        if folder is None or not os.access(folder, os.F_OK):
            folder = self._scratch[account.uid] = tempfile.mkdtemp(prefix="farmsite-scratch-")
            os.chown(folder, account.uid, account.gid)
        return folder
