"""How much of the farm waiting work could take if it had no rivals."""

from collections.abc import Iterable

from sessions.planner.accounts import UsageTotals
from sessions.planner.containers import Containers
from sessions.planner.fit import mismatch, need_on
from sessions.planner.rooms import Group, Rooms
from sessions.planner.views import DemandView, HostView, Shape, Snapshot


def units_on(shape: Shape, host: HostView, max_per_host: int | None = None) -> int:
    """How many units the host would hold if it were idle."""
    sizes = zip(host.size, need_on(shape, host), strict=True)
    units = min((have // need for have, need in sizes if need), default=1)
    return min(units, max_per_host or units)


def units_within(shape: Shape, groups: Iterable[Group], max_per_host: int | None = None) -> int:
    return sum(group.count * units_on(shape, group.sample, max_per_host) for group in groups)


def least_millicores(shape: Shape, hosts: Iterable[HostView]) -> int:
    """What a maximum must allow for one unit to run on any of these hosts, open or not."""
    if not shape.whole_host:
        return shape.need.millicores
    sizes = (host.size.millicores for host in hosts if not mismatch(shape, host))
    return min(sizes, default=shape.need.millicores)


def unit_millicores(shape: Shape, rooms: Rooms) -> int:
    """The fewest millicores that one unit takes. Some host must suit the shape."""
    return need_on(shape, rooms.suitable(shape)[0].sample).millicores


def seated_units(demand: DemandView, accounts: UsageTotals, rooms: Rooms) -> int | None:
    """The most units that the demand's per-host limits let run at once, or None without any."""
    limits = [accounts.snapshot.limits[limit_id] for limit_id in demand.limit_ids]
    seats = min((limit.maximum for limit in limits if limit.per_host), default=None)
    if seats is None:
        return None
    shape, most, seated = demand.shape, demand.max_per_host, accounts.seated_hosts(demand)
    if seated is None:
        return seats * max(units_on(shape, group.sample, most) for group in rooms.suitable(shape))
    return sum(units_on(shape, room.host, most) for room in rooms.among(shape, seated))


def host_millicores(shape: Shape, groups: Iterable[Group]) -> int:
    """The cores that units of the shape would take if they filled these hosts."""
    return sum(
        group.count * units_on(shape, group.sample) * need_on(shape, group.sample).millicores
        for group in groups
    )


def memory_on_offer(demand: DemandView, snapshot: Snapshot, rooms: Rooms) -> list[int]:
    """The memory of each place that the demand may use, whatever memory it now asks for."""
    shape = demand.shape._replace(need=demand.shape.need._replace(memory=0))
    if snapshot.is_contained(demand):
        containers = Containers(snapshot, rooms)
        return [
            (container.slice or container.size).memory
            for container in containers.open_to(demand)
            if not containers.mismatch(demand._replace(shape=shape), container)
        ]
    # A host that is in use or in working hours reopens by itself; other closed ones may never.
    return [
        host.size.memory
        for host in snapshot.hosts
        if host.closed in ("", "in_use", "working_hours") and not mismatch(shape, host)
    ]
