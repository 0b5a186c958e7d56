"""What drivers, and the wranglers who watch them, may do."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models.functions import Now
from rest_framework.exceptions import PermissionDenied, ValidationError

from sessions import ledger
from sessions.access.actors import Actor
from sessions.actions.confinement import require_may_change_code
from sessions.actions.pool_policy import admit, require_priority
from sessions.actions.pools import find_pool
from sessions.actions.reservations import find_reservation
from sessions.common.bus import notify
from sessions.common.errors import Conflict
from sessions.common.rows import find_row
from sessions.drivers import transitions
from sessions.drivers.admission import refuse_impossible
from sessions.drivers.provider import RequestProvider
from sessions.models import Cause, Demand, DriverRequest, DriverSession, Grant, Session
from sessions.protocol import shell_of

Data = Mapping[str, Any]

MOST_OPEN_REQUESTS = 10_000
MOST_TYPES = 100
LAUNCH_KEYS = ("command", "env", "workdir")


@transaction.atomic
def open_session(settings: Data, *, actor: Actor) -> Session:
    user, fields = actor.require_user(), dict(settings)
    if fields.get("no_preempt") and not actor.is_wrangler:
        raise PermissionDenied("Only a wrangler may set no_preempt on a session.")
    own = {key: fields.pop(key) for key in ("url", "timeout")}
    pool = find_pool(fields.pop("pool"))
    if (reservation := fields.pop("reservation")) is not None:
        fields["inside"] = find_reservation(reservation, user.pk)
    asked, inside = fields.get("priority"), fields.get("inside")
    fields["priority"] = admit(pool, actor, priority=asked, inside=inside)
    fields["confined"] = not user.is_admin
    session = Session.objects.create(kind=Session.Kind.DRIVER, user=user, pool=pool, **fields)
    DriverSession.objects.create(
        session=session, address=actor.address, seen_at=session.started_at, **own
    )
    actor.record("open", session)
    notify(sessions=[session.pk])
    return session


@transaction.atomic
def update_session(session_id: int, changes: Data, *, actor: Actor, reason: str = "") -> None:
    session, fields = _lock(session_id, actor), dict(changes)
    if "priority" in fields:
        require_priority(session.pool, fields["priority"], actor, had=session.priority)
    if "url" in fields:
        DriverSession.objects.filter(pk=session_id).update(url=fields.pop("url"))
    Session.objects.filter(pk=session_id).update(**fields)
    actor.record("update", session, reason=reason, details=dict(changes))


@transaction.atomic
def end_session(
    session_id: int, status: str = Session.Status.KILLED, *, actor: Actor, reason: str = ""
) -> None:
    session = _lock(session_id, actor)
    transitions.close_sessions(
        [session_id], status, _diagnostic("Its session was ended", actor, reason)
    )
    actor.record("end", session, reason=reason, details={"status": status})


def beat(session_id: int, *, actor: Actor) -> DriverSession:
    """Record a driver's heartbeat, without a lock: the cycle books nothing for a locked session."""
    session = _running_driver(session_id, actor)
    _note_heartbeat(session_id)
    return session.driver_session


@transaction.atomic
def add_requests(session_id: int, specs: Sequence[Data], *, actor: Actor) -> None:
    """All or none. Of several with one id, the first stands until it is released."""
    session = _lock(session_id, actor)
    require_may_change_code(session, actor)
    _note_heartbeat(session_id)
    known = unreleased(session_id, [spec["number"] for spec in specs])
    taken = set(known.values_list("number", flat=True))
    new = []
    for spec in specs:
        if spec["number"] not in taken:
            taken.add(spec["number"])
            new.append(_new_request(session, spec, actor))
    if new:
        admit(session.pool, actor, inside=session.inside)
        _refuse_too_many(session, new)
        refuse_impossible(session, [request.demand for request in new])
        transitions.add(new)
        actor.record("request", session, details={"ids": [request.number for request in new]})


@transaction.atomic
def release_requests(session_id: int, numbers: Collection[int], *, actor: Actor) -> None:
    session = _lock(session_id, actor)
    _note_heartbeat(session_id)
    if transitions.release(unreleased(session_id, numbers), _diagnostic("Released", actor)):
        actor.record("release", session, details={"ids": list(numbers)})


@transaction.atomic
def launch(grant_id: int, process: Data, *, actor: Actor) -> None:
    """A grant runs one command. Launching that same one again changes nothing."""
    session = _lock(_find_grant(grant_id).session_id, actor)
    require_may_change_code(session, actor)
    grant = _find_grant(grant_id)
    request = DriverRequest.objects.filter(pk=grant.demand_id)
    if request.filter(**process).exists():
        return
    if grant.state in (Grant.State.REMOVING, Grant.State.ENDED):
        raise Conflict(f"Grant {grant_id} is no longer held: it is {grant.state}.", "not_held")
    if grant.process != Grant.Process.NONE:
        raise Conflict(f"Grant {grant_id} already runs another command.", "already_launched")
    written_for, has = grant.demand.shell or actor.shell, shell_of(grant.host.platform)
    if isinstance(process["command"], str) and written_for != has:
        message = f"{grant.host} runs text in {has}, and not {written_for}. Launch a list there."
        raise Conflict(message, "wrong_shell")
    request.update(**process)
    Grant.objects.filter(pk=grant_id).update(process=Grant.Process.SUBMITTED)
    _note_heartbeat(session.pk)
    actor.record("launch", grant, details={"command": process["command"]})
    notify(orders=[grant.host_id])


@transaction.atomic
def revoke_grant(grant_id: int, *, actor: Actor, reason: str = "") -> None:
    """A driver's request is left revoked; a frame returns to waiting, using no retry."""
    actor.require_wrangler()
    ledger.lock_sessions([_find_grant(grant_id).session_id])
    grant = _find_grant(grant_id)
    if grant.session.kind == Session.Kind.RESERVATION:
        message = f"Grant {grant_id} belongs to reservation {grant.session_id}. Cancel that."
        raise Conflict(message, "reserved")
    if grant.state == Grant.State.ENDED:
        raise Conflict(f"Grant {grant_id} has already ended.", "not_held")
    if ledger.stop_grants([grant_id], Cause.KILLED, _diagnostic("Revoked", actor, reason)):
        transitions.revoke([grant.demand_id])
        job_id = grant.session_id if grant.session.kind == Session.Kind.JOB else None
        actor.record("revoke", grant, job_id=job_id, reason=reason)


def unreleased(session_id: int, numbers: Collection[int]) -> Any:
    requests = DriverRequest.objects.filter(session=session_id, number__in=numbers)
    return requests.exclude(state=DriverRequest.State.RELEASED)


def _lock(session_id: int, actor: Actor) -> Session:
    ledger.lock_sessions([session_id])
    # Even if nothing changes: a cycle may have passed the session over while it was locked.
    notify(cycle=True, sessions=[session_id])
    return _running_driver(session_id, actor)


def _running_driver(session_id: int, actor: Actor) -> Session:
    session = find_row(Session.objects.select_related("driver_session", "pool"), session_id)
    actor.require_owner(session.user_id)
    if session.kind != Session.Kind.DRIVER:
        message = f"Session {session_id} is a {session.kind}'s: use {session.kind}s/{session_id}/."
        raise Conflict(message, "not_a_driver")
    if session.status != Session.Status.RUNNING:
        raise Conflict(f"Session {session_id} has ended: {session.status}.", "session_ended")
    return session


def _note_heartbeat(session_id: int) -> None:
    DriverSession.objects.filter(pk=session_id).update(seen_at=Now())


def _find_grant(grant_id: int) -> Grant:
    return find_row(Grant.objects.select_related("session"), grant_id)


def _new_request(session: Session, spec: Data, actor: Actor) -> DriverRequest:
    shape = dict(spec)
    own = {key: shape.pop(key) for key in ("number", *LAUNCH_KEYS)}
    # A request with no command may be given text later, so it too gets a host of the same shell.
    shell = shape.get("shell", "any" if isinstance(own["command"], list) else actor.shell)
    shape["shell"] = "" if shell == "any" else shell
    demand = Demand(
        session=session, kind=RequestProvider.kind, waiting=1, dispatch_order=own["number"], **shape
    )
    return DriverRequest(demand=demand, session=session, **own)


def _refuse_too_many(session: Session, new: Sequence[DriverRequest]) -> None:
    open_by_type = dict(session.counters.values_list("resource_type", "requests"))
    if sum(open_by_type.values()) + len(new) > MOST_OPEN_REQUESTS:
        message = f"A session holds {MOST_OPEN_REQUESTS:,} requests at most. Release some first."
        raise ValidationError({"requests": message})
    if len(open_by_type.keys() | {request.demand.resource_type for request in new}) > MOST_TYPES:
        raise ValidationError({"requests": f"A session uses {MOST_TYPES} types at most."})


def _diagnostic(what: str, actor: Actor, reason: str = "") -> str:
    return f"{what} by {actor.name}{f': {reason}' if reason else '.'}"
