"""One cycle, in one transaction."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import count
from math import inf
from typing import TypeVar

from django.db import InterfaceError, OperationalError, transaction

from sessions.common.bus import gathering_news
from sessions.cycle import log, sql
from sessions.cycle.batches import apply_carefully
from sessions.cycle.bookings import by_session, pause_unbookable, write_bookings, write_revocations
from sessions.cycle.hosts import sweep_hosts
from sessions.cycle.reports import REPORTS_PER_CYCLE, apply_reports, set_report_aside, take_reports
from sessions.cycle.slots import close_after_last_units, recall_held_queues
from sessions.cycle.view import KeptView
from sessions.cycle.waits import BookingWaits
from sessions.ledger import close_slots, lock_free_sessions
from sessions.planner.alarms import next_alarm
from sessions.planner.backlog import Backlog
from sessions.planner.planning import plan
from sessions.planner.preemption import choose_victims
from sessions.planner.results import Clocks, Plan
from sessions.planner.views import Snapshot
from sessions.providers import Provider, registry
from sessions.snapshot import preemption_candidates
from sessions.usage.budgets import review_budgets
from sessions.usage.tallies import CYCLE_TIME

T = TypeVar("T")

# Every cycle reads the whole inbox and list of changes, and autovacuum comes only once a minute.
VACUUM_AFTER_ROWS = 10_000
PLANS_BEFORE_LOCKING_ALL = 3
REVIEW_BUDGETS_EVERY = 2.0
# Caps the time spent on budgets, which grow slow while no `farm commands` totals ended grants.
BUDGETS_PART_OF_TIME = 0.05


class Scheduler:
    def __init__(self) -> None:
        self.view = KeptView()
        self._clocks = Clocks()
        # The view's version whose plan was empty, and until when it stays so.
        self._settled = (-1, -inf)
        self._waits = BookingWaits()
        self.has_work = True  # Whether the last cycle saw anything waiting or running.
        self._careful = False
        self._rows_since_vacuum = 0
        self._budgets_due_at = -inf

    def run_cycle(self, *, sweep: bool = False, only_reports: bool = False) -> bool:
        """Returns whether work is left over.

        A sweep also does what time alone can call for. With `only_reports`, nothing but the inbox
        has changed, so the cycle only applies it and refills the room.
        """
        began = time.monotonic()
        try:
            return self._attempt(sweep, only_reports, careful=False)
        except (OperationalError, InterfaceError):
            raise
        except Exception:
            log.warning("The cycle failed; repeating it piece by piece", exc_info=True)
            return self._attempt(sweep, only_reports, careful=True)
        finally:
            CYCLE_TIME.observe(time.monotonic() - began)

    def _attempt(self, sweep: bool, only_reports: bool, *, careful: bool) -> bool:
        self._careful = careful
        try:
            with transaction.atomic(), gathering_news():
                if sweep:
                    self._sweep()
                reports = take_reports()
                self._write(reports, apply_reports, set_report_aside)
                if not only_reports:
                    self._apply(list(registry.values()), _catch_up, _skip_provider)
                snapshot, planned = self._plan({each.session_id for each in reports}, only_reports)
                self._write(by_session(planned.bookings), write_bookings, pause_unbookable)
                close_slots(planned.closing)
                recall_held_queues(snapshot)
                close_after_last_units(snapshot, planned.bookings)
                if planned.claims:
                    candidates = preemption_candidates(planned.claims)
                    write_revocations(choose_victims(snapshot, planned, candidates))
        except BaseException:
            self.view, self._settled = KeptView(), (-1, -inf)
            raise
        self._clocks, self.has_work = planned.clocks, bool(snapshot.demands)
        self._waits.follow(snapshot, planned.bookings, self.view.changed_demands)
        self.view.changed_demands = set()
        self._vacuum_when_due(len(reports))
        return planned.more or len(reports) == REPORTS_PER_CYCLE

    def _sweep(self) -> None:
        self.view.catch_up()
        [now] = sql.now.column(datetime)
        sweep_hosts(now, self.view.watched_hosts)
        self._apply(list(registry.values()), partial(_sweep, now), _skip_provider)
        if time.monotonic() >= self._budgets_due_at:
            self._review_budgets()

    def _review_budgets(self) -> None:
        began = time.monotonic()
        budgeted = [pool.id for pool in self.view.snapshot.pools.values() if pool.has_budget]
        self._apply(budgeted, review_budgets, _skip_budget)
        took = time.monotonic() - began
        self._budgets_due_at = began + max(REVIEW_BUDGETS_EVERY, took / BUDGETS_PART_OF_TIME)

    def _plan(self, locked: set[int], only_refill: bool) -> tuple[Snapshot, Plan]:
        """A plan whose sessions are locked, and have not changed since it was made."""
        busy: set[int] = set()
        for plans in count(1):
            snapshot = self.view.for_planning(busy)
            planned = self._plan_unless_settled(snapshot, only_refill)
            unsure = [each for each in planned.bookings if each.session_id not in locked]
            if not unsure:
                break
            wanted = {each.session_id for each in unsure}
            if plans >= PLANS_BEFORE_LOCKING_ALL:
                wanted |= Backlog.of(snapshot).ranks.keys() - locked
            locked |= lock_free_sessions(wanted)
            busy |= wanted - locked
            # A retry's unit comes from its provider's tables, whose changes no trigger lists.
            names_units = any(each.unit is not None for each in unsure)
            if wanted <= locked and not names_units and not self.view.is_behind(unsure):
                break
        return snapshot, planned

    def _plan_unless_settled(self, snapshot: Snapshot, only_refill: bool) -> Plan:
        version, until = self._settled
        if version == self.view.version and snapshot.now < until:
            return Plan([], self._clocks, [])
        planned = plan(snapshot, self._clocks, only_refill=only_refill)
        if not only_refill and planned == Plan([], self._clocks, []):
            self._settled = self.view.version, next_alarm(snapshot, self._clocks)
        return planned

    def _vacuum_when_due(self, reports: int) -> None:
        self._rows_since_vacuum += reports + self.view.changes_taken
        self.view.changes_taken = 0
        if self._rows_since_vacuum > VACUUM_AFTER_ROWS:
            self._rows_since_vacuum = 0
            sql.vacuum_queues()

    def _write(
        self,
        items: Sequence[T],
        write: Callable[[Sequence[T], KeptView | None], object],
        set_aside: Callable[[T, Exception], None],
    ) -> None:
        """A savepoint may undo a careful write, so the view then reads those rows again."""
        view = None if self._careful else self.view
        self._apply(items, lambda batch: write(batch, view), set_aside)

    def _apply(
        self,
        items: Sequence[T],
        apply: Callable[[Sequence[T]], object],
        set_aside: Callable[[T, Exception], None],
    ) -> None:
        if self._careful:
            apply_carefully(items, apply, set_aside)
        elif items:
            apply(items)


def _sweep(now: datetime, providers: Sequence[Provider]) -> None:
    for provider in providers:
        provider.sweep(now)


def _catch_up(providers: Sequence[Provider]) -> None:
    for provider in providers:
        provider.catch_up()


def _skip_provider(provider: Provider, error: Exception) -> None:
    log.error("The %s provider failed", provider.kind, exc_info=error)


def _skip_budget(pool_id: int, error: Exception) -> None:
    log.error("The budget of pool %s could not be reviewed", pool_id, exc_info=error)
