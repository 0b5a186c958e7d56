"""The one forecast that every page, request and process reads.

Whoever finds it out of date has their forecaster play the farm again, and store the result.
"""

import hmac
import pickle
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.utils.crypto import salted_hmac

from layers.forecast.farm import Farm
from layers.forecast.results import ENDED, Forecast, JobForecast
from layers.forecaster.process import LONGEST_WAIT, ForecastUnavailable, forecaster, result_of
from layers.models import Job
from layers.queries import FOLDER
from sessions.common.bus import notify
from sessions.common.queries import Queries, release_connection
from sessions.hosts.status import silent_after
from sessions.snapshot import fragments

# While nothing makes it jump, a forecast holds for this many seconds, or ten times what it cost.
HOLDS_FOR, HOLDS_ON_A_PAGE_FOR, COSTS_HELD_FOR = 2.0, 8.0, 10
COSTS_RESTED_FOR = 3  # However busy the farm is, pages keep a forecaster at work a quarter at most.
SHOWN_FOR = 300.0  # A page shows nothing older, unless it holds.
QUICK, PAGE_WAIT = 0.3, 2.0  # A page waits so long for a forecast that costs so little.
RETRY_AFTER = 5.0  # Pages do not ask again for so long after a failure.
NOT_READY = "The forecast is being worked out."
# A forecast that was stored with other fields, as by another release, is not read.
SIGNED_AS = f"{__name__} {JobForecast._fields}"

sql = Queries(FOLDER / "shared_forecast.sql", fragments)


class Stamp(NamedTuple):
    """When the farm was looked at, on the database's clock, and a digest of its state."""

    at: float
    state: str

    @classmethod
    def take(cls) -> "Stamp":
        return sql.stamp.rows(cls, silence=silent_after().total_seconds())[0]

    def holds(self, now: "Stamp", cost: float, least: float = HOLDS_FOR) -> bool:
        """Whether a forecast of the farm at this stamp answers someone who asked at `now`."""
        is_recent = abs(now.at - self.at) < max(least, COSTS_HELD_FOR * cost)
        return is_recent and self.state == now.state


class PackedJobs(Mapping[int, JobForecast]):
    """Each is unpickled when it is read, since a page wants 50 of perhaps 50,000."""

    def __init__(self, jobs: Mapping[int, JobForecast]) -> None:
        self._packed = {key: pickle.dumps(job) for key, job in jobs.items()}

    def __getitem__(self, job_id: int) -> JobForecast:
        return pickle.loads(self._packed[job_id])

    def __iter__(self) -> Iterator[int]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


@dataclass(frozen=True)
class Shared:
    stamp: Stamp | None = None  # None while there is no forecast.
    cost: float = 0  # Seconds of CPU.
    jobs: Mapping[int, JobForecast] = field(default_factory=dict)
    by_finish: Sequence[int] = ()  # The ids of those that have one, soonest first.
    why_absent: str = NOT_READY

    @property
    def at(self) -> float | None:
        return self.stamp.at if self.stamp else None

    def holds(self, now: Stamp, least: float = HOLDS_FOR) -> bool:
        return self.stamp is not None and self.stamp.holds(now, self.cost, least)

    def of(self, job: Job) -> JobForecast:
        if job.state in ENDED:
            return JobForecast(why_not=ENDED[job.state])
        return self.jobs.get(job.pk) or JobForecast(why_not=self.why_absent)


class Baseline(NamedTuple):
    stamp: Stamp
    cost: float
    farm: Farm
    forecast: Forecast

    def shared(self) -> Shared:
        jobs = self.forecast.jobs
        ends = sorted((at, key) for key, job in jobs.items() if (at := job.finish or job.earliest))
        return Shared(self.stamp, self.cost, PackedJobs(jobs), [key for _, key in ends])


class Refresh(NamedTuple):
    future: Future[None]
    asked_at: float  # On this process's monotonic clock.

    @property
    def failure(self) -> BaseException | None:
        return self.future.exception() if self.future.done() else None


_baseline: Baseline | None = None  # In the forecaster.
_loaded = Shared()
_refresh: Refresh | None = None
_starting = threading.Lock()


def baseline() -> tuple[Farm, Forecast]:
    """For a function that the forecaster calls: the farm as it is now, and its forecast."""
    current = _current_baseline()
    if forecaster.is_child:
        release_connection()
    return current.farm, current.forecast


def fresh_forecast() -> Shared:
    """One that knows all that was done before this call. Failing that, each job says why not."""
    if not forecaster.is_of_a_server:
        return _play().shared()
    asked_at, now = time.monotonic(), Stamp.take()
    while not (found := _load()).holds(now):
        refresh = _start_refresh()
        try:
            result_of(refresh.future, asked_at + LONGEST_WAIT - time.monotonic())
        except ForecastUnavailable as error:
            return Shared(why_absent=str(error.detail))
        if refresh.asked_at >= asked_at:  # An earlier one may have read the farm too soon.
            return _load()
    return found


def forecast_of(job: Job) -> JobForecast:
    """From a fresh forecast, which a job that has ended does not wait for."""
    return (Shared() if job.state in ENDED else fresh_forecast()).of(job)


def last_forecast(*, wait: bool = True) -> Shared:
    """For a live page, which hears of a newer one on the topic `forecast`.

    With `wait`, a forecast that is quick to play is waited for, so that the page opens complete.
    """
    if not forecaster.is_of_a_server:
        return _play().shared()
    now, found = Stamp.take(), _load()
    age = now.at - found.stamp.at if found.stamp else None
    if found.holds(now, HOLDS_ON_A_PAGE_FOR):
        return found
    if age is not None and 0 <= age < COSTS_RESTED_FOR * found.cost and found.cost > QUICK:
        return found
    refresh = _refresh
    if not (refresh and refresh.failure and time.monotonic() - refresh.asked_at < RETRY_AFTER):
        refresh = _start_refresh()
    if wait and found.cost <= QUICK:
        with suppress(ForecastUnavailable):
            result_of(refresh.future, refresh.asked_at + PAGE_WAIT - time.monotonic())
            return _load()
    if age is None or age > max(SHOWN_FOR, 2 * COSTS_HELD_FOR * found.cost):
        found = Shared()
    return replace(found, why_absent=str(refresh.failure or NOT_READY))


def _start_refresh() -> Refresh:
    """Or join the one that is under way."""
    global _refresh
    with _starting:
        if _refresh is None or _refresh.future.done():
            _refresh = Refresh(forecaster.start(refresh_shared), time.monotonic())
        return _refresh


def refresh_shared() -> None:
    current = _current_baseline()
    if not sql.load.column(bytes, known=current.stamp.at):
        _store(current)  # A crash or a promotion has emptied the table.


def _current_baseline() -> Baseline:
    global _baseline
    if not forecaster.is_child:
        return _play()
    if _baseline is None or not _baseline.stamp.holds(Stamp.take(), _baseline.cost):
        _baseline = None  # Two would double the memory.
        _baseline = _play()
        _store(_baseline)
    return _baseline


def _play() -> Baseline:
    # Imported here, so that only the forecaster loads numpy.
    from layers.forecast.play import play
    from layers.forecast.reading import read_farm

    began = time.thread_time()
    stamp = Stamp.take()  # First, so that a change during the reading leaves it out of date.
    farm = read_farm()
    if forecaster.is_child:
        release_connection()
    forecast = play(farm)
    return Baseline(stamp, time.thread_time() - began, farm, forecast)


def _store(current: Baseline) -> None:
    body = pickle.dumps(current.shared())
    sql.store(read_at=current.stamp.at, body=_signature(body) + body)
    notify(forecast=[0])


def _load() -> Shared:
    global _loaded
    known = _loaded
    for signed in sql.load.column(bytes, known=known.at or 0):
        if signed is None:
            return known
        signature, body = signed[:32], signed[32:]
        if hmac.compare_digest(signature, _signature(body)):
            _loaded = known = pickle.loads(body)
            return known
    return Shared()


def _signature(body: bytes) -> bytes:
    """Unpickling runs code, so only what this farm's key signed is read."""
    return salted_hmac(SIGNED_AS, body, algorithm="sha256").digest()
