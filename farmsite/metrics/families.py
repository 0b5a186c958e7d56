"""The metrics themselves. Their names are public: docs/admins/monitoring.md lists them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Sum
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from farmsite import health
from layers.models import StoredFile
from layers.store.storage import room
from sessions.common.queries import Queries
from sessions.hosts.status import CLOSED_AS, present_hosts, with_status
from sessions.models import Cause, Host, Pool, Tally
from sessions.services import DOWN_AFTER
from sessions.usage import tallies
from sessions.usage.budgets import budgets

sql = Queries(Path(__file__).parent / "metrics.sql")

CLOSED = ("silent", "quarantined", "trouble", "draining", "locked", "in_use", "working_hours")


class PoolRow(NamedTuple):
    name: str
    used_cores: float
    used_memory_bytes: float
    used_gpus: float
    waiting_cores: float


class LimitRow(NamedTuple):
    name: str
    used_seats: int
    seats: int


class FarmCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        for families in (_totals, _work, _pools, _budgets, _limits, _hosts, _services, _files):
            yield from families()


def _totals() -> Iterator[Metric]:
    stored: dict[str, dict[str, float]] = defaultdict(dict)
    for name, label, value in Tally.objects.values_list("name", "label", "value"):
        stored[name][label] = value
    for histogram, text in (
        (tallies.CYCLE_TIME, "How long the scheduler's cycles took."),
        (tallies.BOOKING_WAIT, "How long work that was ready waited to be booked."),
    ):
        counts = stored[histogram.name]
        total = counts.pop(tallies.SUM, 0)
        buckets = [
            (floatToGoString(bound), sum(n for top, n in counts.items() if float(top) <= bound))
            for bound in histogram.bounds
        ]
        name = f"farmsite_{histogram.name}_seconds"
        yield HistogramMetricFamily(name, text, buckets=buckets, sum_value=total)
    attempts = CounterMetricFamily(
        "farmsite_attempts", "Attempts at frames that have ended.", labels=["cause"]
    )
    for cause in Cause.values:
        attempts.add_metric([cause], stored[tallies.ATTEMPTS].get(cause, 0))
    yield attempts


def _work() -> Iterator[Metric]:
    frames = sql.frames.mapping(str, int)
    yield _gauge("frames", "The frames of active jobs.", "state", frames)
    depths = sql.queues.mapping(str, int)
    yield _gauge("queue_depth", "What waits in each queue.", "queue", depths)


def _pools() -> Iterator[Metric]:
    columns = {
        "used_cores": "Cores booked.",
        "used_memory_bytes": "Memory booked.",
        "used_gpus": "GPUs booked.",
        "waiting_cores": "Cores that its waiting work asks for.",
    }
    return _table("pool", columns, sql.pools.rows(PoolRow))


def _budgets() -> Iterator[Metric]:
    pools = list(Pool.objects.exclude(budget=None))
    found = budgets(pools)
    limits = {pool.name: found[pool.pk].limit for pool in pools}
    yield _gauge("pool_budget_core_hours", "Its budget for each period.", "pool", limits)
    used = {pool.name: found[pool.pk].used for pool in pools}
    yield _gauge("pool_budget_used_core_hours", "What this period has used.", "pool", used)


def _limits() -> Iterator[Metric]:
    columns = {
        "used_seats": "Seats in use.",
        "seats": "Seats that the farm may use: the maximum, less those held back.",
    }
    return _table("limit", columns, sql.limits.rows(LimitRow))


def _hosts() -> Iterator[Metric]:
    states, closed = {"up": 0, "down": 0}, dict.fromkeys(CLOSED, 0)
    versions: Counter[str] = Counter()
    millicores = 0
    alike = with_status(present_hosts()).values_list("state", "status", "agent_version")
    for state, status, version, count, size in alike.annotate(Count("pk"), Sum("millicores")):
        states[state] += count
        if state == Host.State.UP:
            versions[version] += count
            millicores += size
            if reason := CLOSED_AS.get(status, status):
                closed[reason] += count
    yield _gauge("hosts", "Hosts.", "state", states)
    yield _gauge("hosts_closed", "Hosts that are up but take no work.", "reason", closed)
    yield _gauge("agents", "The agents of hosts that are up.", "version", versions)
    yield GaugeMetricFamily("farmsite_cores", "Cores of hosts that are up.", millicores / 1000)


def _services() -> Iterator[Metric]:
    with connection.cursor() as cursor:
        down = health.services_down(health.silences(cursor))
    up = {kind: kind not in down for kind in DOWN_AFTER}
    yield _gauge("service_up", "Whether a process of this kind was heard lately.", "service", up)


def _files() -> Iterator[Metric]:
    stored = StoredFile.objects.aggregate(files=Count("*"), size=Sum("size", default=0))
    yield GaugeMetricFamily("farmsite_stored_files", "Files in the store.", stored["files"])
    yield GaugeMetricFamily("farmsite_stored_bytes", "Their size.", stored["size"])
    with suppress(OSError):
        text = "What uploads may still put on the disk of the machine that answers."
        yield GaugeMetricFamily("farmsite_store_room_bytes", text, room())


def _table(label: str, columns: Mapping[str, str], rows: Sequence[Any]) -> Iterator[Metric]:
    """One gauge for each column, named after the label and the column."""
    for column, text in columns.items():
        values = {row.name: getattr(row, column) for row in rows}
        yield _gauge(f"{label}_{column}", text, label, values)


def _gauge(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"farmsite_{name}", text, labels=[label])
    for key, value in sorted(values.items()):
        gauge.add_metric([key], float(value))
    return gauge
