"""The view that the leader keeps, against a fresh read."""

import random
import uuid
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.db.models.functions import Greatest, Now
from rest_framework.exceptions import APIException

from layers.actions.settings import add_limit, drop_limit, pause_job, resume_job
from layers.models import Job, Layer
from reservations.actions import cancel_reservation
from reservations.models import Reservation
from sessions import snapshot
from sessions.actions.limits import delete_limit
from sessions.cycle import scheduler as cycles
from sessions.cycle.scheduler import Scheduler
from sessions.cycle.view import KeptView
from sessions.models import Demand, Host, Limit, Pool, Presence, Session
from sessions.planner.accounts import HeldCores
from sessions.planner.backlog import Backlog
from sessions.planner.groups import HostGroups
from sessions.planner.planning import plan
from sessions.planner.results import Clocks
from sessions.protocol import SLOTS
from sessions.snapshot import take_snapshot
from tests.reservations.conftest import reserve
from tests.support.ledger import (
    GB,
    actor,
    add_host,
    assert_consistent,
    change,
    command,
    cycle,
    live_grants,
    report,
    report_slots_closed,
    submit,
)

pytestmark = pytest.mark.django_db


def assert_fresh(view):
    kept = view.for_planning(())
    for cache in (snapshot._demands, snapshot._sessions, snapshot._hosts):
        cache.views = {}
    fresh = replace(take_snapshot(with_hosts=True), now=kept.now)
    for part in (
        *("hosts_by_id", "pools", "sessions", "demands", "session_demands", "limits"),
        *("containers", "removals", "queue_heads"),
    ):
        assert getattr(kept, part) == getattr(fresh, part), part
    for key in Backlog.of(fresh).waiting:
        assert kept.failures.get(key) == fresh.failures.get(key)
        assert kept.grants_by_host.get(key) == fresh.grants_by_host.get(key)
    assert sorted(kept.hosts) == sorted(fresh.hosts)
    for index in (HostGroups, HeldCores, Backlog):
        assert index.of(kept) == index.of(fresh)
    assert plan(kept, Clocks()) == plan(replace(fresh, slots=kept.slots), Clocks())
    another = KeptView()
    with transaction.atomic():
        another.catch_up()
        transaction.set_rollback(True)
    assert view.watched_hosts >= another.watched_hosts


class History:
    """Each `do_` method is something that can happen to a farm."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()
        self.scheduler = Scheduler()
        for name, mode in zip(("default", "b", "c"), Pool.Mode.values, strict=True):
            Pool.objects.create(name=name, mode=mode)
        for step in [self.do_add_host] * 4 + [self.do_add_limit] * 2 + [self.do_submit] * 4:
            step()

    def step(self):
        steps = [name for name in dir(self) if name.startswith("do_")]
        name = self.pick(*steps, *["do_report"] * 5, *["do_cycle"] * 8)
        with suppress(APIException, IndexError), transaction.atomic():  # Refused, or none to pick.
            getattr(self, name)()

    def pick(self, *choices):
        return self.random.choice(choices)

    def one(self, model, **conditions):
        return self.pick(*model.objects.filter(**conditions).order_by("pk"))

    def edit(self, model, *changes):
        model.objects.filter(pk=self.one(model).pk).update(**self.pick(*changes))

    def do_cycle(self):
        sweep = self.pick(True, False, False)
        self.scheduler.run_cycle(sweep=sweep, only_reports=not sweep and self.pick(True, False))

    def do_cycle_that_is_lost(self):
        """As after a restore, or on a promoted replica."""
        with transaction.atomic():
            self.do_report()
            self.do_cycle()
            transaction.set_rollback(True)

    def do_cycle_of_another_leader(self):
        cycle()

    def do_report(self):
        seconds = self.pick(0.05, 0.05, 1)
        for grant in live_grants():
            if grant.process != "none" and self.random.random() < 0.4:
                cause = self.pick("succeeded", "succeeded", "succeeded", "failed", "killed")
                cause = self.pick(cause, "recalled") if grant.queued else cause
                report(
                    grant,
                    self.pick("ended", "ended", "started"),
                    cause,
                    peak_memory=GB,
                    run_time=seconds,
                )
        if self.pick(True, False):
            report_slots_closed()

    def do_add_host(self):
        able = {"tags": self.pick([], ["gpu"]), "capabilities": self.pick([], [SLOTS], [SLOTS])}
        add_host(f"n{next(self.numbers)}", self.pick(4, 8), **able)

    def do_edit_host(self):
        self.edit(
            Host,
            *({"locked": True}, {"locked": False}, {"draining": True}, {"state": "left"}),
            *(
                {"millicores": Greatest("used_millicores", 2000)},
                {"millicores": 8000},
                {"tags": ["gpu"]},
                {"rack": "r"},
            ),
        )

    def do_edit_presence(self):
        self.edit(
            Presence,
            *({"connection": None}, {"trouble": "disk full"}, {"in_use": "ann"}),
            *({"seen_at": Now() - timedelta(seconds=seconds)} for seconds in (0, 200, 400)),
            *[{"seen_at": Now(), "connection": uuid.uuid4(), "trouble": "", "in_use": ""}] * 4,
        )

    def do_submit(self):
        def layer(name):
            extra = self.pick(
                *({}, {}, {"tags": ["gpu"]}, {"tags": ["n1"]}, {"max_per_host": 1}),
                {"limits": [self.one(Limit).name]},
            )
            extra = {**extra, "worker": self.pick(True, False)}
            return {"name": name, "frames": "1-29", "min_cores": self.pick(1, 2), **extra}

        reservations = Reservation.objects.filter(state="assigned").values_list("pk", flat=True)
        job = submit(*map(layer, self.pick("a", "ab")), pool=self.one(Pool).name)
        Session.objects.filter(pk=job.pk).update(inside=self.pick(None, *sorted(reservations)))

    def do_edit_job(self):
        self.pick(pause_job, resume_job, resume_job)(self.one(Job).pk, actor=actor())
        self.edit(Session, {"priority": 70}, {"pool": self.one(Pool)}, {"confined": False})

    def do_edit_layer(self):
        change(self.one(Layer), **self.pick({"min_cores": 3}, {"tags": ["n2|gpu"]}, {"tags": []}))

    def do_command(self):
        verb, arguments = self.pick(
            ("reorder-frames", {"range": "5-9", "order": "first"}),
            *((verb, {"range": "1-4"}) for verb in ("eat-frames", "retry-frames", "kill-frames")),
        )
        command(verb, self.one(Layer), **arguments)

    def do_add_limit(self):
        Limit.objects.create(
            name=f"l{next(self.numbers)}", maximum=3, per=self.pick("frame", "host")
        )

    def do_edit_limit(self):
        self.edit(Limit, {"maximum": 1}, {"maximum": 5}, {"per": "host"})
        self.pick(add_limit, drop_limit)(self.one(Layer).pk, self.one(Limit).name, actor=actor())

    def do_replace_limit(self):
        delete_limit(self.one(Limit).pk, actor=actor(role="admin", name="root"))
        self.do_add_limit()

    def do_edit_pool(self):
        self.edit(Pool, {"weight": 2}, *({"mode": mode} for mode in Pool.Mode.values))

    def do_reserve(self):
        if self.pick(True, True, False):
            reserve(cores=2)
        else:
            cancel_reservation(self.one(Reservation).pk, actor=actor())


@pytest.mark.parametrize("seed", range(5))
def test_after_a_random_history_it_is_what_a_fresh_read_gives(seed):
    history = History(seed)
    for _ in range(30):
        for _ in range(4):
            history.step()
        assert_fresh(history.scheduler.view)
    assert_consistent()


def test_time_alone_silences_a_host_and_a_heartbeat_opens_it(settings):
    add_host()
    view = KeptView()
    assert view.for_planning(()).hosts[0].closed == ""
    settings.FARM_HOST_TIMEOUT = 0
    assert (view.for_planning(()).hosts[0].closed, len(view.watched_hosts)) == ("silent", 1)
    settings.FARM_HOST_TIMEOUT = 300
    Presence.objects.update(seen_at=Now())
    assert (view.for_planning(()).hosts[0].closed, len(view.watched_hosts)) == ("", 0)


def test_its_own_work_and_heartbeats_make_it_read_no_host(monkeypatch):
    add_host()
    submit({"frames": "1-20"})
    scheduler = Scheduler()
    scheduler.run_cycle()
    monkeypatch.setattr("sessions.snapshot.host_view", pytest.fail)
    for grant in live_grants()[:3]:
        report(grant)
    Presence.objects.update(seen_at=Now())
    scheduler.run_cycle(sweep=True)
    assert len(live_grants()) == 8


def test_with_no_news_it_plans_again_only_when_a_wait_ends(monkeypatch):
    add_host()
    submit()
    Demand.objects.update(start_after=Now() + timedelta(hours=1))
    scheduler, plans = Scheduler(), []
    monkeypatch.setattr(cycles, "plan", lambda *a, **k: plans.append(1) or plan(*a, **k))
    for _ in range(3):
        scheduler.run_cycle(sweep=True)
    assert (len(plans), live_grants()) == (1, [])
    take = scheduler.view._take_changes
    monkeypatch.setattr(
        scheduler.view,
        "_take_changes",
        lambda everything: (taken := take(everything))._replace(now=taken.now + 3601),
    )
    scheduler.run_cycle()
    assert len(live_grants()) == 1


def test_a_job_that_is_paused_while_the_plan_is_made_is_not_booked(monkeypatch):
    add_host(cores=1)
    first, second = submit(), submit()

    def plan_and_pause(*arguments, **options):
        Session.objects.filter(pk=first.pk, paused=False).update(paused=True)
        return plan(*arguments, **options)

    monkeypatch.setattr(cycles, "plan", plan_and_pause)
    cycle()
    assert [grant.session_id for grant in live_grants()] == [second.pk]


def test_postgresql_refuses_an_overbooking_and_the_view_is_read_again():
    host = add_host(cores=2)
    scheduler = Scheduler()
    scheduler.run_cycle()
    with connection.cursor() as cursor:  # A change that the view cannot hear of.
        cursor.execute("/* followed */ UPDATE farm_sessions_host SET millicores = 1000")
    job = submit({"frames": "1-2"})
    scheduler.run_cycle()
    assert len(live_grants()) == 1
    assert not Session.objects.get(pk=job.pk).paused
    with pytest.raises(IntegrityError, match=f"{host} has no room"):
        Host.objects.update(used_millicores=F("used_millicores") + 1)
