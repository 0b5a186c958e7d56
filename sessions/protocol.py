"""The messages of ``/ws/agent/``: one JSON object in each text frame. Imports no Django.

The agent sends `Hello` and receives `Welcome` or `RefusalMessage`. It then sends a `ReportMessage`
with a heartbeat at once, and more reports as things happen; the server sends `Orders`.

Agents and servers of different releases meet, so every release keeps these rules:

- Each side ignores keys and message types that it does not know. So a new key is optional, and
  its absence means what the release before did.
- A change that cannot be ignored safely (a new value, a new meaning, an order that must be
  obeyed) raises `VERSION`, and is used only when the welcome's `protocol` allows it.
- `OLDEST_VERSION` rises only when an older protocol is dropped, and never past the `VERSION` of
  the release before.
- The hello is the agent's first message. Its three versions, and `RefusalMessage`, never change.
"""

import hashlib
import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

VERSION = 1
OLDEST_VERSION = 1  # The oldest that this release still speaks.
MAX_MESSAGE_BYTES = 4 * 1024 * 1024
# Fenced frames run for this share of the host timeout after a confirmed heartbeat was sent.
LEASE_SHARE = 0.7
# The agent keeps this much of a log's start and this much of its end.
LOG_HEAD_BYTES = 8 * 1024 * 1024
LOG_TAIL_BYTES = 2 * 1024 * 1024
THUMBNAIL_SUFFIXES = (".png", ".jpg", ".jpeg", ".exr", ".tif", ".tiff", ".dpx", ".tga", ".bmp")
PICTURE_CONTENTS = ("varied", "flat", "black", "nan", "unreadable")
THUMBNAIL_BYTES = 64 * 1024
THUMBNAIL_PIXELS = 480  # On its longer side.
THUMBNAIL_OUTPUTS = 1000  # Only so many of a grant's outputs get one.
QUEUE_PATIENCE_SECONDS = 0.3  # Launches queued behind a frame that runs longer are given back.

# What this release's agent can do. Work that needs one is never booked on an agent without it.
CREDENTIAL = "credential"  # It signs in with `host_credential` once enrolled.
PROGRAMS = "programs"  # It reports the programs that it finds, and starts those that tags name.
SLOTS = "slots"  # It obeys a launch's `slot`, `queued` and `warm`, and the order `close`.
FILES = "files"  # It obeys a launch's `files`.
OPENJD = "openjd"  # It obeys a launch's `openjd`. Only with the extra of that name.
CAPABILITIES = (CREDENTIAL, PROGRAMS, SLOTS, FILES, OPENJD)

LANDMARKS = 3  # For each job.
MOST_CACHED = 150  # The landmarks that a host reports.
LANDMARK_CHARACTERS = 12  # The server keeps only the start of each.


def landmarks(entries: Iterable[Sequence[Any]]) -> list[str]:
    """The hashes of a manifest's largest files. A host that has these has most of the job."""
    blobs = {(size, sha256) for _, sha256, size, *_ in entries if size}
    return [sha256 for _, sha256 in heapq.nlargest(LANDMARKS, blobs)]


SHELLS = ("sh", "cmd")


def shell_of(platform: str) -> str:
    """The shell in which a host runs a text command."""
    return "cmd" if platform == "windows" else "sh"


class Hello(TypedDict):
    type: Literal["hello"]
    protocol: int  # The newest that it speaks.
    oldest_protocol: NotRequired[int]  # By default, the same.
    version: str  # Its release.
    name: str
    secret: str  # Binds the name to one agent's home.
    platform: str  # linux, macos or windows
    millicores: int
    memory: int
    gpus: int
    gpu_memory: int  # Of all GPUs together.
    tags: list[str]
    rack: str
    instance: NotRequired[str]  # New each time the agent starts, to tell it from a copy.
    capabilities: NotRequired[list[str]]  # See `CAPABILITIES`.
    facts: NotRequired[dict[str, str]]  # Short texts for the host's page, such as `containment`.
    admins_only: NotRequired[str]  # Why it cannot confine frames, and the cure; or empty.


def host_credential(name: str, secret: str) -> str:
    """The token that enrolling gives a host. Both sides work it out from the hello."""
    return "farm_" + hashlib.sha256(f"{name}\0{secret}".encode()).hexdigest()


class Welcome(TypedDict):
    type: Literal["welcome"]
    protocol: NotRequired[int]  # The newest that both speak.
    version: NotRequired[str]  # The server's release.
    workstations: NotRequired[bool]  # It knows `in_use` and the cause owner_returned.
    heartbeat_interval: float
    host_timeout: float


class RefusalMessage(TypedDict):
    """Final: connecting again would get the same answer."""

    type: Literal["refusal"]
    reason: str


def incompatibility(hello: Mapping[str, Any], server_release: str) -> str:
    """Why this agent cannot work with this server, or nothing."""
    newest = hello["protocol"]
    oldest = hello.get("oldest_protocol", newest)
    if newest >= OLDEST_VERSION and oldest <= VERSION:
        return ""
    return (
        f"This agent is Farmsite {str(hello.get('version'))[:64]} ({_span(oldest, newest)}), and "
        f"the server is Farmsite {server_release} ({_span(OLDEST_VERSION, VERSION)}). "
        f"Upgrade the {'agent' if newest < OLDEST_VERSION else 'server'}."
    )


def _span(oldest: int, newest: int) -> str:
    return f"protocol {newest}" if oldest == newest else f"protocols {oldest} to {newest}"


class LogRule(TypedDict):
    pattern: str
    action: Literal["fail", "back_off"]
    reason: str
    delay: float  # For back_off: seconds before the layer is tried again.


class Timeouts(TypedDict):
    uuid: str
    timeout: float  # Seconds; 0 for none.
    timeout_llu: float


class Warm(TypedDict):
    """What a slot keeps alive between its frames.

    The agent starts it afresh whenever it must, in the same slot, and need not say so.
    """

    revision: str  # Changes with each edit that reaches a process.
    line: NotRequired[str]  # The command is a worker, which reads this: START END STEP.
    restart_after: NotRequired[int]
    setup: NotRequired[list[str] | str]
    teardown: NotRequired[list[str] | str]


class Files(TypedDict):
    """The frame runs in a private tree, and its outputs are uploaded before its result.

    Lists and bytes move over HTTP, under `/api/v1/transfers/UUID/`.
    """

    inputs: str  # The digest of its job's manifest.
    upstream: bool  # It may wait for frames, whose outputs are laid over the inputs.


class OpenJD(TypedDict):
    """The worker is the agent's own: a session of Open Job Description."""

    step: str  # The layer's `openjd`, compressed and in base64.
    grace: float  # The most seconds that a cancelled action is given.
    roots: list[tuple[bool, str, str]]  # Path mappings: whether from Windows, from, and to.


class Launch(Timeouts):
    command: list[str] | str  # A string runs in the host's shell.
    workdir: str  # Empty for a scratch folder of the agent's.
    env: dict[str, str]
    user: str  # The submitter.
    user_id: NotRequired[int]
    confined: NotRequired[bool]  # Not an admin's. Never sent to a host that is `admins_only`.
    holds_token: NotRequired[bool]  # Its environment has one.
    label: str  # For the agent's own log.
    millicores: int
    memory: int
    gpus: int  # A count: the agent chooses which.
    outputs: list[str]
    output_check: Literal["fresh", "exists", "off"]
    log_rules: list[LogRule]
    fence: bool | None  # It may run only under the lease. A provider's None is sent with `pause`.
    pause: NotRequired[bool]  # A lapse pauses it. An agent that cannot do that kills it instead.
    progress_pattern: NotRequired[str]  # Without one, the agent looks for Blender's lines.
    frames: NotRequired[list[int]]  # Of a chunk of several, ascending: progress spans them.
    programs: NotRequired[list[str]]  # The host's found tags that it asks for.
    lent: NotRequired[bool]  # In a render partition: it runs while the host is in use.
    # A UUID. A slot's launches share its room, and run one at a time in the order that they came.
    # Without one, a launch has a slot to itself, which closes before its result.
    slot: NotRequired[str]
    queued: NotRequired[bool]  # Behind another. Until it starts, it may end as `recalled`.
    warm: NotRequired[Warm]
    files: NotRequired[Files]
    openjd: NotRequired[OpenJD]


class Stop(TypedDict):
    """Answered with a `Result` even if the agent does not know the grant."""

    uuid: str
    grace: float  # Seconds between SIGTERM and SIGKILL.


class RecheckOrder(TypedDict):
    """Asks whether an ended grant's outputs are still there. Each gets an `OutputFinding`."""

    uuid: str
    user: str
    user_id: int
    confined: bool
    workdir: str
    outputs: list[str]  # The paths of its result.
    unread: list[int]  # The indexes of those whose pixels the server knows nothing of.


class Orders(TypedDict):
    """Changes to a host's desired grants, numbered from 1 on each connection."""

    type: Literal["orders"]
    number: int
    acknowledged: NotRequired[list[str]]  # Results that are committed, and may be forgotten.
    stop: NotRequired[list[Stop]]
    hold: NotRequired[list[str]]  # Grants without a process: answer under `held`.
    resume: NotRequired[list[str]]  # Paused grants that are still this host's. Needs the lease.
    launch: NotRequired[list[Launch]]  # One that the agent already knows is ignored.
    timeouts: NotRequired[list[Timeouts]]
    recheck: NotRequired[list[RecheckOrder]]
    # Slots, after this message's launches: each gives back what is queued, lets its running frame
    # finish, and tears down. Repeated on each connection until it is answered.
    close: NotRequired[list[str]]
    heartbeat: NotRequired[int]  # The latest committed heartbeat: it renews the fence's lease.


class Output(TypedDict):
    path: str
    size: int | None  # None when missing.


class Result(TypedDict):
    uuid: str
    cause: str  # A value of `sessions.models.Cause`; host_lost when fenced or shut down.
    diagnostic: str
    exit_code: int | None  # Negative for a signal.
    peak_memory: int
    run_time: float  # Seconds on a monotonic clock.
    error_line: NotRequired[str]  # The log's line that best explains a failure.
    back_off: NotRequired[float]  # The delay of the back_off rule that matched.
    outputs: NotRequired[list[Output]]
    fenced: NotRequired[bool]  # It ran only under the lease, so never beside another attempt.
    start_time: NotRequired[float]  # Of `run_time`, what went on its slot's setup and worker.
    warm: NotRequired[bool]  # It found those already done, and so saved that time.


class Closed(TypedDict):
    """Answers `close`, even for a slot that the agent does not know. Never acknowledged."""

    uuid: str
    diagnostic: str  # Why its teardown failed, or empty.


class LogMessage(TypedDict):
    """Sending a chunk twice is harmless. A grant's chunks come before its result."""

    uuid: str
    offset: int
    data: str  # Base64.


class ThumbnailMessage(TypedDict):
    """Follows its grant's result. Sent once, and never acknowledged."""

    uuid: str
    output: int  # An index into the result's `outputs`.
    data: str  # A JPEG in base64.


class OutputFinding(TypedDict):
    """What one output is like now. Sent once, and never acknowledged."""

    uuid: str
    output: int  # An index into the result's `outputs`.
    size: int | None  # None when missing.
    content: NotRequired[str]  # One of `PICTURE_CONTENTS`, if its pixels were read.
    brightness: NotRequired[float]  # The mean of its pixels as displayed, from 0 to 1.


class PercentDone(TypedDict):
    uuid: str
    percent: float


Phase = Literal["fetch", "queue", "prepare", "run", "check", "upload", "report"]


class TransferProgress(TypedDict):
    done: int  # Bytes.
    total: int  # Those that the other side lacked; 0 until that is known.
    trouble: str  # What holds it up, as sentences; or empty.


class Process(TypedDict):
    uuid: str
    phase: NotRequired[str]  # A `Phase`; a later release may have more.
    memory: int
    peak_memory: int
    cores: float  # In use now.
    run_time: float
    log_age: float
    last_line: str
    tree: list[str]  # The names of its processes, parents first.
    paused: NotRequired[bool]  # Since the lease lapsed; it waits for `resume` or `stop`.
    transfer: NotRequired[TransferProgress]  # In the phases fetch and upload.
    fenced: NotRequired[bool]  # As in its coming result, once only its upload is left.


class Heartbeat(TypedDict):
    number: int
    applied: int  # The last `Orders.number` that `processes` and `ended` reflect.
    processes: list[Process]  # Every launch accepted and not yet ended.
    ended: list[str]  # Every result not yet acknowledged.
    trouble: str  # Why the host can take no new work, or empty.
    in_use: NotRequired[str]  # Under --when-idle: why its owner counts as present, or empty.
    slots: NotRequired[list[str]]  # Every slot that is not yet closed.


class Program(TypedDict):
    """One install that a probe found, or a probe that is broken."""

    name: str
    path: str
    version: str
    problem: str  # Why it gives no tag, or empty.


def tags_of(name: str, version: str) -> list[str]:
    """Such as blender, blender-4, blender-4.2 and blender-4.2.1."""
    parts = version.casefold().split(".") if version else []
    return [name, *(f"{name}-{'.'.join(parts[: end + 1])}" for end in range(len(parts)))]


class ReportMessage(TypedDict):
    type: Literal["report"]
    held: NotRequired[list[str]]
    started: NotRequired[list[str]]  # May be left out for a grant whose result is ready.
    logs: NotRequired[list[LogMessage]]
    results: NotRequired[list[Result]]
    thumbnails: NotRequired[list[ThumbnailMessage]]
    findings: NotRequired[list[OutputFinding]]
    progress: NotRequired[list[PercentDone]]  # Of all that have any; at most once a second.
    programs: NotRequired[list[Program]]  # All of them, on each connection and each change.
    cached: NotRequired[list[str]]  # The `landmarks` in its cache; sent as `programs` is.
    closed: NotRequired[list[Closed]]  # After the results of their grants.
    heartbeat: NotRequired[Heartbeat]
