"""What a platform supplies to the agent. `parent.backend` has what it supplies to the parent."""

import asyncio
from typing import Any, Protocol

from farmsite.agent.runner.file_states import State
from farmsite.agent.runner.parent.messages import Prepared
from farmsite.agent.spec import Spec

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Accounts(Protocol):
    admins_only: str  # Why frames cannot be confined here, and the cure; or empty.

    def hint(self, spec: Spec) -> str:
        """Why a frame may be unable to use a file that its submitter can."""


class Helper(Protocol):
    """One of the agent's own programs, which answers questions with a frame's rights."""

    @property
    def is_running(self) -> bool: ...

    async def ask(self, spec: Spec, question: dict[str, Any]) -> dict[str, Any]: ...

    def stop(self) -> None: ...


class Folder(Protocol):
    """A travelling frame's tree, used with no more rights than the frame has. Methods block.

    Paths in it are relative, with forward slashes.
    """

    path: str
    seen_as: str  # By the frame.

    def make(self) -> None: ...

    def make_folder(self, relative: str) -> None: ...

    def create(self, relative: str, executable: bool) -> int:
        """A descriptor of a new, empty file, which replaces any other."""

    def remove(self, relative: str) -> None: ...

    def open(self, relative: str) -> int:
        """Raises OSError unless it is a plain file inside the tree."""

    def files_at(self, relative: str) -> list[str]:
        """The file itself, or those in the folder."""

    def close(self) -> None:
        """It may be used again."""


class Platform(Protocol):
    shell: str  # Runs a command that is text.
    signals: asyncio.Queue[int]  # SIGINT or SIGTERM, when the agent is asked to leave.

    @property
    def accounts(self) -> Accounts: ...

    async def start_parent(self) -> Streams:
        """Starts a parent that will outlive this agent, and connects to it."""

    async def find_parents(self) -> list[Streams]:
        """Connects to the parents that earlier agents left in this home."""

    def prepare(
        self, uuid: str, spec: Spec, command: list[str] | str, variables: dict[str, str]
    ) -> Prepared:
        """Settles a frame's account, folders and variables. Raises ValueError or OSError."""

    def workdir(self, spec: Spec) -> str:
        """The spec's own, or else the folder that its account's frames share."""

    def tree(self, spec: Spec) -> Folder:
        """Where the spec's `tree` belongs. Raises ValueError or OSError."""

    def scratch_folders(self) -> list[str]:
        """Those that `workdir` gives out, and those that hold the frames' own."""

    def tidy_up(self) -> None:
        """As an idle agent leaves: removes its empty folders outside its home."""

    async def look(self, spec: Spec, paths: list[str]) -> list[State | None]:
        """Each file as the frame's account sees it, so that a job learns of no other."""

    def helper(self, module: str, variables: dict[bytes, bytes]) -> Helper: ...
