"""Failed frames: grouped across jobs by what went wrong, and by layer where memory ran out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from math import ceil

from layers.attention.concerns import MOST_OF_A_KIND, Concern, Failure, Readings, Severity
from layers.dispatch.verdicts import MEMORY_GROWTH, MEMORY_HEADROOM
from layers.models import Frame, Job, Layer
from layers.queries import attention_sql
from sessions.models import Cause, Grant, Host
from sessions.planner.fit import mismatch
from sessions.planner.views import HostView, Shape, Size, tag_clauses
from sessions.planner.wording import count_of

NUMBER = re.compile(r"\b(?:0x)?[a-f]*\d[\da-f]*\b|\d+", re.IGNORECASE)
ATTEMPTS_SHOWN = 4
JOBS_SHOWN = 4
WHAT_HAPPENED: dict[str, str] = {
    Cause.LAUNCH_FAILED: "could not start",
    Cause.MISSING_OUTPUT: "wrote no output",
    Cause.TIMEOUT: "timed out",
    Cause.VANISHED: "vanished",
}


@lru_cache(maxsize=10_000)
def signature(line: str) -> str:
    """What two error lines share if they differ only in their paths and numbers."""
    words = ("PATH" if "/" in word or "\\" in word else word for word in line.split())
    return NUMBER.sub("N", " ".join(words))


def failure_groups(readings: Readings) -> Iterator[Concern]:
    groups = defaultdict(list)
    for failure in readings.failures:
        if failure.cause != Cause.OUT_OF_MEMORY:
            groups[failure.cause, signature(failure.line)].append(failure)
    largest = sorted(groups.items(), key=lambda item: -len(item[1]))
    if not readings.whole:
        del largest[MOST_OF_A_KIND:]
    job_ids = {failure.job_id for _, group in largest for failure in group}
    jobs = Job.objects.select_related("session").only("state", "session__name", "session__paused")
    by_id = jobs.in_bulk(job_ids)
    samples = {
        key: min(group, key=lambda one: (not one.dead, one.grant_id)) for key, group in largest
    }
    numbers = dict(attention_sql.attempt_numbers(grants=[one.grant_id for one in samples.values()]))
    for (cause, line), group in largest:
        dead = [failure for failure in group if failure.dead]
        its_jobs = [by_id[pk] for pk, _ in Counter(one.job_id for one in group).most_common()]
        more = readings.may_be_more(group)
        frames = f"{'At least ' if more else ''}{count_of(len(group), 'frame')}"
        yield Concern(
            "failures",
            sha256(f"{cause} {line}".encode()).hexdigest()[:16],
            Severity.URGENT if dead else Severity.WARNING,
            f"{frames} {WHAT_HAPPENED.get(cause, 'failed')}",
            level=len(group) + len(dead),
            since=min(failure.at for failure in group),
            facts={
                "sample": samples[cause, line],
                "attempt": numbers[samples[cause, line].grant_id],
                "dead": dead,
                "retrying": len(group) - len(dead),
                "more": more,
                "job_count": len(its_jobs),
                "jobs": its_jobs[:JOBS_SHOWN],
                "hosts": len({failure.host_id for failure in group}),
                "pausable": [
                    job.pk
                    for job in its_jobs
                    if job.state == Job.State.ACTIVE and not job.session.paused
                ],
            },
        )


def memory_kills(readings: Readings) -> Iterator[Concern]:
    groups: dict[int, list[Failure]] = defaultdict(list)
    for failure in sorted(readings.failures, key=lambda failure: -failure.grant_id):
        if failure.cause == Cause.OUT_OF_MEMORY:
            groups[failure.layer_id].append(failure)
    if not groups:
        return
    layers = Layer.objects.filter(pk__in=list(groups)[:MOST_OF_A_KIND])
    shown = [one.grant_id for group in groups.values() for one in group[:ATTEMPTS_SHOWN]]
    grants = Grant.objects.select_related("host").in_bulk(shown)
    units = [grant.unit for grant in grants.values()]
    chunks = dict(Frame.objects.filter(pk__in=units).values_list("pk", "frames"))
    rows = Host.objects.filter(state=Host.State.UP).values_list(
        "pk", "name", "tags", "millicores", "memory", "gpus", "gpu_memory"
    )
    hosts = [
        HostView(pk, name.casefold(), Size(*size), tags=frozenset(map(str.casefold, tags)))
        for pk, name, tags, *size in rows
    ]
    for layer in layers.select_related("demand", "job__session"):
        group = groups[layer.pk]
        attempts = [grants[failure.grant_id] for failure in group[:ATTEMPTS_SHOWN]]
        dead = [failure for failure in group if failure.dead]
        sizes = _memory_of_suitable(hosts, layer)
        needed = max(max(attempt.memory, attempt.peak_memory or 0) for attempt in attempts)
        wanted = ceil(needed * MEMORY_GROWTH / MEMORY_HEADROOM) * MEMORY_HEADROOM
        raised = min(wanted, max(sizes, default=0))
        size = max(raised, layer.demand.min_memory) if dead else layer.demand.min_memory
        yield Concern(
            "memory",
            layer.pk,
            Severity.URGENT if dead else Severity.NOTICE,
            f"{count_of(len(group), 'frame')} ran out of memory in {layer.job}",
            level=len(group) + len(dead),
            since=min(failure.at for failure in group),
            facts={
                "layer": layer,
                "attempts": [(chunks[attempt.unit], attempt) for attempt in attempts],
                "dead": dead,
                "size": size,
                "raises": size > layer.demand.min_memory,
                "fitting": sum(memory >= size for memory in sizes),
                "hosts": len(hosts),
            },
        )


def _memory_of_suitable(hosts: Iterable[HostView], layer: Layer) -> list[int]:
    demand = layer.demand
    need = Size(demand.min_millicores, 0, demand.min_gpus, demand.min_gpu_memory)
    shape = Shape(need, tag_clauses(demand.tags))
    return [host.size.memory for host in hosts if not mismatch(shape, host)]
