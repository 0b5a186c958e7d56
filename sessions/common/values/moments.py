"""Times as people type and read them: in their own zone if it is known, else in the farm's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime, time, timedelta, tzinfo

from django.utils import timezone
from django.utils.dateparse import parse_datetime

from sessions.common.values.zones import find_zone

HOW_TO_WRITE = "Write a time like 18:00, 2030-01-31 18:00 or 2030-01-31 18:00+01:00."

_CLOCK = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")
_WITH_ZONE_NAME = re.compile(r"(.*[0-9]) ([A-Za-z]{3}[\w/+-]*)")
# In a URL, the + of an offset arrives as a space unless it was escaped.
_LOST_PLUS = re.compile(r"(.{10}(?:T[0-9:.]{5,}| [0-9:.]{8,})) ([01][0-9]:?[0-5][0-9])")
_typists_zone: ContextVar[str] = ContextVar("typists_zone", default="")


@contextmanager
def typed_in(zone: str) -> Iterator[None]:
    """Read times in this zone: a name, an offset such as +0530, or "" for the farm's."""
    token = _typists_zone.set(zone.strip())
    try:
        yield
    finally:
        _typists_zone.reset(token)


def parse_moment(text: str, *, past: bool = False) -> datetime:
    """In UTC. A bare `18:00` is the next one or, with `past`, the last. Raises ValueError."""
    text, name = " ".join(text.split()), ""
    if found := _WITH_ZONE_NAME.fullmatch(text):
        text, name = found.groups()
    try:
        if clock := _CLOCK.fullmatch(text):
            moment = _nearest(time(int(clock[1]), int(clock[2])), _zone_named(name), past)
        else:
            moment = _read(text)
        if moment.tzinfo and name:
            raise ValueError("Give the time an offset or a zone's name, not both.")
        return (moment if moment.tzinfo else _place(moment, name)).astimezone(UTC)
    except OverflowError:
        raise ValueError("That time is out of range.") from None


def _read(text: str) -> datetime:
    if found := _LOST_PLUS.fullmatch(text):
        text = "+".join(found.groups())
    try:
        moment = parse_datetime(text)
    except ValueError as error:
        raise ValueError(f"That is not a time: {error}.") from None
    if moment is None:
        raise ValueError(HOW_TO_WRITE)
    return moment


def _default_zone() -> tzinfo:
    name = _typists_zone.get()
    if not name:
        return timezone.get_default_timezone()
    with suppress(ValueError):
        return datetime.strptime(name, "%z").tzinfo or UTC
    with suppress(ValueError):
        return find_zone(name)
    raise ValueError(
        f"The farm cannot tell your time zone ({name[:80]}). Add it to the time, as in "
        "2030-01-31 18:00+01:00 or 18:00 Europe/London."
    )


def _zone_named(name: str) -> tzinfo:
    """Any other name is an abbreviation, such as CET, which only the typist's own zone explains."""
    if "/" in name or name.upper() in ("UTC", "GMT"):
        return find_zone(name)
    return _default_zone()


def _nearest(clock: time, zone: tzinfo, past: bool) -> datetime:
    now = timezone.now().astimezone(zone).replace(tzinfo=None)
    moment = datetime.combine(now.date(), clock)
    if past and moment > now:
        return moment - timedelta(days=1)
    return moment + timedelta(days=1) if not past and moment <= now else moment


def _place(wall_clock: datetime, name: str) -> datetime:
    zone = _zone_named(name)
    first, second = (wall_clock.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    written = f"{wall_clock:%Y-%m-%d %H:%M}"
    if first.astimezone(UTC).astimezone(zone).replace(tzinfo=None) != wall_clock:
        raise ValueError(f"There is no {written} in {zone}: the clocks skip it.")
    if name and name.lower() != str(zone).lower():
        for moment in (first, second):
            if moment.tzname() == name.upper():
                return moment
        raise ValueError(
            f"{name[:80]} is not the zone of {written} in {zone}. Write an offset, as in "
            "2030-01-31 18:00+01:00, or a name, as in 18:00 Europe/London."
        )
    if first.utcoffset() != second.utcoffset():
        choices = " or ".join(moment.isoformat(" ", "minutes") for moment in (first, second))
        raise ValueError(
            f"{written} comes twice in {zone}, as the clocks go back. Write {choices}."
        )
    return first
