"""Real concurrent connections."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection, transaction
from django_q.models import OrmQ

from layers.actions.commands import queue_command
from layers.actions.dependencies import add_dependency
from layers.actions.settings import add_limit
from layers.commands import queue
from layers.models import Command
from sessions import ledger
from sessions.models import Event, Grant, Limit, Report, Seat
from tests.support.ledger import (
    actor,
    add_host,
    cycle,
    finish,
    live_grants,
    report,
    state_of,
    states,
    submit,
)

pytestmark = pytest.mark.usefixtures("transactional_db", "checked")


def together(*calls):
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@contextmanager
def locked_elsewhere(job):
    locked, release = threading.Event(), threading.Event()

    def hold():
        with transaction.atomic():
            ledger.lock_sessions([job.pk])
            locked.set()
            release.wait()
        connection.close()

    thread = threading.Thread(target=hold)
    thread.start()
    locked.wait()
    try:
        yield
    finally:
        release.set()
        thread.join()


def test_a_busy_job_stalls_nobody_and_catches_up_afterwards():
    add_host(cores=2)
    busy = submit({"frames": "1-2"}, max_cores=1, priority=90)
    other = submit({"frames": "1-2"})
    cycle()
    with locked_elsewhere(busy):
        finish(live_grants())
        assert states(other.layers.get()) == {1: "succeeded", 2: "running"}
        assert Report.objects.count() == 1
    cycle()
    assert states(busy.layers.get()) == {1: "succeeded", 2: "running"}


def test_a_busy_dependant_is_released_once_it_is_free():
    add_host()
    upstream = submit()
    waiter = submit({"depends": [{"job": upstream.pk}]})
    cycle()
    with locked_elsewhere(waiter):
        finish(live_grants())
    cycle()
    assert states(waiter.layers.get()) == {1: "running"}


def test_the_last_two_frames_finishing_at_once_finish_the_job_once():
    add_host(cores=200)
    jobs = [submit({"frames": "1-2"}) for _ in range(100)]
    cycle()

    def complete(index):
        for job in jobs:
            grant = Grant.objects.filter(session=job.pk).order_by("pk")[index]
            with transaction.atomic():
                ledger.lock_sessions([job.pk])
                ledger.end_grants(
                    [ledger.GrantEnding(grant.pk, grant.granted_at, {"cause": "succeeded"})]
                )

    together(lambda: complete(0), lambda: complete(1))
    assert Event.objects.filter(kind="job_succeeded").count() == len(jobs)


def test_a_dependency_added_as_its_target_finishes_is_met():
    add_host()
    who = actor()
    for _ in range(10):
        upstream, waiter = submit(), submit(paused=True)
        cycle()
        report(*live_grants(upstream))
        entry = {"type": "whole", "job": upstream.pk}
        together(cycle, lambda: add_dependency(entry, waiter.pk, actor=who))  # noqa: B023
        cycle()
        assert states(waiter.layers.get()) == {1: "waiting"}


def test_a_limit_added_during_booking_counts_every_grant():
    add_host(cores=100)
    limit, who = Limit.objects.create(name="a", maximum=1000), actor()
    for _ in range(10):
        layer = submit({"frames": "1-5"}).layers.get()
        together(cycle, lambda: add_limit(layer.pk, "a", actor=who))  # noqa: B023
    cycle()
    assert Seat.objects.filter(limit=limit).count() == 50


def test_commands_apply_once_each_and_in_order_with_several_workers():
    job = submit({"frames": "1-50"})
    for verb in ["eat-frames", "retry-frames"] * 8:
        queue_command(verb, job.pk, None, {"range": "1-50"}, actor=actor())
    together(*[lambda: queue.run_commands(job.pk)] * 4)
    assert [one.changed for one in job.commands.order_by("pk")] == [50] * 16
    assert state_of(job) == "active"


def test_a_worker_that_dies_halfway_leaves_nothing_half_done(monkeypatch):
    job = submit({"frames": "1-5"})
    queue_command("eat-frames", job.pk, None, {"range": "1-5"}, actor=actor())
    apply = queue.apply_command

    def apply_and_die(*arguments):
        apply(*arguments)
        connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(queue, "apply_command", apply_and_die)
        queue.run_commands(job.pk)
    connection.close()
    assert set(states(job.layers.get()).values()) == {"waiting"}
    OrmQ.objects.all().delete()
    Command.objects.update(created_at="2000-01-01T00:00Z")
    queue.requeue_stale()
    queue.run_commands(*OrmQ.objects.get().args())
    assert (job.commands.get().changed, state_of(job)) == (5, "succeeded")
