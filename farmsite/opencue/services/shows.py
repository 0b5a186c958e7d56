"""Shows and what surrounds them. A pool is a show's subscription to the one allocation."""

from typing import Any

from django.db.models import F, Q, QuerySet, Sum, Value
from django.db.models.functions import Coalesce, NullIf
from opencue_proto import host_pb2
from rest_framework.exceptions import NotFound

from farmsite.opencue.calls import Caller, Fields, service
from farmsite.opencue.lookups import UNFINISHED, by_id
from farmsite.opencue.messages import FACILITY, chunks_in, job_messages
from farmsite.opencue.services.hosts import ALLOCATION, HOSTS, lock_state, search_hosts
from farmsite.opencue.services.jobs import in_shows
from farmsite.opencue.tags import GENERAL
from farmsite.opencue.units import MILLICORES_PER_UNIT
from layers.launch.cue import Kind
from layers.models import Job, Layer
from layers.models.selection import chunk_counts
from sessions.actions import pools as actions
from sessions.api.pools import PoolSettingsSerializer
from sessions.common.values.fields import MAX_CORES, validated
from sessions.models import Host, Pool

serves = service("show.ShowInterface")
on_subscriptions = service("subscription.SubscriptionInterface")
on_allocations = service("facility.AllocationInterface")

SHOW_ID = "show:"  # A show is only a name, so its id holds that.
OPEN_JOBS = Job.objects.filter(state__in=UNFINISHED).order_by("pk")


@service("cue.CueInterface")("GetSystemStats")
def greet(request: Any, caller: Caller) -> None:
    """Clients call this to find a live server. It counts threads and queues that we lack."""


def _show_names() -> list[str]:
    named = Coalesce(NullIf("show", Value("")), F("session__pool__name"))
    of_jobs = OPEN_JOBS.order_by().values_list(named, flat=True).distinct()
    return sorted({*Pool.objects.values_list("name", flat=True), *of_jobs})


def _known_show(name: str) -> str:
    if Pool.objects.filter(name=name).exists() or Job.objects.filter(in_shows([name])).exists():
        return name
    raise NotFound(f"There is no show {name!r}: no pool or job has that name.")


def show_in(request: Any) -> str:
    return _known_show(request.show.id.removeprefix(SHOW_ID))


def _show(name: str) -> Fields:
    jobs = OPEN_JOBS.filter(in_shows([name]))
    layers = list(Layer.objects.filter(job__in=jobs).defer("env", "command", "outputs", "range"))
    counts = chunks_in(layers, chunk_counts(layers))
    stats = {
        "running_frames": counts["running"],
        "dead_frames": counts["dead"],
        "pending_frames": counts["waiting"] + counts["depend"],
    }
    used = jobs.aggregate(used=Sum("session__demands__used_millicores", default=0))["used"]
    return {
        "id": SHOW_ID + name,
        "name": name,
        "active": True,
        "booking_enabled": True,
        "dispatch_enabled": True,
        "show_stats": {**stats, "pending_jobs": jobs.count(), "reserved_cores": used / 1000},
    }


@serves("GetShows", "GetActiveShows")
def get_shows(request: Any, caller: Caller) -> Fields:
    return {"shows": {"shows": [_show(name) for name in _show_names()]}}


@serves("FindShow")
def find_show(request: Any, caller: Caller) -> Fields:
    return {"show": _show(_known_show(request.name))}


@serves("GetJobs")
def get_jobs(request: Any, caller: Caller) -> Fields:
    return {"jobs": {"jobs": job_messages(OPEN_JOBS.filter(in_shows([show_in(request)])))}}


@serves("GetJobWhiteboard")
def get_whiteboard(request: Any, caller: Caller) -> Fields:
    name = show_in(request)
    jobs = job_messages(OPEN_JOBS.filter(in_shows([name])))
    group = {"id": SHOW_ID + name, "name": name, "jobs": [job["id"] for job in jobs]}
    return {"whiteboard": {**group, "inline_jobs": jobs}}


def _subscriptions(pools: QuerySet[Pool]) -> list[Fields]:
    busy = Q(sessions__demands__granted__gt=0)
    used = Sum("sessions__demands__used_millicores", filter=busy, default=0)
    return [
        {
            "id": Kind.SUBSCRIPTION.id(pool.pk),
            "name": f"{ALLOCATION}.{pool.name}",
            "show_name": pool.name,
            "facility": FACILITY,
            "allocation_name": ALLOCATION,
            "size": pool.min_millicores // MILLICORES_PER_UNIT,
            "burst": (MAX_CORES * 1000 if pool.max_millicores is None else pool.max_millicores)
            // MILLICORES_PER_UNIT,
            "reserved_cores": pool.used // MILLICORES_PER_UNIT,
        }
        for pool in pools.annotate(used=used).order_by("name")
    ]


@serves("GetSubscriptions")
def get_subscriptions(request: Any, caller: Caller) -> Fields:
    pools = Pool.objects.filter(name=show_in(request))
    return {"subscriptions": {"subscriptions": _subscriptions(pools)}}


@on_subscriptions("Find")
def find_subscription(request: Any, caller: Caller) -> Fields:
    pools = Pool.objects.filter(name=request.name.removeprefix(f"{ALLOCATION}."))
    if found := _subscriptions(pools):
        return {"subscription": found[0]}
    raise NotFound(f"There is no subscription {request.name!r}. Write {ALLOCATION}.POOL.")


@on_subscriptions("Get")
def get_subscription(request: Any, caller: Caller) -> Fields:
    pool = by_id(Pool.objects.all(), Kind.SUBSCRIPTION, request.id)
    return {"subscription": _subscriptions(Pool.objects.filter(pk=pool.pk))[0]}


def _resize(request: Any, key: str, units: int, caller: Caller) -> None:
    pool = by_id(Pool.objects.all(), Kind.SUBSCRIPTION, request.subscription.id)
    cores = units * MILLICORES_PER_UNIT / 1000
    changes = validated(PoolSettingsSerializer, {key: cores}, partial=True)
    actions.update_pool(pool.pk, changes, actor=caller)


@on_subscriptions("SetSize")
def set_size(request: Any, caller: Caller) -> None:
    _resize(request, "min_cores", request.new_size, caller)


@on_subscriptions("SetBurst")
def set_burst(request: Any, caller: Caller) -> None:
    _resize(request, "max_cores", request.burst, caller)


def _allocation(name: str = ALLOCATION) -> Fields:
    if name != ALLOCATION:
        raise NotFound(f"There is no allocation {name!r}: every host is in {ALLOCATION}.")
    hosts = list(HOSTS.all())
    up = [host for host in hosts if host.state == Host.State.UP]
    locked = [host for host in hosts if lock_state(host) != host_pb2.OPEN]
    idle = {host: max(host.cores - host.used_cores, 0) for host in up}
    stats = {
        "hosts": len(hosts),
        "down_hosts": len(hosts) - len(up),
        "locked_hosts": len(locked),
        "cores": sum(host.cores for host in hosts),
        "running_cores": sum(host.used_cores for host in hosts),
        "locked_cores": sum(host.cores for host in locked),
        "idle_cores": sum(idle.values()),
        "available_cores": sum(idle[host] for host in idle.keys() - set(locked)),
        "gpus": sum(host.gpus for host in hosts),
        "running_gpus": sum(host.used_gpus for host in hosts),
    }
    return {
        "id": ALLOCATION,
        "name": ALLOCATION,
        "facility": FACILITY,
        "tag": GENERAL,
        "stats": stats,
    }


@on_allocations("GetAll")
def get_allocations(request: Any, caller: Caller) -> Fields:
    return {"allocations": {"allocations": [_allocation()]}}


@on_allocations("GetDefault")
def get_default_allocation(request: Any, caller: Caller) -> Fields:
    return {"allocation": _allocation()}


@on_allocations("Find")
def find_allocation(request: Any, caller: Caller) -> Fields:
    return {"allocation": _allocation(request.name)}


@on_allocations("Get")
def get_allocation(request: Any, caller: Caller) -> Fields:
    return {"allocation": _allocation(request.id)}


@on_allocations("GetHosts")
def get_hosts_of_allocation(request: Any, caller: Caller) -> Fields:
    return search_hosts(host_pb2.HostSearchCriteria(allocs=[request.allocation.id]))


@on_allocations("GetSubscriptions")
def get_subscriptions_of_allocation(request: Any, caller: Caller) -> Fields:
    _allocation(request.allocation.id)
    return {"subscriptions": {"subscriptions": _subscriptions(Pool.objects.all())}}
