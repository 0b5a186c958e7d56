"""The pieces of failover, in this process and against a real database."""

import signal
import subprocess
import threading
from contextlib import ExitStack
from datetime import timedelta
from multiprocessing import Pipe
from types import SimpleNamespace

import psycopg
import pytest
from django.db import InterfaceError, OperationalError, connection
from django.utils import timezone
from django_q.models import OrmQ
from psutil import STATUS_STOPPED, Process

from farmsite.runtime import broker, commands
from farmsite.settings import environment
from sessions import services
from sessions.agents import hub
from sessions.agents.link import SUPERSEDED, Link, new_connection_id
from sessions.cycle import scheduler
from sessions.cycle.frozen import LOOKS_AT_ANY, LOOKS_AT_THE_SILENT, FrozenWatch
from sessions.cycle.leader import LEADER_LOCK, without_reconnecting
from sessions.models import Event, Presence, Service
from tests.support.farm import wait_for
from tests.support.ledger import add_host, live_grants, submit

pytestmark = pytest.mark.django_db(transaction=True)

NAME = "scheduler left 7 abcd"
OWN_LABEL = "farmsite 0a0a0a scheduler right 7 abcd"


@pytest.fixture
def connect():
    with ExitStack() as cleanup:
        services.sql.label_connection(label=OWN_LABEL)
        cleanup.callback(connection.close)

        def other_process(label=f"farmsite 0a0a0a {NAME}"):
            parameters = connection.get_connection_params() | {"application_name": label}
            made = psycopg.connect(**parameters, autocommit=True)
            cleanup.callback(made.close)
            return made

        yield other_process


def heartbeat(name, age=0):
    at = timezone.now() - timedelta(seconds=age)
    Service.objects.create(name=name, kind="scheduler", seen_at=at, since=at)


def waits_for(pid):
    with connection.cursor() as cursor:
        cursor.execute("SELECT max(wait_event) FROM pg_stat_activity WHERE pid = %s", [pid])
        return cursor.fetchone()[0]


def look(times, watch=None):
    """Returns whether any process has been cut off."""
    watch = watch or FrozenWatch()
    for _ in range(times):
        watch.look()
    return Event.objects.filter(kind="process_frozen").exists()


def leading(frozen):
    frozen.execute("SELECT pg_advisory_lock(%s)", [LEADER_LOCK])
    return "ClientRead"


def in_a_transaction(frozen):
    frozen.execute("BEGIN; SELECT pg_current_xact_id()")
    return "ClientRead"


def in_mid_result(frozen):
    frozen.pgconn.send_query(b"SELECT repeat('x', 1000) FROM generate_series(1, 50000)")
    return "ClientWrite"


def in_mid_copy(frozen):
    frozen.pgconn.exec_(b"COPY farm_sessions_service FROM STDIN")
    return "ClientRead"


def listening(frozen):
    frozen.execute("LISTEN flood")
    flood = "SELECT pg_notify('flood', n || repeat('x', 7000)) FROM generate_series(1, 500) n"
    connection.cursor().execute(flood)
    return "ClientWrite"


@pytest.mark.parametrize("stop", [leading, in_a_transaction, in_mid_result, in_mid_copy, listening])
def test_a_frozen_process_is_cut_off_whoever_else_is_heard(connect, stop):
    heartbeat(NAME, age=11)
    heartbeat("scheduler right 7 abcd")
    frozen = connect()
    pid, wait = frozen.info.backend_pid, stop(frozen)
    wait_for(lambda: waits_for(pid) == wait)
    assert not look(LOOKS_AT_THE_SILENT - 1)
    watch = FrozenWatch()
    wait_for(lambda: look(1, watch))
    wait_for(lambda: waits_for(pid) is None)
    assert NAME in Event.objects.get().message


@pytest.mark.parametrize("label", [f"farmsite 0a0a0a {NAME}", "farmsite"])
def test_a_process_that_is_heard_or_has_no_heartbeat_gets_much_longer(connect, label):
    heartbeat(NAME, age=-3600)
    slow, watch = connect(label), FrozenWatch()
    in_a_transaction(slow)
    wait_for(lambda: waits_for(slow.info.backend_pid) == "ClientRead")
    assert not look(LOOKS_AT_ANY - 1, watch)
    assert look(1, watch)


def test_the_busy_the_harmless_and_strangers_are_spared(connect):
    busy, watch = connect(), FrozenWatch()
    in_a_transaction(busy)
    connect().execute("LISTEN quiet")
    in_a_transaction(connect("psql"))
    leading(connect(OWN_LABEL))  # With no standby, removing a slow leader would gain nothing.
    in_mid_result(connect("farmsite"))  # As a backup to a slow disk is.
    for _ in range(LOOKS_AT_ANY + 1):
        busy.execute("SELECT 1")
        assert not look(1, watch)


def test_a_leader_that_lost_its_connection_does_not_retry_on_another(connect, monkeypatch):
    add_host()
    submit()
    take_reports, pid = scheduler.take_reports, connection.connection.info.backend_pid

    def fail_once_while_being_removed():
        monkeypatch.setattr(scheduler, "take_reports", take_reports)
        take_reports()  # It is a rollback that fails which makes Django reconnect.
        connect().execute("SELECT pg_terminate_backend(%s, 10000)", [pid])
        raise ValueError("Anything but the database's own error leads to a careful retry.")

    monkeypatch.setattr(scheduler, "take_reports", fail_once_while_being_removed)
    with without_reconnecting(), pytest.raises((OperationalError, InterfaceError)):
        scheduler.Scheduler().run_cycle()
    assert live_grants() == []
    scheduler.Scheduler().run_cycle()
    assert len(live_grants()) == 1


@pytest.mark.parametrize(("other", "refusal"), [("same", ""), ("copy", SUPERSEDED), (None, "")])
def test_an_agent_is_ended_by_a_rival_but_not_by_its_own_stale_hello(other, refusal):
    host, said = add_host(), []
    link = Link(host.pk, host.name, print, said.append, new_connection_id("same"))
    Presence.objects.update(connection=other and new_connection_id(other))
    hub._mark_superseded({link})
    assert link.superseded
    link.give_way_to(link.successor)
    assert said == [refusal]


def test_workers_take_shared_tasks_and_only_their_own_canaries(monkeypatch):
    monkeypatch.setattr(broker, "LONGEST_WAIT", 0)
    with monkeypatch.context() as ahead:
        tomorrow = timezone.now() + timedelta(days=1)
        ahead.setattr(timezone, "now", lambda: tomorrow)
        broker.ListeningBroker("canary-of-another").enqueue("theirs")
        broker.ListeningBroker(broker.OWN_QUEUE).enqueue("ours")
        broker.ListeningBroker().enqueue("shared")
    reader = broker.ListeningBroker()
    taken = [payload for _ in range(4) for _, payload in reader.dequeue() or []]
    assert taken == ["ours", "shared"]


def test_a_worker_frozen_in_mid_task_is_replaced_without_waiting_for_a_stall():
    progress, reporter = Pipe(duplex=False)
    with subprocess.Popen(["sleep", "600"]) as worker:
        try:
            worker.send_signal(signal.SIGSTOP)
            wait_for(lambda: Process(worker.pid).status() == STATUS_STOPPED)
            reporter.send((worker.pid, True))
            keeper = SimpleNamespace(is_alive=lambda: True)
            commands._watch(progress, set(), keeper, threading.Event())
        finally:
            worker.kill()
    assert not OrmQ.objects.exists()


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("postgres://a/farm", None),
        ("postgres://a:5432,b:5433/farm", "read-write"),
        ("postgres://a,b/farm?target_session_attrs=primary", "primary"),
    ],
)
def test_several_hosts_mean_the_one_that_takes_writes(monkeypatch, url, wanted):
    monkeypatch.setenv("FARM_DATABASE_URL", url)
    assert environment.database()["OPTIONS"].get("target_session_attrs") == wanted
