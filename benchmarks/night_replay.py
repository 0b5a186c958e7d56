"""Runs a night through the real scheduler and database, on a clock that jumps a minute a cycle."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple
from unittest import mock

from django.core.management import call_command
from django.db import connection

from benchmarks import night_work
from benchmarks.night_work import HOUR, STEP, Night, Submission, Work, in_steps
from layers.models import Job
from sessions.check import differences
from sessions.common.queries import keep_plans
from sessions.cycle.scheduler import Scheduler
from sessions.models import Host, Limit, Pool, Presence, Report, Session
from tests.support.ledger import add_host, submit

EVENING = datetime(2030, 1, 7, 17, tzinfo=UTC)  # A Monday.
SWEEP_EVERY = 600
LONGEST = 48 * HOUR

# Run before the tables are made, so that their defaults read this clock too.
CLOCK = """
ALTER DATABASE {database} SET search_path = public, pg_catalog;
CREATE FUNCTION public.now() RETURNS timestamptz STABLE LANGUAGE sql RETURN coalesce(
    current_setting('night.now', true)::timestamptz, pg_catalog.now());
CREATE FUNCTION public.statement_timestamp() RETURNS timestamptz STABLE LANGUAGE sql
    RETURN public.now();
CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz STABLE LANGUAGE sql RETURN public.now()
"""
NEWS = """
SELECT g.id, g.session_id, g.demand_id, number, g.host_id, f.attempts, g.state = 'removing'
FROM farm_sessions_grant g JOIN layers_frame f ON f.id = g.unit
WHERE g.ended_at IS NULL AND (g.id > %s OR g.state = 'removing') ORDER BY g.id
"""


class Attempt(NamedTuple):
    job_id: int
    began: float
    ends: float
    cause: str


class Replay:
    """It stands in for the agents, and only it knows how long each attempt will take."""

    def __init__(self, night: Night) -> None:
        self.night = night
        self.luck = 0  # Another value draws anew the times of all attempts that begin afterwards.
        self.scheduler = Scheduler()
        self.now = 0.0
        self.speeds: dict[int, float] = {}
        self.works: dict[int, Work] = {}  # By layer.
        self.job_ids: dict[str, int] = {}
        self.attempts: dict[int, Attempt] = {}
        self.last_grant = 0

    @property
    def moment(self) -> datetime:
        return EVENING + timedelta(seconds=self.now)

    def hours(self) -> Iterator[int]:
        """Plays the night to its end, and stops on each hour since the evening began."""
        with mock.patch("django.utils.timezone.now", lambda: self.moment):
            call_command("flush", interactive=False, inhibit_post_migrate=True)
            self._set_clock(-24 * HOUR)
            self._make_pools()
            self._play_past()
            for each in self.night.machines:
                facts = {"tags": each.tags, "working_hours": each.working_hours}
                self._add_host(each.name, each.cores, each.memory, each.speed, **facts)
            coming = self.night.jobs[::-1]
            for now in range(0, LONGEST, STEP):
                self._set_clock(now)
                while coming and coming[-1].at <= now:
                    self._submit(coming.pop())
                self._cycle(sweep=now % SWEEP_EVERY == 0)
                if not (coming or self.scheduler.has_work or self.attempts):
                    break
                if now % HOUR == 0:
                    yield now // HOUR
            assert not Job.objects.exclude(state="succeeded").exists()
            assert differences() == []

    def finishes(self) -> dict[int, datetime]:
        return dict(Session.objects.values_list("pk", "ended_at"))

    def _set_clock(self, now: float) -> None:
        self.now = now
        connection.cursor().execute("SELECT set_config('night.now', %s, false)", [str(self.moment)])

    def _make_pools(self) -> None:
        for name, (weight, mode) in night_work.POOLS.items():
            Pool.objects.create(name=name, weight=weight, mode=mode)
        for name, maximum in night_work.LIMITS.items():
            Limit.objects.create(name=name, maximum=maximum)

    def _add_host(self, name: str, cores: int, memory: int, speed: float, **facts: object) -> Host:
        host = add_host(name, cores, memory, **facts)
        Presence.objects.filter(host=host).update(seen_at=EVENING + timedelta(days=9))
        self.speeds[host.pk] = speed
        return host

    def _play_past(self) -> None:
        """The day before, all at once, on a host that then leaves."""
        host = self._add_host("past", 50_000, 2**48, 1, tags=["sim"])
        for job in self.night.past:
            free = {"depends": [], "limits": []}
            layers = [each._replace(settings=each.settings | free) for each in job.layers]
            self._submit(job._replace(layers=layers))
        self._cycle(sweep=False)
        while self.attempts:
            self._set_clock(max(attempt.ends for attempt in self.attempts.values()))
            self._cycle(sweep=False)
        Host.objects.filter(pk=host.pk).update(state=Host.State.LEFT)

    def _submit(self, job: Submission) -> None:
        layers = [dict(each.settings) for each in job.layers]
        if job.after:
            layers[0]["depends"] = [{"job": self.job_ids[job.after]}]
        due = self.moment + timedelta(hours=Random(job.settings["name"]).uniform(6, 14))
        made = submit(*layers, deadline=due.isoformat(), **job.settings)
        self.job_ids[job.settings["name"]] = made.pk
        for layer, work in zip(made.layers.all(), job.layers, strict=True):
            self.works[layer.pk] = work

    def _cycle(self, *, sweep: bool) -> None:
        ended = [key for key, attempt in self.attempts.items() if attempt.ends <= self.now]
        Report.objects.bulk_create(self._ending(key, self.attempts.pop(key)) for key in ended)
        keep_plans()
        while self.scheduler.run_cycle(sweep=sweep):
            sweep = False
        started = []
        rows = connection.cursor().execute(NEWS, [self.last_grant]).fetchall()
        for grant_id, job_id, layer_id, number, host_id, tries, is_stopped in rows:
            if grant_id > self.last_grant:
                self.last_grant = grant_id
                seconds, fails = self.night.attempt(self.works[layer_id], number, tries, self.luck)
                ends = self.now + in_steps(seconds / self.speeds[host_id])
                cause = "failed" if fails else "succeeded"
                self.attempts[grant_id] = Attempt(job_id, self.now, ends, cause)
                news = {"kind": "started", "received_at": self.moment}
                started.append(Report(grant_id=grant_id, session_id=job_id, **news))
            if is_stopped:
                stop = {"ends": self.now + STEP, "cause": "killed"}
                self.attempts[grant_id] = self.attempts[grant_id]._replace(**stop)
        Report.objects.bulk_create(started)

    def _ending(self, grant_id: int, attempt: Attempt) -> Report:
        result = {
            "cause": attempt.cause,
            "exit_code": int(attempt.cause != "succeeded"),
            "run_time": attempt.ends - attempt.began,
        }
        at = EVENING + timedelta(seconds=attempt.ends)
        return Report(
            grant_id=grant_id,
            session_id=attempt.job_id,
            kind="ended",
            result=result,
            received_at=at,
        )
