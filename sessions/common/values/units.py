"""Sizes, durations and cores as people write them."""

import re
import reprlib

MEBIBYTE = 2**20
MAX_SIZE = 2**50
MAX_DURATION = 3650 * 86400

_NUMBER = r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})"
_SIZE = re.compile(rf"{_NUMBER}\s*(?:([kmgtp])(?:i?b|i)?|(b|bytes?))?")
_DURATION_PART = re.compile(rf"{_NUMBER}\s*([a-z]+)\s*")
_SECONDS = {
    **dict.fromkeys(["d", "day", "days"], 86400),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
}


def parse_size(value: str | float) -> int:
    """Bytes, from a number of them or text such as `512M` or `4 GB`. All units are binary."""
    match = _SIZE.fullmatch(str(value).strip().lower())
    if not match:
        raise ValueError(f"{reprlib.repr(value)} is not a size. Write it like 512M, 4G or 1.5G.")
    number, prefix, in_bytes = match.groups()
    size = float(number) * 1024 ** ("kmgtp".index(prefix) + 1 if prefix else 0)
    if not prefix and not in_bytes and 0 < size < MEBIBYTE:
        raise ValueError(f"{number} has no unit, so it means bytes. Write {number}M or {number}G.")
    if size > MAX_SIZE:
        raise ValueError(f"A size is at most {format_size(MAX_SIZE)}.")
    return round(size)


def parse_duration(value: str | float) -> float:
    """Seconds, from a number of them or text such as `90s`, `15m` or `1h30m`."""
    text = str(value).strip().lower()
    if re.fullmatch(_NUMBER, text):
        text += "s"
    parts = _DURATION_PART.findall(text) if len(text) < 100 else []
    if not parts or _DURATION_PART.sub("", text) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(
            f"{reprlib.repr(value)} is not a duration. Write it like 90s, 15m, 2h or 1h30m."
        )
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if seconds > MAX_DURATION:
        raise ValueError(f"A duration is at most {format_duration(MAX_DURATION)}.")
    return seconds


def format_size(size: float) -> str:
    """For people, to one decimal: `64 GB`, `1.5 GB`."""
    units = ["B", "KB", "MB", "GB", "TB", "PB"]
    while round(abs(size), 1) >= 1024 and len(units) > 1:
        size /= 1024
        del units[0]
    return f"{round(size, 1):g} {units[0]}"


def format_duration(seconds: float) -> str:
    """For people, in its two largest units: `1h 30m`, `45s`, `0.2s`."""
    if seconds < 10:
        return f"{round(max(seconds, 0), 1):g}s"
    left = round(seconds)
    parts: list[tuple[int, str]] = []
    for unit in "dhms":
        count, left = divmod(left, _SECONDS[unit])
        if count or parts:
            parts.append((count, unit))
    return " ".join(f"{count}{unit}" for count, unit in parts[:2] if count)


def format_gap(seconds: float) -> str:
    """Between two forecast times, in either order: to the minute, unless it is shorter."""
    seconds = abs(seconds)
    return format_duration(round(seconds / 60) * 60 if seconds > 90 else round(seconds))


def format_cores(millicores: int | None) -> str:
    """Exactly, so that a form can show it and take it back."""
    return "" if millicores is None else f"{millicores / 1000:.10g}"
