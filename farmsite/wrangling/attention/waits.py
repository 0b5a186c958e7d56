"""Work that waits for a person: it can never run, a limit is full, or it will be late."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from django.db.models import F, Q

from farmsite.wrangling.attention.concerns import MOST_OF_A_KIND, Concern, FarmReadings, Severity
from farmsite.wrangling.deadlines.remedies import Remedy, advice
from farmsite.wrangling.deadlines.watch import DUE_SOON
from layers.forecast.farm import Budget
from layers.models import Dependency, Job, Lateness, Layer
from sessions.common.wording import count_of
from sessions.models import Pool
from sessions.planner.accounts import UsageTotals, is_due
from sessions.planner.containers import Containers
from sessions.planner.fit import mismatch
from sessions.planner.reach import least_millicores
from sessions.planner.rooms import Rooms
from sessions.planner.views import DemandView, Shape, Snapshot
from sessions.why.demands import why_demand

MOST_DEADLINES = 200


def hopeless_layers(readings: FarmReadings) -> Iterator[Concern]:
    snapshot = readings.snapshot
    answers = {one.id: why_demand(snapshot, one.id) for one in _doubtful(snapshot)[:MOST_OF_A_KIND]}
    hopeless = [layer_id for layer_id, answer in answers.items() if not answer.can_run]
    for layer in Layer.objects.filter(pk__in=hopeless).select_related("job__session"):
        answer = answers[layer.pk]
        links = (
            link for one in answer.reasons if one.wording.lasting for link in one.wording.links
        )
        setting = next((link.name for link in links if link.to == "layer setting"), None)
        yield Concern(
            "never",
            layer.pk,
            Severity.WARNING,
            f"{layer} of {layer.job} can never run",
            level=layer.waiting,
            since=layer.job.session.started_at,
            job_ids=[layer.job_id],
            detail=answer.summary,
            facts={"layer": layer, "why": answer.summary, "setting": setting},
        )


def _doubtful(snapshot: Snapshot) -> list[DemandView]:
    """Demands that may never run: a cheap filter, since explaining each rehearses the queue."""
    rooms = Rooms(snapshot)
    samples, containers = [group.sample for group in rooms.groups], Containers(snapshot, rooms)

    @cache
    def fits_nowhere(shape: Shape) -> bool:
        return all(mismatch(shape, host) for host in samples)

    def is_doubtful(demand: DemandView) -> bool:
        session = snapshot.sessions[demand.session_id]
        if session.paused or session.ended or demand.driver:
            return False
        maximums = session.max_millicores, snapshot.pools[session.pool_id].max_millicores
        need = least_millicores(demand.shape, samples if session.inside is None else ())
        capped = any(most is not None and most < need for most in maximums)
        if session.inside is not None:
            places = containers.open_to(demand)
            is_too_large = places and all(containers.mismatch(demand, one) for one in places)
            capped = capped or session.inside_over or bool(is_too_large)
        return capped or fits_nowhere(demand.shape)

    waiting = (one for one in snapshot.demands.values() if one.waiting and one.kind == "layer")
    return sorted(filter(is_doubtful, waiting), key=lambda demand: demand.id)


def orphaned_jobs(readings: FarmReadings) -> Iterator[Concern]:
    """Jobs that wait for another job that has stopped short."""
    unmet = Dependency.objects.filter(
        met=False,
        when=Dependency.When.DONE,
        job__state=Job.State.ACTIVE,
        job__depend__gt=0,
        on_job__state__in=[Job.State.KILLED, Job.State.FAILED],
    ).exclude(Q(on_job=F("job")) | Q(layer__skipped=True))
    firsts = unmet.select_related("job__session", "on_job__session").order_by("job_id", "pk")
    for dependency in firsts.distinct("job_id")[:MOST_OF_A_KIND]:
        yield Concern(
            "orphaned",
            dependency.job_id,
            Severity.WARNING,
            f"{dependency.job} can never finish",
            since=dependency.on_job.session.ended_at,
            job_ids=[dependency.job_id],
            facts={"job": dependency.job, "on_job": dependency.on_job},
        )


def unapproved_layers(readings: FarmReadings) -> Iterator[Concern]:
    asking = Layer.objects.filter(asked_at__isnull=False).select_related("job__session__user")
    for layer in asking.order_by("asked_at")[:MOST_OF_A_KIND]:
        assert layer.asked_at is not None
        yield Concern(
            "approval",
            f"{layer.pk}-{int(layer.asked_at.timestamp() * 1000)}",  # New pictures, new entry.
            Severity.NOTICE,
            f"{layer} of {layer.job} waits for approval",
            since=layer.asked_at,
            job_ids=[layer.job_id],
            facts={"layer": layer, "job": layer.job},
        )


def full_limits(readings: FarmReadings) -> Iterator[Concern]:
    snapshot = readings.snapshot
    accounts = UsageTotals(snapshot)
    waiters = defaultdict(list)
    for demand in snapshot.demands.values():
        if demand.limit_ids and demand.waiting and is_due(snapshot, demand):
            for limit_id in demand.limit_ids:
                waiters[limit_id].append(demand)
    layers = Layer.objects.filter(pk__in={one.id for group in waiters.values() for one in group})
    waiting = dict(layers.values_list("pk", "waiting"))  # In frames: a demand counts chunks.
    for limit_id, demands in waiters.items():
        limit = snapshot.limits[limit_id]
        if (in_use := accounts.in_use(limit)) >= limit.maximum:
            frames = sum(waiting.get(demand.id, demand.waiting) for demand in demands)
            job_ids = sorted({demand.session_id for demand in demands})
            yield Concern(
                "limit",
                limit_id,
                Severity.NOTICE if limit.maximum else Severity.WARNING,
                f"The limit {limit.name} is full, with {count_of(frames, 'frame')} waiting",
                level=frames,
                slack=2,
                job_ids=job_ids,
                facts={"limit": limit, "in_use": in_use, "jobs": len(job_ids)},
            )


def late_jobs(readings: FarmReadings) -> Iterator[Concern]:
    due = Job.objects.filter(state=Job.State.ACTIVE, session__deadline__isnull=False)
    jobs = list(due.select_related("session").order_by("session__deadline")[:MOST_DEADLINES])
    searches = Lateness.objects.filter(searched_at__isnull=False).in_bulk([job.pk for job in jobs])
    budgets = {pool.pk: Budget(pool.budget) for pool in Pool.objects.all()} if searches else {}
    for job in jobs:
        estimate, deadline = readings.forecast.of(job), job.session.deadline
        assert deadline is not None
        if deadline < readings.now:
            level, verdict = 3, "is overdue"
        elif estimate.outlook(deadline) == "late":
            level, verdict = 2, "will miss its due time"
        elif estimate.outlook(deadline) == "at_risk":
            level, verdict = 1, "may miss its due time"
        elif estimate.stalled and deadline < readings.now + DUE_SOON:
            level, verdict = 1, f"is {'paused' if job.session.paused else 'stalled'}, and due soon"
        else:
            continue
        remedies, detail = (
            _remedies(searches.get(job.pk), job, readings, budgets) if level == 2 else ([], "")
        )
        yield Concern(
            "late",
            f"{job.pk}-{int(deadline.timestamp())}",  # Missing a new due time is news.
            Severity.URGENT if level > 1 else Severity.WARNING,
            f"{job} {verdict}",
            level=level,
            job_ids=[job.pk],
            detail=detail or estimate.why_not,
            facts={"job": job, "estimate": estimate, "remedies": remedies},
        )


def _remedies(
    search: Lateness | None, job: Job, readings: FarmReadings, budgets: dict[int, Budget]
) -> tuple[list[Remedy], str]:
    """What the background search last found, and the same in words."""
    if search and search.deadline == job.session.deadline:
        remedies = [Remedy(**one) for one in search.remedies]
        if all(remedy.holds(readings.snapshot, budgets) for remedy in remedies):
            return remedies, advice(remedies)
    return [], "Looking for a change that saves it."
