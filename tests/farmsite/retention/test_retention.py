import threading
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session as BrowserSession
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.utils import timezone
from django_q.models import Schedule
from rest_framework.exceptions import NotFound

from farmsite import retention
from farmsite.retention import records
from farmsite.settings import environment
from layers.actions import deletion
from layers.models import Delivery, Edge, Frame, Job, Layer
from reservations.actions import cancel_reservation
from sessions.access.models import AuditEntry, Token
from sessions.access.tokens import issue_token
from sessions.agents.logs import REMOVED, log_size, read_log
from sessions.ledger import lock_sessions
from sessions.models import Event, Finding, Grant, LogChunk, Session, Thumbnail
from tests.reservations.conftest import assigned, settle
from tests.sessions.drivers.test_ledger import Driver
from tests.support.ledger import (
    actor,
    add_host,
    assert_consistent,
    command,
    cycle,
    finish,
    live_grants,
    run_to_end,
    state_of,
    submit,
)

# Every model that belongs to a session. Add one here once retention removes its rows.
HANDLED = {
    "farm_access": "Token AuditEntry",
    "farm_burst": "BurstAgent",
    "farm_sessions": "Session Demand Demand_limits Grant Seat Report LogChunk Event DriverSession "
    "DriverRequest RequestCounters DriverEvent Thumbnail Finding Slot FormerLabels UncountedGrant",
    "layers": "Job Layer Frame Dependency Edge Recheck Command Suspicion Note Delivery Revision "
    "OutputFile JobSource Lateness",
    "reservations": "Reservation Slice",
}


def handled_models():
    return {apps.get_model(app, name) for app, names in HANDLED.items() for name in names.split()}


def leftovers():
    return {m.__name__ for m in handled_models() - {AuditEntry} if m.objects.exists()}


def after(days):
    return retention.batches(timezone.now() + timedelta(days=days))


def expire(days=181):
    for _ in after(days):
        assert_consistent()
    cycle(sweep=True)
    assert_consistent()


def write_logs():
    for grant in Grant.objects.all():
        LogChunk.objects.bulk_create(
            LogChunk(grant_uuid=grant.uuid, offset=offset, data=b"a") for offset in range(3)
        )


@pytest.fixture
def host(db, monkeypatch):
    monkeypatch.setattr(deletion, "ROWS_PER_BATCH", 3)
    monkeypatch.setattr(records, "CHUNKS_PER_BATCH", 2)
    return add_host()


def test_every_model_that_points_at_a_session_is_handled():
    handled = handled_models()
    subjects = ("job_", "session_id", "layer_", "frame_", "grant_", "demand_")
    for model in set(apps.get_models(include_auto_created=True)) - handled:
        for field in model._meta.concrete_fields:
            points = field.related_model in handled or field.attname.startswith(subjects)
            assert not points, f"Retention must remove the rows of {field}"


def test_a_job_goes_in_batches_that_each_leave_the_ledger_consistent(host):
    by_frame = [{"layer": "render", "type": "frame_by_frame"}]
    job = submit(
        {"frames": "1-7"}, {"name": "comp", "frames": "1-7", "depends": by_frame}, max_retries=0
    )
    cycle()
    finish(live_grants()[:1], "failed")
    run_to_end()
    command("kill-frames", job)
    job.notes.create(text="Check the hair.")
    Delivery.objects.create(event=job.session.events.first(), recipient="a@b.test", payload={})
    Thumbnail.objects.create(grant_uuid=Grant.objects.first().uuid, output=0, data=b"jpeg")
    Finding.objects.create(
        grant_uuid=Grant.objects.first().uuid, output=0, checked_at=timezone.now()
    )
    write_logs()
    expire(179)
    assert state_of(job) == "failed"
    frames = [Frame.objects.count()]
    for _ in after(181):
        assert_consistent()
        cycle(sweep=True)
        frames.append(Frame.objects.count())
    assert sorted(set(frames)) == [0, 2, 5, 8, 11, 14]
    assert leftovers() == set()
    assert AuditEntry.objects.exists()
    expire(731)
    assert not AuditEntry.objects.exists()


def test_an_interrupted_removal_shows_no_half_job_and_is_finished_later(host, artist):
    job = submit({"frames": "1-7"})
    run_to_end()
    next(_ for _ in after(181) if Frame.objects.count() < 7)
    assert Frame.objects.exists() and not Layer.objects.exists()
    assert artist.read_all("frames/") == []
    for listing in ("jobs/", "layers/", "sessions/", "grants/", "events/"):
        artist.read(listing)
    with pytest.raises(NotFound):
        command("retry-frames", job)
    expire()
    assert leftovers() <= {"Token"}  # The artist's.


def test_a_job_stays_while_an_unfinished_one_depends_on_it(host):
    upstream = submit({"frames": "1-4"})
    run_to_end()
    on = [{"job": upstream.pk, "layer": "render", "type": "frame_by_frame"}]
    waiter = submit({"frames": "1-4", "depends": on})
    expire()
    assert state_of(upstream) == "succeeded"
    run_to_end()
    Session.objects.filter(pk=waiter.pk).update(ended_at=timezone.now() + timedelta(days=9))
    expire()
    assert list(Job.objects.all()) == [waiter] and not Edge.objects.exists()
    command("retry-frames", waiter, state=["succeeded"])
    assert state_of(waiter) == "active"
    run_to_end()
    assert state_of(waiter) == "succeeded"


def test_a_job_stays_while_a_finished_one_has_not_had_what_it_waits_for(host):
    upstream = submit(max_retries=0)
    waiter = submit({"depends": [{"job": upstream.pk}]})
    run_to_end("failed")
    command("kill", waiter)
    Session.objects.filter(pk=waiter.pk).update(ended_at=timezone.now() + timedelta(days=9))
    expire()
    assert Job.objects.count() == 2
    expire(200)
    assert leftovers() == set()


def test_a_job_stays_while_its_processes_may_run(host):
    job = submit()
    cycle()
    write_logs()
    command("kill", job)
    expire()
    finish(live_grants(), "host_lost", unheard=True)
    expire()
    assert state_of(job) == "killed" and read_log(Grant.objects.get()) == b"aaa"
    finish(Grant.objects.all(), "killed")
    expire()
    assert leftovers() == set()


def test_a_retry_that_holds_the_lock_keeps_its_job(transactional_db):
    add_host()
    job = submit(max_retries=0)
    run_to_end("failed")

    def remove():
        list(after(181))
        connection.close()

    with transaction.atomic():
        lock_sessions([job.pk])
        command("retry-frames", job)
        remover = threading.Thread(target=remove)
        remover.start()
        remover.join(30)
        assert not remover.is_alive()
    expire()
    assert state_of(job) == "active"


def test_drivers_and_reservations_go_once_ended(host, artist):
    reservation = assigned(cores=2)
    submit(reservation=reservation.pk)
    run = Driver(artist)
    run.request(1, 2, 3, 4)
    cycle()
    expire()
    assert Session.objects.count() == 3
    run.post("end")
    finish([grant for grant in live_grants() if grant.parent_id])
    cancel_reservation(reservation.pk, actor=actor())
    settle()
    settle()
    expire()
    assert leftovers() <= {"Token"}


def test_an_old_log_says_that_it_was_removed(host, settings):
    submit({"frames": "1-3"})
    cycle()
    write_logs()
    *ended, running = live_grants()
    finish(ended)
    expire(29)
    settings.FARM_KEEP_LOGS = settings.FARM_KEEP_JOBS = 0
    expire(5000)
    assert LogChunk.objects.count() == 9 and AuditEntry.objects.exists()
    settings.FARM_KEEP_LOGS = 30 * 86400
    expire(31)
    assert LogChunk.objects.count() == 3 and read_log(running) == b"aaa"
    for grant in Grant.objects.exclude(pk=running.pk):
        assert read_log(grant, 0, 5) + read_log(grant, 5) == REMOVED
        assert log_size(grant) == len(REMOVED)


def test_records_expire_by_their_own_dates(db):
    now = timezone.now()
    for name, days in (("dead", -31), ("recent", -1), ("live", 1)):
        at = now + timedelta(days=days)
        issue_token(actor().user, name=name, expires_at=at)
        BrowserSession.objects.create(session_key=name, expire_date=at)
        Event.objects.create(kind=name, at=at - timedelta(days=170))
    retention.remove_expired()
    assert {token.name for token in Token.objects.all()} == {"recent", "live"}
    assert {event.kind for event in Event.objects.all()} == {"recent", "live"}
    assert BrowserSession.objects.get().pk == "live"


def test_it_is_scheduled_once(db):
    retention.schedule_retention()
    retention.schedule_retention()
    assert Schedule.objects.count() == 1


@pytest.mark.parametrize("text", ["30", "6m", "86400", "-1d", "soon"])
def test_a_period_that_would_remove_more_than_was_meant_is_refused(monkeypatch, text):
    monkeypatch.setenv("FARM_KEEP_JOBS", text)
    with pytest.raises(ImproperlyConfigured, match="FARM_KEEP_JOBS"):
        environment.retention("FARM_KEEP_JOBS", "180d")
