"""Adds ended grants to the totals, outside the cycle.

The statement that ends a grant lists it as uncounted. One transaction takes it off that list and
adds it, so a crash or a late commit can neither lose it nor count it twice. Readers add what is
still on the list, so nothing waits for this.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task

from sessions.common.queries import int_array
from sessions.models import UncountedGrant
from sessions.models.accounts import TOTALS
from sessions.models.causes import WASTEFUL
from sessions.usage.days import DAY, EXACT_FOR, Calendar
from sessions.usage.queries import Extent, filled, for_table, sql

COUNTING_LOCK = 0x46415255
GRANTS_PER_BATCH = 5000
BATCHES_PER_TASK = 20  # A task occupies one of the workers that carry out commands.
CHARGES_STAY = EXACT_FOR + 3 * DAY

ADD = filled(sql.count, additions=", ".join(for_table(sql.addition, t).text for t in TOTALS))


class _Batch(NamedTuple):
    ids: list[int]
    earliest: datetime | None  # None if they were all given back unstarted, and so erased.
    latest: datetime | None


def enqueue_counting() -> None:
    """Queue the counting task if any grant waits for it. Call every few seconds."""
    if UncountedGrant.objects.exists():
        async_task(f"{__name__}.count_some")


def count_some() -> None:
    """The background task that counts grants. It returns at once if another is counting."""
    for _ in range(BATCHES_PER_TASK):
        with transaction.atomic():
            if not all(sql.try_turn.column(bool, key=COUNTING_LOCK)) or not _count_batch():
                return


def count_all() -> Iterator[None]:
    """Count every ended grant now. Yields after each commit but the last."""
    while True:
        with transaction.atomic():
            sql.take_turn(key=COUNTING_LOCK)
            if not _count_batch():
                return
        yield


def _count_batch() -> bool:
    """Returns whether more may be left."""
    [batch] = sql.take_uncounted.rows(_Batch, most=GRANTS_PER_BATCH)
    if batch.earliest and batch.latest:
        days = Calendar.covering(batch.earliest, batch.latest).parameters
        sql.store_days(latest=batch.latest, **days)
        ADD(grants=int_array(batch.ids), wasteful=WASTEFUL, now=batch.latest, **days)
    return len(batch.ids) == GRANTS_PER_BATCH


def keep_labels(session_id: int) -> None:
    """Keep a job's show and shot for its grants. Call under its lock, before deleting its row."""
    sql.keep_labels(session=session_id)


def charge_to_job(session_id: int, job_id: int) -> None:
    """Charge all of a new session's grants to this job's present pool, show and shot."""
    sql.fix_labels(session=session_id, job=job_id)


def keep_charges(demand_ids: Sequence[int]) -> None:
    """Call after `count_all`, and before these demands' frames and grants are deleted."""
    since = timezone.now() - CHARGES_STAY
    sql.keep_charges(demands=int_array(demand_ids), since=since, wasteful=WASTEFUL)


def check_totals() -> list[str]:
    """For `farm check`: how the totals differ from the grants, and from each other."""
    [extent] = sql.grants_since.rows(Extent)
    calendar = Calendar.covering(extent.earliest, extent.latest)
    found = sql.check_against_grants.column(
        str,
        exact_from=calendar.day_of(extent.now - EXACT_FOR),
        wasteful=WASTEFUL,
        now=extent.now,
        **calendar.parameters,
    )
    for table in TOTALS[:-1]:
        found += for_table(sql.check_table, table).column(str)
    return found
