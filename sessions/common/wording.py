"""Counts and lists, as a sentence gives them. Imports no Django."""

from collections.abc import Sequence


def count_of(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.10g} {noun if count == 1 else plural or noun + 's'}"


def first_few(names: Sequence[object], most: int) -> str:
    """Such as "a, b and 3 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def cores(millicores: float) -> str:
    return count_of(millicores / 1000, "core")


def core_hours(hours: float) -> str:
    return count_of(round(hours, 1) if hours >= 10 else float(f"{hours:.3g}"), "core-hour")
