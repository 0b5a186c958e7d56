from enum import StrEnum
from typing import NamedTuple


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"  # The farm works, at some risk.
    FAILED = "failed"
    SKIPPED = "skipped"  # An earlier failure hides the answer.


class Diagnosis(NamedTuple):
    status: Health
    message: str
    fix: str = ""
