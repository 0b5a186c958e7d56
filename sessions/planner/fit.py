"""Whether a unit fits a host, and how much it gets. Placement and `explain` both ask here."""

from sessions.planner.views import DemandView, HostView, Shape, Size

# A threadable frame that would leave no more memory than this takes the cores it would strand.
STRANDING_MEMORY = 3 * 2**29
RESOURCES = ("cores", "memory", "gpus", "gpu_memory")  # In the order of a `Size`.
CLOSED_BY_OWNER = ("locked", "in_use", "working_hours")


def quantity(resource: str, size: Size) -> int:
    return size[RESOURCES.index(resource)]


def shortage(need: Size, have: Size) -> str | None:
    """The first resource that there is too little of."""
    if need.gpus > have.gpus:
        return "gpus"
    if need.gpu_memory > have.gpu_memory:
        return "gpu_memory"
    if need.millicores > have.millicores:
        return "cores"
    if need.memory > have.memory:
        return "memory"
    return None


def missing_tags(shape: Shape, host: HostView) -> list[frozenset[str]]:
    return [tags for tags in shape.tags if host.name not in tags and tags.isdisjoint(host.tags)]


def unwanted_tags(shape: Shape, host: HostView) -> frozenset[str]:
    return shape.excluded_tags & {host.name, *host.tags}


def mismatch(shape: Shape, host: HostView) -> str | None:
    """Why this host could not run the shape even if it were open and idle."""
    if shape.named_host and shape.named_host != host.name:
        return "host"
    if host.name in shape.excluded_hosts:
        return "excluded"
    if shape.tags and missing_tags(shape, host):
        return "tags"
    if shape.excluded_tags and unwanted_tags(shape, host):
        return "excluded_tag"
    if host.name in shape.short_lived_hosts:
        return "time_limit"
    return shortage(shape.need, host.size) or refusal(shape, host)


def refusal(shape: Shape, host: HostView) -> str | None:
    """Why the host's agent could not run the shape. This holds in a render partition too."""
    if shape.shell and shape.shell != host.shell:
        return "shell"
    if not shape.capabilities <= host.capabilities:
        return "capability"
    return "admins_only" if shape.confined and host.admins_only else None


def closure(host: HostView, *, lent: bool) -> str | None:
    if lent and host.closed in CLOSED_BY_OWNER:
        return None
    return host.closed or None


def need_on(shape: Shape, host: HostView) -> Size:
    return need_of(shape, host.size) if shape.whole_host else shape.need


def need_of(shape: Shape, size: Size) -> Size:
    """What must be free for one unit, in a host or a container of this size."""
    if not shape.whole_host:
        return shape.need
    # A driver has memory but no cores, and may be waiting for this very frame.
    return size._replace(memory=shape.need.memory) if shape.beside_drivers else size


def minus(a: Size, b: Size) -> Size:
    """Never below zero: a host may come back smaller than what it runs."""
    cores, memory, gpus, gpu_memory = a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]
    if cores < 0 or memory < 0 or gpus < 0 or gpu_memory < 0:
        return Size(max(cores, 0), max(memory, 0), max(gpus, 0), max(gpu_memory, 0))
    return Size(cores, memory, gpus, gpu_memory)


def plus(a: Size, b: Size) -> Size:
    return Size(a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3])


def grant_size(demand: DemandView, size: Size, free: Size, headroom: float) -> Size:
    """What a unit gets of the `free` part of `size`; `headroom` is what the maximums allow."""
    if demand.shape.whole_host:
        return free
    need = demand.shape.need
    if demand.threadable:
        if free.memory - need.memory <= STRANDING_MEMORY:
            cores = free.millicores // 1000
        else:
            cores = int(need.memory * size.millicores / 1000 / free.memory + 0.5)
        ceiling = min(free.millicores, headroom, demand.max_millicores or free.millicores)
        cores = min(cores, int(ceiling // 1000))
        need = need._replace(millicores=max(cores * 1000, need.millicores))
    if demand.max_gpus:
        need = need._replace(gpus=max(need.gpus, min(demand.max_gpus, free.gpus)))
    return need
