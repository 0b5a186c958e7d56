"""Which account a frame runs as. A confined frame must get no power over the farm."""

import os
import pwd
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from farmsite.agent.config import AgentError, Config
from farmsite.agent.runner.parent.scratch import remove_if_empty
from farmsite.agent.runner.unix import sandbox
from farmsite.agent.spec import Spec
from farmsite.home import farm_home

SUBMITTER = "submitter"
OUTSIDE, PARTS = "outside", ("shared", "private")
FIRST_PERSONAL_UID = 501 if sys.platform == "darwin" else 1000
NOBODY_UIDS = (65534, 65535, 2**32 - 2, -2)
FIRST_PRIVATE_ID = 1_900_000_000  # In a range that systemd's table of ids leaves unused.


@dataclass(frozen=True)
class UnixAccount:
    """The rights of a frame, and of whatever reads its files for it."""

    name: str
    home: str
    scratch: str = ""  # Where a frame with no workdir starts.
    shell: str = "/bin/sh"
    ids: tuple[int, ...] = ()  # The user, the group and further groups; none keeps the agent's.
    mounts: tuple[str, ...] = ()  # Of its sandbox, if it has one.
    trees: str = ""  # Holds its user's travelling frames' trees, if others share its user id.

    @property
    def variables(self) -> dict[str, str]:
        login = {"USER": self.name, "LOGNAME": self.name, "HOME": self.home, "SHELL": self.shell}
        return {**login, "TMPDIR": self.scratch} if self.mounts else login


def _look_up(name: str) -> UnixAccount:
    try:
        entry = pwd.getpwnam(name)
    except (KeyError, ValueError):
        raise ValueError(f"this host has no account named {name!r}") from None
    # macOS lists every group, and then lets a process have only 16.
    groups = os.getgrouplist(name, entry.pw_gid)[: os.sysconf("SC_NGROUPS_MAX")]
    ids = (entry.pw_uid, entry.pw_gid, *groups)
    return UnixAccount(name, entry.pw_dir, shell=entry.pw_shell, ids=ids)


def _with_parts(outside: Path) -> Path:
    """A cleaner of the temporary folder removes those that have lain empty."""
    for part in (outside / name for name in PARTS):
        if not part.is_dir():
            part.mkdir(exist_ok=True)
            part.chmod(0o711)
    return outside


class UnixAccounts:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._is_root = os.geteuid() == 0
        if config.run_as and not self._is_root:
            raise AgentError("--run-as needs root. Start the agent as root, or leave it out.")
        try:
            self.admins_only = self._obstacle()  # Why nothing can be confined, and the cure.
        except ValueError as error:
            raise AgentError(f"--run-as: {error}. Create it, or name another.") from None

    def of(self, spec: Spec) -> UnixAccount | None:
        """None stands for the agent's own. Raises ValueError where no account may be used."""
        run_as = self._config.run_as
        if spec.confined and self.admins_only:
            raise ValueError(f"this host takes only admins' work ({self.admins_only})")
        if run_as == SUBMITTER:
            account = self._submitter(spec) if spec.user else self._private(spec)
        elif run_as:
            account = self._shared(run_as, spec)
        elif not spec.confined:
            return None
        elif self._is_root:
            account = self._private(spec)
        else:
            return self._sandboxed(spec)
        scratch = self._scratch_of(*account.ids[:2])
        return replace(account, scratch=scratch, home=account.home or scratch)

    def hint(self, spec: Spec) -> str:
        """Why a frame may be unable to use a file that its submitter can."""
        if not spec.confined or self._config.run_as:
            return ""
        if self._is_root:
            return (
                "It had only the rights that every account has. To run frames with their "
                "submitters' rights, start the agent with --run-as submitter."
            )
        return (
            "It ran in a sandbox, which hides /tmp and the home of the agent's account. The "
            "agent's --share opens a folder there."
        )

    def _submitter(self, spec: Spec) -> UnixAccount:
        account = _look_up(spec.user)
        uid = account.ids[0]
        if uid < FIRST_PERSONAL_UID or uid in NOBODY_UIDS:
            raise ValueError(f"{spec.user!r} is a system account on this host")
        if spec.confined and uid in self._keepers():
            raise ValueError(f"{spec.user!r} owns the farm's own files on this host")
        return account

    def _shared(self, name: str, spec: Spec) -> UnixAccount:
        account = _look_up(name)
        if not (spec.holds_token or spec.tree):
            return account
        # The kernel shows a process's environment and memory only to those of its user and group.
        uid, _, *groups = account.ids
        gid = FIRST_PRIVATE_ID + spec.user_id
        trees = self._closed_folder(gid) if spec.tree else ""
        return replace(account, ids=(uid, gid, *groups), trees=trees)

    def _closed_folder(self, gid: int) -> str:
        """One that only this group can pass through."""
        folder = self.outside() / "private" / str(gid)
        folder.mkdir(mode=0o700, exist_ok=True)
        os.chown(folder, 0, gid)
        folder.chmod(0o710)
        return str(folder)

    def _private(self, spec: Spec) -> UnixAccount:
        own = FIRST_PRIVATE_ID + spec.user_id
        return UnixAccount(spec.user, "", ids=(own, own))

    def _sandboxed(self, spec: Spec) -> UnixAccount:
        config = self._config
        scratch = config.home.absolute() / "sandboxes" / str(spec.user_id)
        scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        mounts = sandbox.mounts(scratch, secret=self._secret_folders(), shared=config.shared)
        trees = config.home.absolute() / "trees" / str(spec.user_id)
        trees.mkdir(mode=0o700, parents=True, exist_ok=True)
        return UnixAccount(
            spec.user, sandbox.SCRATCH, sandbox.SCRATCH, mounts=mounts, trees=str(trees)
        )

    def _scratch_of(self, uid: int, gid: int) -> str:
        folder = self.outside() / "shared" / str(uid)
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            os.chown(folder, uid, gid)
        return str(folder)

    def outside(self) -> Path:
        """The scratch space of other accounts, which cannot enter the agent's home."""
        link = self._config.home / OUTSIDE
        with suppress(OSError):
            folder = link.readlink()
            # Once the temporary folder has been emptied, anyone can take the old name.
            if (found := folder.lstat()).st_uid == 0 and found.st_mode == stat.S_IFDIR | 0o711:
                return _with_parts(folder)
        folder = Path(tempfile.mkdtemp(prefix="farmsite-scratch-"))
        folder.chmod(0o711)
        link.unlink(missing_ok=True)
        link.symlink_to(folder)
        return _with_parts(folder)

    def remove_outside(self) -> None:
        """What frames with no workdir have left there stays, for the next agent to age out."""
        link = self._config.home / OUTSIDE
        if self._is_root and link.is_symlink():
            outside = self.outside()
            for folder in [*outside.glob("*/*"), *outside.glob("*"), outside]:
                remove_if_empty(str(folder))
            if not outside.exists():
                link.unlink()

    def scratch_folders(self) -> list[Path]:
        folders = list(self._config.home.glob("sandboxes/*"))
        if self._is_root and (self._config.home / OUTSIDE).is_symlink():
            outside = self.outside()
            folders += [outside / "private", *outside.glob("shared/*")]
            folders += [each for each in outside.glob("private/*") if each.name.isdecimal()]
        return folders

    def _secret_folders(self) -> list[Path]:
        folders = [farm_home(), farm_home() / "postgres", self._config.home]
        store = Path(os.environ.get("FARM_FILE_STORE", "").strip())  # As under `farm up`.
        return [*folders, store] if store.is_absolute() else folders

    def _keepers(self) -> set[int]:
        """The accounts that own the farm's secrets on this machine."""
        owners = set()
        for folder in self._secret_folders():
            with suppress(OSError):
                owners.add(folder.stat().st_uid)
        return owners

    def _obstacle(self) -> str:
        run_as = self._config.run_as
        if run_as == SUBMITTER:
            return ""
        if run_as:
            uid = _look_up(run_as).ids[0]
            if uid == 0:
                raise AgentError(f"--run-as {run_as} would run frames as root. Name another.")
            if uid in self._keepers():
                return f"{run_as} owns the farm's own files; give --run-as another account"
            return ""
        if self._is_root:
            if not self._can_confine():
                return "its agent cannot give users ids of their own; start it with --run-as"
        elif obstacle := sandbox.obstacle():
            return f"{obstacle}, or start its agent as root"
        elif not self._can_confine():
            return "let bubblewrap make user namespaces there, or start its agent as root"
        return ""

    def _can_confine(self) -> bool:
        command, own = ["/bin/sh", "-c", ":"], FIRST_PRIVATE_ID
        with suppress(OSError):
            if self._is_root:
                trial = subprocess.Popen(command, env={}, user=own, group=own, extra_groups=[])
            else:
                mounts = self._sandboxed(Spec()).mounts
                trial = sandbox.start(mounts, command, {}, stderr=subprocess.DEVNULL)
            return trial.wait() == 0
        return False
