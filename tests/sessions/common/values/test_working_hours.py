from datetime import datetime

import pytest

from sessions.common.values.working_hours import is_working_time, parse_working_hours

OFFICE = "mon-fri 09:00-18:00 Europe/London"
SHIFTS = "mon,wed 09:00-12:00 13:00-18:00; sat-sun 22:00-06:00 UTC"


@pytest.mark.parametrize(
    ("hours", "moment", "working"),
    [
        (OFFICE, "2024-01-01T08:59:59Z", False),  # A Monday.
        (OFFICE, "2024-01-01T09:00Z", True),
        (OFFICE, "2024-01-05T17:59:59Z", True),
        (OFFICE, "2024-01-05T18:00Z", False),
        (OFFICE, "2024-01-06T12:00Z", False),
        (OFFICE, "2024-07-01T08:00Z", True),  # Summer time.
        (OFFICE, "2024-07-01T17:00Z", False),
        (SHIFTS, "2024-01-03T12:30Z", False),
        (SHIFTS, "2024-01-03T13:00Z", True),
        (SHIFTS, "2024-01-02T10:00Z", False),
        (SHIFTS, "2024-01-06T05:00Z", False),
        (SHIFTS, "2024-01-08T05:59Z", True),  # Sunday night runs into Monday.
        (SHIFTS, "2024-01-08T06:00Z", False),
        ("fri-mon 00:00-24:00 Asia/Tokyo", "2024-01-04T15:00Z", True),
        ("fri-mon 00:00-24:00 Asia/Tokyo", "2024-01-01T15:00Z", False),
        ("", "2024-01-01T12:00Z", False),
    ],
)
def test_hours_follow_the_clock_on_the_wall(hours, moment, working):
    assert is_working_time(hours, datetime.fromisoformat(moment)) is working


def test_hours_are_read_as_people_type_them():
    typed = " Monday \N{EN DASH} FRI,\N{NO-BREAK SPACE}9:00 - 18:00\r\neurope/london "
    assert parse_working_hours(typed) == parse_working_hours(OFFICE)


@pytest.mark.parametrize(
    ("hours", "message"),
    [
        ("mon-fri 09:00-18:00", "End the hours with a time zone"),
        ("mon-fri 09:00-18:00 London", "Did you mean Europe/London"),
        ("mon-fri 09:00-18:00 ../UTC/x", "not a time zone"),
        ("mon 09:00-18:00 UTC; tue 09:00-18:00 UTC", "one time zone"),
        ("09:00-18:00 UTC", "Put days before"),
        ("mon 09:00-18:00 sat UTC", "Put times after 'sat'"),
        ("mon-fry 09:00-18:00 UTC", "'fry' is not a day"),
        ("mon 9-6 UTC", "24-hour clock"),
        ("mon 09:00-25:00 UTC", "24-hour clock"),
        ("mon 09:00-09:00 UTC", "A whole day is"),
        ("UTC", "Give days and times"),
    ],
)
def test_bad_hours_name_their_fault(hours, message):
    with pytest.raises(ValueError, match=message):
        parse_working_hours(hours)
