"""The one table that words each reason to wait, and links it to where it can be changed.

A key is the code that REST publishes. Where a code has several sentences, a dot tells them apart.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from string import Formatter
from typing import Any, Literal, NamedTuple

from sessions.common.values.units import format_duration, format_size
from sessions.common.wording import cores, count_of
from sessions.planner.fit import quantity
from sessions.planner.views import Size


class ReasonLink(NamedTuple):
    text: str
    to: Literal["layer setting", "job setting", "frames", "page", "pool"]
    name: str  # Of the setting, the frames' state, the page, or the figure with the pool's id.


class ReasonWording(NamedTuple):
    """Each text is a clause in lower case. `{figure:format}` takes its format from `FORMATS`."""

    text: str
    links: tuple[ReasonLink, ...] = ()
    lasting: bool = False  # It would hold even on an idle farm, so waiting will not help.
    of_work: str = ""  # The same after a layer's name, if the waiting work is its subject.
    of_hosts: str = ""  # The same of several hosts, if hosts are its subject.
    for_layers: str = ""  # Added when the work is a layer.


def says(text: str, *links: ReasonLink, **more: Any) -> ReasonWording:
    return ReasonWording(text, links, **more)


def it(does: str, *links: ReasonLink, **more: Any) -> ReasonWording:
    return says(f"it {does}", *links, of_work=does, **more)


def it_is(state: str, *links: ReasonLink) -> ReasonWording:
    return says(state, *links, of_work=f"is {state}")


def hosts(one: str, several: str, *links: ReasonLink, **more: Any) -> ReasonWording:
    return says(one, *links, of_hosts=several, **more)


def hosts_are(state: str, *links: ReasonLink, **more: Any) -> ReasonWording:
    return hosts(f"is {state}", f"are {state}", *links, **more)


def hosts_lack(what: str, link: ReasonLink) -> ReasonWording:
    return hosts(f"lacks {what}", f"lack {what}", link, lasting=True)


HOSTS = ReasonLink("See the hosts", "page", "hosts")
CORES = ReasonLink("Edit cores", "layer setting", "min_cores")
MEMORY = ReasonLink("Edit memory", "layer setting", "min_memory")
LIMITS = (
    ReasonLink("Edit limits", "layer setting", "limits"),
    ReasonLink("See who holds it", "page", "limits"),
)
PRIORITY = ReasonLink("Edit priority", "job setting", "priority")
MAX_CORES = ReasonLink("Edit max cores", "job setting", "max_cores")
TAGS = ReasonLink("Edit tags", "layer setting", "tags")
POOL = ReasonLink("Change pool", "job setting", "pool")

WORDINGS = {
    # The work itself.
    "paused": says("the {noun} is paused"),
    "paused.layer": it_is("paused", ReasonLink("Resume it", "layer setting", "paused")),
    "paused.itself": says(
        "the job paused itself because {story}; mend it, then resume it",
        ReasonLink("Show them", "frames", "dead"),
    ),
    "ended": says("the {noun} has ended", lasting=True),
    "killed": says("the job was killed"),
    "killed.frames": says("{frames:frames are} left killed; retry the job to run them"),
    "dead": says(
        "{frames:frames are} dead; retry or eat them", ReasonLink("Show them", "frames", "dead")
    ),
    "depend": it("waits for {target}"),
    "depend.killed": it("waits for {target}, which was killed"),
    "depend.dead": it("waits for {target}, where {frames:frames are} dead"),
    "depend.ended": it("waits for {target} to end"),
    "depend.failed": it("runs only if {target} fails"),
    "skipped": it_is("not needed, since nothing that it waits for failed"),
    "approval": it("waits for someone to press Approve, or to run farm approve {job}"),
    "approval.later": it("will then need approval"),
    "start_after": it(
        "may not start before {time:utc}",
        ReasonLink("Edit the start", "layer setting", "start_after"),
    ),
    # Frames that have a host, while their files travel.
    "transfer.fetch": says("{frames:frames are} fetching files{moved:progress}"),
    "transfer.upload": says("{frames:frames are} uploading outputs{moved:progress}"),
    "transfer.held_up": says("a transfer on {host} is held up. {trouble:quoted}", HOSTS),
    # Its turn and its caps.
    "queued": it_is("queued behind {ahead:others}", PRIORITY),
    "queued.next": it_is("queued and next in line", PRIORITY),
    "limit": says("the limit {name} is full: {used} of {most} in use", *LIMITS),
    "limit.no_seat": hosts(
        "has no seat in the limit {limits:seats}",
        "have no seat in the limit {limits:seats}",
        *LIMITS,
    ),
    "max_cores": says("the {owner} uses {used:cores} of its maximum of {most:cores}", MAX_CORES),
    "max_cores.too_low": it(
        "needs {need:cores}, and the {owner} may use only {most:cores}",
        MAX_CORES,
        CORES,
        lasting=True,
    ),
    "pool": says("the pool {owner} uses {used:cores} of its maximum of {most:cores}", POOL),
    "pool.too_low": it(
        "needs {need:cores}, and the pool {owner} may use only {most:cores}",
        POOL,
        CORES,
        lasting=True,
    ),
    "budget": says(
        "the pool {name} has spent its budget ({use}), so until {renews:utc} it gets only room "
        "that nobody else wants",
        ReasonLink("See the budget", "pool", "pool_id"),
        POOL,
    ),
    # Hosts that could never run it.
    "no_hosts": says("no host has joined the farm", HOSTS),
    "host": hosts_are("not {name}", lasting=True),
    "excluded": hosts_are(
        "excluded",
        HOSTS,
        lasting=True,
        for_layers=" for failing its frames, until a wrangler's release or a retry of the layer",
    ),
    "tags": hosts_lack("the tag {tag}", TAGS),
    "excluded_tag": hosts_are("ruled out by the tag !{tag}", TAGS, lasting=True),
    "shell": hosts(
        "runs text in {has}, and this command is written for {need}",
        "run text in {has}, and this command is written for {need}",
        ReasonLink("Edit the shell", "layer setting", "shell"),
        lasting=True,
        for_layers=" (its setting shell; a command that is a list runs anywhere)",
    ),
    "capability": hosts(
        "has an agent too old for {name}: upgrade it",
        "have agents too old for {name}: upgrade them",
        HOSTS,
        lasting=True,
    ),
    "capability.openjd": hosts(
        "lacks the extra {name}: pip install 'openjd-sessions<0.15' and restart its agent",
        "lack the extra {name}: pip install 'openjd-sessions<0.15' and restart their agents",
        HOSTS,
        lasting=True,
    ),
    "cores": hosts_lack("{need:cores}", CORES),
    "memory": hosts_lack("{need:memory}", MEMORY),
    "gpus": hosts_lack("{need:gpus}", ReasonLink("Edit GPUs", "layer setting", "min_gpus")),
    "gpu_memory": hosts_lack(
        "{need:gpu_memory}", ReasonLink("Edit GPU memory", "layer setting", "min_gpu_memory")
    ),
    "time_limit": hosts(
        "would reach its time limit first", "would reach their time limits first", lasting=True
    ),
    "admins_only": hosts(
        "takes only admins' work ({host}: {cure})",
        "take only admins' work (such as {host}: {cure})",
        lasting=True,
    ),
    # Hosts that are closed.
    "down": hosts_are("down", HOSTS),
    "down.silent": hosts_are("silent and may be down", HOSTS),
    "locked": hosts_are("locked", HOSTS),
    "draining": hosts_are("draining", HOSTS),
    "quarantined": hosts_are("quarantined", HOSTS),
    "in_use": hosts("is in use by its owner", "are in use by their owners", HOSTS),
    "working_hours": hosts_are("in working hours", HOSTS),
    "trouble": hosts(
        "reports trouble ({host}: {trouble:quoted})",
        "report trouble (such as {host}: {trouble:quoted})",
        HOSTS,
    ),
    "resting": hosts_are("resting, having failed several of its frames in a row", HOSTS),
    "failed_here": hosts(
        "has failed it before, so the retry waits for another host",
        "have failed it before, so the retry waits for another host",
        HOSTS,
    ),
    # Hosts with no room for it.
    "full": hosts_are("too busy", CORES),
    "max_per_host": hosts_are(
        "at its max_per_host of {most}",
        ReasonLink("Edit max per host", "layer setting", "max_per_host"),
    ),
    "too_large": hosts_are(
        "too large to book whole, as the maximums leave it {left:cores}", MAX_CORES, POOL
    ),
    "held": hosts(
        "keeps its room for work ahead of it", "keep their room for work ahead of it", PRIORITY
    ),
    "locality": hosts_are("passed over while it waits for {preferred:list}"),
    "preempting": hosts_are("being freed by preemption"),
    # What it runs inside.
    "reservation": says("its reservation is not assigned"),
    "reservation.over": says("its reservation {id} is over", lasting=True),
    "reservation_ended": says("reservation {id} has ended", lasting=True),
    "driver_slice": says("the farm has no slice for a driver yet"),
    "slice": hosts_are(
        "cut into slices of {has:{resource}}, and a frame needs {need:{resource}}",
        MEMORY,
        lasting=True,
    ),
    # Hosts that bursting may bring.
    "burst": says(
        "the farm asks {provider} for hosts of the shape {shape} "
        "once work has waited {wait:duration}"
    ),
    "burst.asked": says("the farm has asked {provider} for {count:hosts} of the shape {shape}"),
    "burst.pending": says(
        "the farm has asked {provider} for {count:hosts} of the shape {shape}: {state}"
    ),
    "burst.at_maximum": says("the shape {shape} is at its maximum of {most:hosts}"),
    "burst.setback": says("bursting is held up. {setback}: {message:quoted}"),
    "time_limit.of_shape": says(
        "one of its frames needs longer than the time limit of the shape {shape} "
        "({limit:duration}), so it is not booked there. Raise the shape's time_limit, add a host, "
        "or eat that frame"
    ),
    "admins_only.of_shape": says(
        "hosts of the shape {shape} take only admins' work: {cure:quoted}. Once that is mended, "
        "retry the shape"
    ),
    # What only a summary says.
    "summary.never": says("can never run: {reason}", of_work="can never run: {reason}"),
    "summary.never_here": says("can never run here", of_work="can never run here"),
    "summary.waiting": it_is("waiting"),
    "summary.waiting_for_a_host": it_is("waiting for a host"),
    "summary.hosts": says("{total:hosts}: {reasons:list}"),
    "summary.reservations": says("{total:reservations}: {reasons:list}"),
    "summary.room": says("there is room for it now"),
    "summary.nothing_due": says("nothing is waiting to start"),
    "summary.nothing_waits": says("nothing waits"),
    "summary.running": says("nothing waits: {frames:frames are} running"),
    "summary.layer_done": says("the layer is done"),
    "summary.succeeded": says("the job has succeeded"),
    "summary.reopen": says("a retry reopens it"),
    # Why a render partition runs nothing.
    "summary.starting": says("the scheduler is about to start it"),
    "summary.nothing_to_serve": says("no frame that it serves is ready to start"),
    "summary.waiting_because": says("waiting: {reason}"),
    "summary.too_small": says("a frame needs {need:{resource}}, which is more than max_{resource}"),
    "summary.host_busy": says("waiting for work on {host} to end: too little of it is free"),
    "summary.host_shrank": says("waiting: {host} no longer has {need:{resource}}"),
}

FORMATS: dict[str, Callable[[Any], str]] = {
    "": str,
    "cores": cores,
    "memory": lambda size: f"{format_size(size)} of memory",
    "gpus": lambda count: count_of(count, "GPU"),
    "gpu_memory": lambda size: f"{format_size(size)} of GPU memory",
    "hosts": lambda count: count_of(count, "host"),
    "reservations": lambda count: count_of(count, "reservation"),
    "others": lambda count: count_of(count, "other"),
    "frames are": lambda count: "1 frame is" if count == 1 else f"{count:,} frames are",
    "progress": lambda moved: f": {' of '.join(map(format_size, moved))}" if moved[1] else "",
    "duration": format_duration,
    "utc": lambda time: f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC",
    "list": lambda items: ", ".join(map(str, items)),
    "quoted": lambda sentence: sentence.removesuffix("."),
    "seats": lambda limits: " and ".join(
        f"{name} ({used} of {most} hosts in use)" for name, used, most in limits
    ),
}


class _Figures(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return FORMATS[format_spec](value)


fill_in = _Figures().format


def amount(resource: str, size: Size) -> str:
    """Such as "2 GB of memory"."""
    return FORMATS[resource](quantity(resource, size))
