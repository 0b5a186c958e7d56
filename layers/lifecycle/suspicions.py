"""Finds hosts that fail what others render. Each is tried last, rested, avoided or quarantined."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from layers.lifecycle.frame_changes import FrameChanges
from layers.models import Acknowledgement, Job, Suspicion
from layers.queries import suspicions_sql as sql
from sessions.common.bus import notify
from sessions.common.queries import int_array
from sessions.common.wording import count_of
from sessions.events import record_event
from sessions.ledger import lock_free_sessions, lock_sessions
from sessions.models import Grant, Host
from sessions.models.causes import HOST_FAULTS, Cause
from sessions.planner.placement import MAX_BOOKINGS
from sessions.planner.views import Failures
from sessions.providers import Ended

# A host that fails this many frames of a layer in a row rests from it. If other hosts render the
# layer meanwhile, the layer avoids the host.
FRAMES_TO_AVOID = 3
REST = timedelta(minutes=5)
# A frame that is still running counts as rendering once it has lasted this long, and this many
# times as long as the suspect's slowest failure.
OUTLAST_AT_LEAST, OUTLAST_TIMES = timedelta(seconds=5), 4
PROVEN_TO_AVOID = 2  # Frames that the host failed and another then rendered.
# One job cannot quarantine a host: it may simply not suit it.
PROVEN_TO_QUARANTINE, JOBS_TO_QUARANTINE = 5, 2
FORGET_AFTER = timedelta(hours=6)
MOST_SUSPECTS = 50  # If more hosts than this fail a layer at once, the layer is the likelier cause.


class _DueSuspicion(NamedTuple):
    """A suspicion that calls for action."""

    id: int
    job_id: int
    is_old: bool
    is_outlasted: bool  # Other hosts' attempts have run far longer than its failures did.
    is_guilty: bool


class _Retries(NamedTuple):
    layer_id: int
    waiting: int
    first: list[tuple[int, list[int]]] | None  # Frames, each with the hosts that failed it.
    resting_hosts: list[int]


class _GuiltyHost(NamedTuple):
    id: int
    frames: int
    jobs: int


class _Refund(NamedTuple):
    frame_id: int
    old_state: str
    size: int


def note_attempts(
    attempts: Sequence[Ended], suspected: set[int], movable: set[int], changes: FrameChanges
) -> None:
    """Count these attempts for or against their hosts.

    `suspected` layers have a suspicion, and another host could run the `movable` frames.
    """
    failures = [one for one in attempts if one.cause in HOST_FAULTS and one.back_off is None]
    suspected = suspected | {one.demand_id for one in failures}
    successes = [
        one for one in attempts if one.cause == Cause.SUCCEEDED and one.demand_id in suspected
    ]
    if failures:
        sql.failed(**_columns(failures), grants=int_array(one.id for one in failures))
        sql.failed_elsewhere_too(**_columns(failures))
    if successes:
        sql.succeeded(**_columns(successes))
    # A host with a full disk is avoided at once, which gives its frames their retries back.
    if full := [one for one in failures if one.cause == Cause.NO_SPACE and one.unit in movable]:
        ids = sql.suspicions_of.column(int, **_columns(full))
        for suspicion in Suspicion.objects.filter(pk__in=ids).select_related("host", "layer__job"):
            _avoid(suspicion, changes, "has no room for a job's files")
            suspicion.save(update_fields=["avoided", "owed"])
    if layer_ids := {one.demand_id for one in failures + successes}:
        _act(_due(layer_ids), changes)
        sql.update_demands(layers=int_array(layer_ids))


def failures_of(layer_ids: Iterable[int]) -> dict[int, Failures]:
    rows = sql.failures.rows(
        _Retries,
        layers=int_array(layer_ids),
        causes=HOST_FAULTS,
        most=MAX_BOOKINGS,
        suspects=MOST_SUSPECTS,
        frames=FRAMES_TO_AVOID,
        rest=REST,
    )
    return {
        layer_id: Failures(
            retries, [(unit, frozenset(hosts)) for unit, hosts in first or ()], frozenset(resting)
        )
        for layer_id, retries, first, resting in rows
        if retries or resting
    }


def avoid_host(layer_id: int, attempt: Grant) -> None:
    """By hand: keep a layer, whose job is locked, off the host of one of its attempts."""
    now = timezone.now()
    verdict = {"avoided": True, "failed_at": now}
    first = {"frames": [], "first_grant": attempt.pk, "began_at": now, "owed": False}
    Suspicion.objects.update_or_create(
        layer_id=layer_id,
        host_id=attempt.host_id,
        defaults=verdict,
        create_defaults=verdict | first,
    )
    sql.update_demands(layers=int_array([layer_id]))


def forget_suspicions(layer_ids: Iterable[int]) -> None:
    """Let these layers use every host again. The caller holds their jobs' locks."""
    layer_ids = list(layer_ids)
    if Suspicion.objects.filter(layer__in=layer_ids).delete()[0]:
        sql.update_demands(layers=int_array(layer_ids))


def forgive_host(host_id: int) -> None:
    """Forget the host's failures, and let its next ones reach the attention page."""
    suspicions = Suspicion.objects.filter(host=host_id)
    job_ids = lock_sessions(suspicions.values_list("layer__job", flat=True))
    suspicions = suspicions.filter(layer__job__in=job_ids)
    layer_ids = int_array(suspicions.values_list("layer", flat=True))
    suspicions.delete()
    sql.update_demands(layers=layer_ids)
    Acknowledgement.objects.filter(
        key__in=[f"failing-{host_id}", f"quarantined-{host_id}"]
    ).delete()
    notify(cycle=True, sessions=job_ids)


def act_on_suspicions() -> None:
    for host_id, frames, jobs in sql.guilty_hosts.rows(
        _GuiltyHost, proven=PROVEN_TO_QUARANTINE, jobs=JOBS_TO_QUARANTINE
    ):
        _quarantine(host_id, f"It failed {frames} frames of {jobs} jobs that succeeded elsewhere.")
    if due := _due():
        free = lock_free_sessions(one.job_id for one in due)
        changes = FrameChanges()
        layer_ids = _act([one for one in due if one.job_id in free], changes)
        sql.update_demands(layers=int_array(layer_ids))
        changes.settle()
        notify(sessions=free)


def _due(layer_ids: Iterable[int] = ()) -> list[_DueSuspicion]:
    return sql.due.rows(
        _DueSuspicion,
        layers=int_array(layer_ids),
        forget_after=FORGET_AFTER,
        proven=PROVEN_TO_AVOID,
        frames=FRAMES_TO_AVOID,
        rest=REST,
        suspects=MOST_SUSPECTS,
        outlast=OUTLAST_AT_LEAST,
        times=OUTLAST_TIMES,
    )


def _act(due: Sequence[_DueSuspicion], changes: FrameChanges) -> set[int]:
    """Forget or avoid each suspected host, under its job's lock. Returns the layers' ids."""
    by_id = {one.id: one for one in due}
    suspicions = list(Suspicion.objects.filter(pk__in=by_id).select_related("host", "layer__job"))
    for suspicion in suspicions:
        verdict = by_id[suspicion.pk]
        if verdict.is_old:
            suspicion.delete()
            continue
        suspicion.outlasted |= verdict.is_outlasted
        if verdict.is_guilty or len(suspicion.frames) >= FRAMES_TO_AVOID:
            _avoid(suspicion, changes, "fails frames that other hosts render")
        suspicion.save(update_fields=["outlasted", "avoided", "owed"])
    return {suspicion.layer_id for suspicion in suspicions}


def _avoid(suspicion: Suspicion, changes: FrameChanges, fault: str) -> None:
    """Keep the layer off the host, and refund its retries unless that would reopen its job."""
    layer, host = suspicion.layer, suspicion.host
    is_news = not suspicion.avoided
    suspicion.avoided, suspicion.owed = True, False
    if layer.job.state != Job.State.ACTIVE:
        return
    refunded = sql.refund.rows(
        _Refund, layer=layer.pk, host=host.pk, first_grant=suspicion.first_grant, causes=HOST_FAULTS
    )
    for frame_id, old_state, size in refunded:
        if old_state == "dead":
            changes.moved(frame_id, layer.pk, "dead", "waiting", size=size)
    if is_news:
        why = "is quarantined" if host.quarantine_reason else fault
        frames = count_of(sum(refund.size for refund in refunded), "frame")
        record_event(
            "host_avoided",
            f"{host} {why}, so layer {layer} avoids it. Retries were given back to {frames}.",
            host_id=host.pk,
            session_id=layer.job_id,
        )


def _quarantine(host_id: int, reason: str) -> None:
    Host.objects.filter(pk=host_id).update(quarantine_reason=reason)
    name = Host.objects.get(pk=host_id).name
    record_event("host_quarantined", f"{name} is quarantined. {reason}", host_id=host_id)
    notify(hosts=[host_id])


def _columns(attempts: Sequence[Ended]) -> dict[str, str]:
    return {
        "layers": int_array(one.demand_id for one in attempts),
        "hosts": int_array(one.host_id for one in attempts),
        "frames": int_array(one.unit for one in attempts),
    }
