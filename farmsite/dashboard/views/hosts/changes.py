"""Changing one host or many. A GET states which they are; the POST acts on exactly those."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from rest_framework.exceptions import NotFound, ValidationError

from farmsite.dashboard.buttons import button, read_ids
from farmsite.dashboard.views.hosts.listing import HostsPage
from sessions.access.actors import Actor
from sessions.access.admin_tools import MOST_ROWS
from sessions.access.requests import actor_for
from sessions.actions import hosts as actions
from sessions.api.hosts import DrainSerializer, HostSettingsSerializer
from sessions.models import Grant, Host
from sessions.planner.wording import count_of
from sessions.values.fields import validated
from sessions.values.working_hours import EXAMPLE

MOST_NAMED = 8


class Verb(NamedTuple):
    asked: str
    done: str
    effect: str
    act: Callable[..., object]
    read: Callable[[QueryDict], list[Any]] = lambda form: []
    applies_to: Q = Q()
    otherwise: str = ""  # What is true of the hosts that it leaves out.
    for_owners: bool = True


def _read_time(form: QueryDict) -> list[Any]:
    return [validated(DrainSerializer, {"by": form.get("by") or None})["by"]]


def _read_tags(form: QueryDict) -> list[Any]:
    lists: list[Any] = [
        validated(HostSettingsSerializer, {"tags": form.get(name, "")}, partial=True)["tags"]
        if form.get(name, "").strip()
        else []
        for name in ("add", "remove")
    ]
    if not any(lists):
        raise ValidationError("Name a tag to add or to remove.")
    return lists


def _read_hours(form: QueryDict) -> list[Any]:
    hours = {"working_hours": form.get("working_hours", "")}
    return [validated(HostSettingsSerializer, hours, partial=True)]


VERBS = {
    "lock": Verb(
        "Lock",
        "Locked",
        "Running frames finish, and no more are booked.",
        actions.lock_host,
        applies_to=Q(locked=False),
        otherwise="already locked",
    ),
    "unlock": Verb(
        "Unlock",
        "Unlocked",
        "This undoes a lock or a drain. A wrangler's unlock also lifts a quarantine.",
        actions.unlock_host,
        applies_to=Q(locked=True) | Q(draining=True) | ~Q(quarantine_reason=""),
        otherwise="not locked, draining or quarantined",
    ),
    "drain": Verb(
        "Drain",
        "Draining",
        "No more frames are booked, and each host locks once it is empty.",
        actions.drain_host,
        _read_time,
    ),
    "quarantine": Verb(
        "Quarantine",
        "Quarantined",
        "No new work is booked until a wrangler unlocks it.",
        actions.quarantine_host,
        applies_to=Q(quarantine_reason=""),
        otherwise="already quarantined",
        for_owners=False,
    ),
    "tags": Verb(
        "Retag", "Retagged", "Other tags stay.", actions.retag_host, _read_tags, for_owners=False
    ),
    "hours": Verb(
        "Set the hours of",
        "Set the hours of",
        "Farm frames are kept off during working hours. Leave it empty for none.",
        actions.update_host,
        _read_hours,
    ),
}


def ask_or_apply(request: HttpRequest, verb: str) -> HttpResponse:
    if verb not in VERBS:
        raise Http404
    if request.method == "GET":
        return _ask(request, verb)
    return button(lambda actor, reason: _apply(VERBS[verb], request.POST, actor, reason))(request)


@never_cache
@login_required
def _ask(request: HttpRequest, name: str) -> HttpResponse:
    """About one `host`, or else all that the page's filter matches."""
    actor, verb = actor_for(request, "dashboard"), VERBS[name]
    page = HostsPage(actor, request.GET)
    chosen = page.matching
    if "host" in request.GET:
        chosen = Host.objects.filter(pk=page.number("host") or 0)
    allowed = applicable = chosen.filter(verb.applies_to)
    if not actor.is_wrangler:
        allowed = applicable.filter(owner=actor.user) if verb.for_owners else applicable.none()
    hosts = list(allowed.order_by("name").values("pk", "name", "working_hours")[:MOST_ROWS])
    ids = [host["pk"] for host in hosts]
    context = {
        "name": name,
        "verb": verb,
        "submit": f"{verb.asked} {count_of(len(ids), 'host')}",
        "example_hours": EXAMPLE,
        "count": len(ids),
        "ids": ",".join(map(str, ids)),
        "named": hosts[:MOST_NAMED],
        "unnamed": max(len(ids) - MOST_NAMED, 0),
        "frames": Grant.objects.filter(host__in=ids, ended_at=None, session__kind="job").count(),
        "skipped": chosen.count() - applicable.count(),
        "foreign": applicable.count() - allowed.count(),
    }
    return render(request, "dashboard/hosts/question.html", context)


def _apply(verb: Verb, form: QueryDict, actor: Actor, reason: str) -> str:
    """Checked as a whole, then a transaction for each host, so that the cycle never waits long."""
    ids, arguments = read_ids(form.get("ids", "")), verb.read(form)
    owners = dict(Host.objects.filter(pk__in=ids).values_list("pk", "owner"))
    if not owners:
        raise NotFound("None of those hosts exists.")
    for owner_id in set(owners.values()):
        actor.require_owner(owner_id)
    for host_id in owners:
        verb.act(host_id, *arguments, actor=actor, reason=reason)
    return f"{verb.done} {count_of(len(owners), 'host')}."


@button
def lock(actor: Actor, reason: str, host_id: int) -> str:
    actions.lock_host(host_id, actor=actor, reason=reason)
    return "Locked. Its running frames will finish; it gets no more."


@button
def unlock(actor: Actor, reason: str, host_id: int) -> str:
    actions.unlock_host(host_id, actor=actor, reason=reason)
    return "Unlocked."
