"""OpenCue counts in kB, core units (100 to a core), minutes and seconds since 1970."""

from datetime import datetime

KB = 1024
GB = 2**30
MILLICORES_PER_UNIT = 10
MINUTE = 60
HOUR = 3600
LARGEST_INT32 = 2**31 - 1


def epoch(moment: datetime | None) -> int:
    return int(moment.timestamp()) if moment else 0


def size_from_kb(amount: int) -> str:
    return f"{amount}K"
