import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from sessions.access.models import User
from sessions.models import Demand, Grant, Host, Limit, Pool, Presence, Seat, Session
from sessions.planner.planning import plan
from sessions.planner.results import Claim, Clocks
from sessions.planner.shares import pool_shares
from sessions.snapshot import preemption_candidates, take_snapshot


@pytest.fixture
def waiting(db):
    host = Host.objects.create(
        name="Blade", state="up", millicores=4000, memory=2**34, tags=["GPU"]
    )
    Presence.objects.create(host=host, connection=uuid.uuid4(), seen_at=timezone.now())
    session = Session.objects.create(
        kind="job", user=User.objects.create(username="ann"), pool=Pool.objects.create(name="p")
    )
    return Demand.objects.create(session=session, kind="layer", waiting=9, tags=["gpu", "BLADE"])


def booked():
    return len(plan(take_snapshot(), Clocks()).bookings)


def test_every_change_is_seen_and_unchanged_rows_are_not_read(waiting, django_assert_num_queries):
    assert booked() == 4
    with django_assert_num_queries(1):
        assert booked() == 4
    for cores in (3, 2):
        Host.objects.update(millicores=cores * 1000)
        assert booked() == cores
    waiting.limits.add(Limit.objects.create(name="nuke", maximum=1))
    assert booked() == 1


@pytest.mark.parametrize(
    ("model", "change", "closed"),
    [
        (Host, {"locked": True}, "locked"),
        (Host, {"state": "down"}, "down"),
        (Host, {"quarantine_reason": "fails"}, "quarantined"),
        (Presence, {"connection": None}, "silent"),
        (Presence, {"seen_at": timezone.now() - timedelta(seconds=151)}, "silent"),
        (Presence, {"trouble": "disk full"}, "trouble"),
    ],
)
def test_closed_hosts(waiting, model, change, closed):
    assert booked() == 4
    model.objects.update(**change)
    assert (booked(), take_snapshot().hosts[0].closed) == (0, closed)


def test_hosts_go_unread_while_nothing_waits(waiting):
    Demand.objects.update(waiting=0, granted=2, used_millicores=2000)
    snapshot = take_snapshot()
    assert snapshot.hosts == []
    assert pool_shares(snapshot)[waiting.session.pool_id] == (2000, 2000, 2000)


def test_holds_removals_and_candidates(waiting):
    host, limit = Host.objects.get(), Limit.objects.create(name="nuke", maximum=1, per="host")
    grants = [
        Grant.objects.create(
            uuid=uuid.uuid4(), session=waiting.session, demand=waiting, unit=unit, host=host,
            state=state, cause=cause, granted_at=timezone.now(), millicores=1000, memory=5,
        )
        for unit, state, cause in [(0, "existing", ""), (1, "removing", "killed")]
    ]  # fmt: skip
    Seat.objects.bulk_create(Seat(grant=grant, limit=limit, host=host) for grant in grants)
    snapshot = take_snapshot()
    assert snapshot.limits[limit.id][-2:] == (2, {host.id: 2})
    assert snapshot.removals == [(waiting.session_id, host.id, (1000, 5, 0, 0), False)]
    [candidate] = preemption_candidates([Claim(0, 1000, (waiting.session_id,))])
    assert candidate.grant_id == grants[0].id
