"""What the farm noticed about itself."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Count, Max, Min

from farmsite.wrangling.attention.concerns import (
    MOST_FAILURES,
    RECENT,
    Concern,
    FarmReadings,
    Severity,
)
from layers.actions.hook import HOOK_FAILED
from layers.models import Frame, FrameState, Job
from layers.models.selection import count_frames
from sessions.common.wording import count_of
from sessions.models import Event, Service
from sessions.services import DOWN_AFTER

EVENTS_SHOWN = 3
EVENT_KINDS = {
    "overlap": (Severity.WARNING, "frame", "may have run twice at once"),
    "paused_by_farm": (Severity.WARNING, "job", "could not be booked, and got paused"),
    "report_set_aside": (Severity.WARNING, "report", "could not be applied"),
    "teardown_failed": (Severity.WARNING, "slot", "failed to tear down"),
    "vanished": (Severity.NOTICE, "attempt", "vanished without a result"),
}
SERVICES: dict[str, str] = {
    Service.Kind.SCHEDULER: "No scheduler is running, so nothing is booked",
    Service.Kind.COMMANDS: "No command worker is running, so retries and kills wait",
}


def stopped_services(readings: FarmReadings) -> Iterator[Concern]:
    heard = dict(Service.objects.values_list("kind").annotate(Max("seen_at")))
    for kind, title in SERVICES.items():
        if kind not in heard or heard[kind] < readings.now - timedelta(seconds=DOWN_AFTER[kind]):
            yield Concern("service", kind, Severity.URGENT, title, since=heard.get(kind))


def hook_failures(readings: FarmReadings) -> Iterator[Concern]:
    events = Event.objects.filter(kind=HOOK_FAILED, at__gt=readings.now - RECENT)
    if latest := list(events.order_by("-pk")[:EVENTS_SHOWN]):
        yield Concern(
            "hook",
            "failed",
            Severity.URGENT,
            "The submission hook has failed, which refuses jobs",
            level=latest[0].pk,
            since=latest[0].at,
            detail=latest[0].message,
            facts={"events": latest},
        )


def odd_events(readings: FarmReadings) -> Iterator[Concern]:
    events = Event.objects.filter(kind__in=EVENT_KINDS, at__gt=readings.now - RECENT)
    tallies = events.values_list("kind").annotate(Count("pk"), Min("at"), Max("pk"))
    for kind, count, since, newest in tallies:
        severity, noun, what = EVENT_KINDS[kind]
        latest = events.filter(kind=kind).select_related("session", "grant").order_by("-at")
        facts: dict[str, Any] = {"events": list(latest[:EVENTS_SHOWN])}
        finished: dict[int, int] = {}
        if kind == "overlap":
            frames = Frame.objects.filter(pk__in=latest.values("grant__unit"))
            count = count_frames(frames) or count
            frames = frames.filter(overlapped=True, state=FrameState.SUCCEEDED, grant__isnull=False)
            frames = frames.exclude(layer__job__state=Job.State.KILLED)
            finished = dict(frames.values_list("grant", "size")[:MOST_FAILURES])
            facts |= {"frames": frames, "finished": sum(finished.values())}
        yield Concern(
            "events",
            kind,
            severity,
            f"{count_of(count, noun)} {what}",
            level=newest,
            since=since,
            detail=" ".join(event.message for event in facts["events"][:1]),
            facts=facts,
            targets={"finished": list(finished)},
        )
