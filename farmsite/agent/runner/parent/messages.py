"""What an agent and a parent say to each other: one JSON object on each line.

An agent meets the parents of earlier releases. So each side ignores what it does not know, and the
meaning of a message never changes. Only `start`, `turn` and `adopt`, which an agent sends to its
own parent alone, are free to change.

    From the agent                                From the parent
    start     a `Leased` `Start`                  hello   containment, frames and slots (uuids)
    adopt     `FrameLimits`, and `age` (seconds)  usage   uuid, usage
    stop      uuid, grace                         ended   uuid, ending
    hello     asks for one, as a receipt
    pause     uuids
    resume    uuids
    timeouts  uuid, timeout, timeout_llu
    turn      a `Turn`
    close     uuid (a slot's), seconds (for its teardown); answered with `ended`
"""

from typing import Any, Literal, NotRequired, TypedDict

Message = dict[str, Any]  # Its name is under "type".


class FrameLimits(TypedDict):
    """What the parent must know to watch over a frame."""

    uuid: str
    millicores: int
    memory: int
    timeout: float
    timeout_llu: float
    on_lapse: Literal["pause", "kill", "run"]
    # Its worker is the agent's own, which stops its children itself, and tears down as it leaves.
    is_session: NotRequired[bool]


class Prepared(TypedDict):
    """How to start a frame's processes."""

    command: list[str] | str  # A string is left for the back end's shell.
    workdir: str
    variables: dict[str, str]  # Beyond the parent's own environment.
    scratch: str  # A folder that the parent makes for the frame, and removes with it.
    heirs: NotRequired[str]  # Left empty, it may go to the next frame that has the same value.
    low_priority: bool
    account: NotRequired[Any]  # In the platform's own terms.


class Leased(FrameLimits):
    deadline: float  # Of the lease under which the agent sent it, on `files.now`'s clock.


class Start(FrameLimits, Prepared):
    pass


class Opening(Start):
    """A slot. Its `command` matters only if that is a worker."""

    setup: NotRequired[list[str] | str]
    teardown: NotRequired[list[str] | str]


class Turn(Leased):
    """A frame that runs in a slot: by its own `launch`, or as a `line` for the slot's worker."""

    slot: str
    opens: NotRequired[Opening]  # For the slot's first frame.
    launch: NotRequired[Prepared]
    line: NotRequired[str]
    chunk: NotRequired[dict[str, str]]  # With a line: the variables that only this frame has.
    is_unchecked: NotRequired[bool]  # With a line: no output will show that its answer was true.


# A worker loads until it reads its line.
Stage = Literal["setup", "load", "work", "close", "teardown"]
Fault = Literal["exited", "stopped", "late", "bad_variables", "refused", "early", "twice"]


class ProcessUsage(TypedDict):
    memory: int
    cores: float
    names: list[str]
    pids: list[int]  # As in `backend.Reading`.


class Ending(TypedDict):
    how: Literal[
        "exited",
        "signalled",
        "out_of_memory",
        "no_workdir",
        "no_program",
        "not_started",  # For the reason in `detail`.
        "never_started",  # The agent ended before its parent had the launch.
        "parent_died",
        "vanished",
        "slot_failed",  # See `stage` and `fault`.
    ]
    exit_code: NotRequired[int]  # Negative for a signal.
    detail: NotRequired[str]  # The signal's name, or why the program could not be run.
    errno: NotRequired[int]
    peak_memory: NotRequired[int]
    at: NotRequired[float]  # When its first process exited, on the monotonic clock.
    stopped_for: NotRequired[Literal["timeout", "timeout_llu", "lease"]]  # By the parent itself.
    stage: NotRequired[Stage]
    fault: NotRequired[Fault]
    of_part: NotRequired["Ending"]  # How that stage's command ended.
    start_time: NotRequired[float]  # The seconds that went on starting its slot.
    output: NotRequired[str]  # Of a slot: the last that it printed after its last frame.


def failure_to_start(error: Exception) -> Ending:
    return {"how": "not_started", "detail": str(error), "errno": getattr(error, "errno", 0) or 0}
