"""When a lost host comes back, its processes are adopted as new attempts, or refused."""

from collections.abc import Mapping
from uuid import UUID

from django.db.models import F, Q

from sessions import ledger
from sessions.common.bus import notify
from sessions.events import record_event
from sessions.models import Cause, Grant, Host, Limit, Presence, Session, Slot
from sessions.models.causes import INTERRUPTIONS
from sessions.planner.results import NEW_SLOT
from sessions.providers import registry


def adopt_or_refuse(news: Mapping[int, ledger.GrantEnding | None]) -> None:
    """Adopt or refuse ended grants whose processes still run (None) or have a result."""
    unsettled = Grant.objects.filter(pk__in=news).exclude(stray="")
    for lost in unsettled.select_related("demand", "session", "host").order_by("pk"):
        ending = news[lost.pk]
        interrupted = ending is not None and ending.result["cause"] in INTERRUPTIONS
        if not interrupted and _may_adopt(lost):
            _adopt(lost, ending)
        else:
            _refuse(lost, ending)


def _may_adopt(lost: Grant) -> bool:
    return (
        lost.stray == Grant.Stray.UNHEARD
        and lost.cause == Cause.HOST_LOST
        and lost.parent_id is None
        and lost.session.status == Session.Status.RUNNING
        and registry[lost.demand.kind].may_adopt(lost.unit, lost.pk)
        and _host_has_room(lost)
        and all(_has_room(limit, lost.host_id) for limit in lost.demand.limits.all())
    )


def _host_has_room(lost: Grant) -> bool:
    """The farm may have booked the lost grant's room again since the host came back."""
    alike = lost.demand.grants.filter(host=lost.host_id, ended_at=None)
    if lost.demand.max_per_host and alike.count() >= lost.demand.max_per_host:
        return False
    room = {f"used_{size}__lte": F(size) - getattr(lost, size) for size in ledger.SIZES}
    return Host.objects.filter(pk=lost.host_id, **room).exists()


def _has_room(limit: Limit, host_id: int) -> bool:
    if limit.per == Limit.Per.FRAME:
        return limit.seats.count() < limit.bookable
    return len({host_id, *limit.seats.values_list("host_id", flat=True)}) <= limit.bookable


def _adopt(lost: Grant, ending: ledger.GrantEnding | None) -> None:
    """The new grant takes over the UUID, so the agent and the log carry on unchanged."""
    Grant.objects.filter(pk=lost.pk).update(uuid=ledger.new_uuid(), stray="")
    slot_uuid = _release_slot_uuid(lost) if ending is None else None
    [adopted] = ledger.start_grants(
        [
            ledger.NewGrant(
                demand_id=lost.demand_id,
                session_id=lost.session_id,
                kind=lost.demand.kind,
                host_id=lost.host_id,
                parent_id=None,
                millicores=lost.millicores,
                memory=lost.memory,
                gpus=lost.gpus,
                gpu_memory=lost.gpu_memory,
                unit=lost.unit,
                slot_id=NEW_SLOT if lost.slot_id and ending is None else None,
                adopted_from_id=lost.pk,
                uuid=lost.uuid.hex,
            )
        ]
    )
    Grant.objects.filter(pk=adopted.id).update(
        state=Grant.State.EXISTING, process=Grant.Process.RUNNING, started_at=F("granted_at")
    )
    if slot_uuid:
        Slot.objects.filter(pk=adopted.id).update(uuid=slot_uuid)
        ledger.close_slots([adopted.id])
    if ending is not None:
        ledger.end_grants([ending._replace(grant_id=adopted.id)])
    _record("adopted", lost, f"came back, and its attempt at {_describe(lost)} was adopted.")


def _release_slot_uuid(lost: Grant) -> UUID | None:
    """Take the UUID from the lost grant's slot, so that the slot replacing it can have it."""
    if lost.slot is None:
        return None
    Slot.objects.filter(pk=lost.slot.pk).update(uuid=ledger.new_uuid())
    return lost.slot.uuid


def _refuse(lost: Grant, ending: ledger.GrantEnding | None) -> None:
    Grant.objects.filter(pk=lost.pk).update(stray="" if ending else Grant.Stray.REFUSED)
    if ending is None:
        notify(review=[lost.host_id])
    if ending is None and lost.stray == Grant.Stray.REFUSED:
        return  # The process was refused when its host first reported it.
    if ending and ending.result["cause"] == Cause.RECALLED:
        return  # It never started.
    fenced = ending.result.get("fenced") if ending else _is_fenced(lost)
    if not fenced and registry[lost.demand.kind].flag_overlap(lost.unit, lost.pk):
        _record("overlap", lost, f"came back: {_describe(lost)} may have run twice at once.")
        notify(sessions=[lost.session_id])


def _is_fenced(lost: Grant) -> bool:
    """Whether the process is paused, or ended under its lease and has only its upload left."""
    paused, ended = ([{"uuid": str(lost.uuid), key: True}] for key in ("paused", "fenced"))
    reported = Q(processes__contains=paused) | Q(processes__contains=ended)
    return Presence.objects.filter(reported, host=lost.host_id).exists()


def _describe(grant: Grant) -> str:
    return registry[grant.demand.kind].describe(grant.demand_id, grant.unit)


def _record(kind: str, lost: Grant, what_happened: str) -> None:
    record_event(
        kind,
        f"{lost.host.name} {what_happened}",
        host_id=lost.host_id,
        session_id=lost.session_id,
        grant_id=lost.pk,
    )
