from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"  # The farm works, at some risk.
    FAILED = "failed"
    SKIPPED = "skipped"  # An earlier failure hides the answer.


class Finding(NamedTuple):
    status: Status
    message: str
    fix: str = ""
