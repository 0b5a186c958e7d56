import time
import zoneinfo
from datetime import UTC, datetime

import pytest
from django.core.exceptions import ImproperlyConfigured

from farmsite.client.connection import _time_zone
from farmsite.settings import environment
from sessions.common.values.moments import parse_moment, typed_in


@pytest.fixture(autouse=True)
def farm_in_tokyo(settings):
    settings.TIME_ZONE = "Asia/Tokyo"


@pytest.mark.parametrize(
    ("zone", "text", "utc"),
    [
        ("", "2030-01-31 18:00", "2030-01-31 09:00"),
        ("America/New_York", "2030-01-31 18:00", "2030-01-31 23:00"),
        ("America/New_York", "2030-07-31 18:00", "2030-07-31 22:00"),
        ("America/New_York", "2030-11-03 01:30 EST", "2030-11-03 06:30"),
        ("America/New_York", "2030-01-31\xa018:00 europe/paris", "2030-01-31 17:00"),
        ("Europe/London", "2030-07-31 18:00 GMT", "2030-07-31 18:00"),
        ("+0530", "2030-01-31 18:00", "2030-01-31 12:30"),
        ("unknown", "2030-01-31 18:00+01:00", "2030-01-31 17:00"),
        # A URL's unescaped + arrives as a space.
        ("unknown", "2030-01-31T18:00 01:00", "2030-01-31 17:00"),
        ("unknown", "2030-01-31 18:00:00.5 0530", "2030-01-31 12:30:00.5"),
        # British Columbia stopped changing its clocks in 2026.
        ("America/Vancouver", "2030-01-31 12:00", "2030-01-31 19:00"),
    ],
)
def test_a_time_is_read_in_the_typists_zone(zone, text, utc):
    with typed_in(zone):
        assert parse_moment(text) == datetime.fromisoformat(utc).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("zone", "text", "cause"),
    [
        ("Europe/London", "2030-03-31 01:30", "the clocks skip it"),
        ("Europe/London", "2030-10-27 01:30", r"01:30\+01:00 or 2030-10-27 01:30\+00:00"),
        ("Europe/London", "2030-01-31 18:00 IST", "IST is not the zone"),
        ("unknown", "2030-01-31 18:00", "cannot tell your time zone"),
        ("", "01/02/2030 18:00", "Write a time like"),
        ("", "2030-01-31 08:00 10:00", "Write a time like"),
        ("", "2030-02-30 18:00", "day is out of range"),
        ("", "0001-01-01 00:00", "out of range"),
    ],
)
def test_a_doubtful_time_is_refused(zone, text, cause):
    with typed_in(zone), pytest.raises(ValueError, match=cause):
        parse_moment(text)


def test_a_bare_clock_time_is_the_next_one_or_the_last(monkeypatch):
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2030, 1, 1, 10, tzinfo=UTC))
    assert parse_moment("18:00") == datetime.fromisoformat("2030-01-02 18:00+09:00")
    assert parse_moment("18:00", past=True) == datetime.fromisoformat("2030-01-01 18:00+09:00")
    assert parse_moment("20:00") == datetime.fromisoformat("2030-01-01 20:00+09:00")
    assert parse_moment("20:00", past=True) == datetime.fromisoformat("2029-12-31 20:00+09:00")


def test_rest_reads_the_farms_zone_or_the_headers_and_replies_in_utc(artist):
    job = artist.submit(deadline="2030-01-31 18:00")
    assert job["deadline"] == "2030-01-31T09:00:00Z"
    assert job["submitted_at"].endswith("Z")
    change, zone = {"deadline": "2030-01-31 18:00"}, {"Time-Zone": "Europe/Paris"}
    job = artist.call("patch", f"jobs/{job['id']}/", change, headers=zone, expect=200)
    assert job["deadline"] == "2030-01-31T17:00:00Z"


@pytest.mark.parametrize(
    ("variable", "sent"),
    [
        ("America/New_York", "America/New_York"),
        (":/usr/share/zoneinfo/Europe/Paris", "Europe/Paris"),
        ("IST-5:30", "+0530"),
        ("AAA5BBB,M3.2.0,M11.1.0", "unknown"),
    ],
)
def test_the_client_names_its_machines_zone(monkeypatch, variable, sent):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", variable)
        time.tzset()
        named = _time_zone()
    time.tzset()
    assert named == sent


def test_the_farms_zone_is_a_setting(monkeypatch):
    assert zoneinfo.TZPATH == ()
    monkeypatch.setenv("FARM_TIME_ZONE", "europe/london")
    assert environment.time_zone("FARM_TIME_ZONE") == "Europe/London"
    monkeypatch.setenv("FARM_TIME_ZONE", "London")
    with pytest.raises(ImproperlyConfigured, match=r"FARM_TIME_ZONE.*Did you mean Europe/London"):
        environment.time_zone("FARM_TIME_ZONE")
