"""A travelling attempt's transfers: its fetch before it runs, and its upload after."""

import math
import time
from collections.abc import Callable

from farmsite.agent.attempts import verdicts
from farmsite.agent.attempts.verdicts import Verdict
from farmsite.agent.files.depot import Depot
from farmsite.agent.files.transfer import FileTransfer, TransferFailed
from farmsite.agent.spec import Spec
from sessions.protocol import Files, Output, Process


class Travel:
    def __init__(self, uuid: str, spec: Spec, depot: Depot, on_over: Callable[[], None]) -> None:
        self._uuid, self._spec, self._depot, self._on_over = uuid, spec, depot, on_over
        self._transfer: FileTransfer | None = None
        self._stopped: Verdict | None = None
        self._stop_at = math.inf
        self.is_shown = False  # The last heartbeat told of a transfer.

    def fetch(self, files: Files) -> None:
        self._transfer = self._depot.fetch(self._uuid, self._spec, files, self._on_over)

    def upload(self, outputs: list[Output]) -> None:
        made = [output["path"] for output in outputs if output["size"] is not None]
        self._transfer = self._depot.upload(self._uuid, self._spec, made, self._on_over)

    def stop(self, verdict: Verdict, at: float) -> None:
        self._stopped, self._stop_at = self._stopped or verdict, min(at, self._stop_at)

    @property
    def is_moving(self) -> bool:
        transfer = self._transfer
        return transfer is not None and not transfer.is_over and time.monotonic() < self._stop_at

    def finish(self) -> Verdict | None:
        """Call it once nothing `is_moving`. Returns why the transfer is not whole."""
        transfer, self._transfer = self._transfer, None
        assert transfer
        if not transfer.is_over:
            transfer.cancel()
            return self._stopped
        if isinstance(transfer.error, TransferFailed):
            return verdicts.verdict(transfer.error.cause, str(transfer.error))
        if transfer.error:
            raise transfer.error
        return None

    def added_to(self, process: Process) -> Process:
        self.is_shown = self._transfer is not None
        if self._transfer:
            process["transfer"], process["log_age"] = self._transfer.describe(), 0
            if process["phase"] == "upload" and self._spec.fence:
                process["fenced"] = True
        return process
