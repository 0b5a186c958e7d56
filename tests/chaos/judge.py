"""Holds the frames' own marks against what was submitted and what the farm claims.

It imports nothing of the farm. Each check yields a sentence for each fault that it finds.
"""

import hashlib
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from tests.chaos.marks import Run

CLOCK_STEP = 0.02  # The frames' clock counts hundredths of a second.


@dataclass
class Attempt:
    """The farm's record of a run. An adopted run has one record for all its grants."""

    frame: tuple[str, str, int]
    cause: str
    # From when the farm gave up on its host until it adopted the run, if it ever did.
    unheard: list[tuple[float, float]] = field(default_factory=list)
    host: str = ""
    booked_at: float = 0


@dataclass
class Output:
    """A file that came home from a travelling frame, as `frame.sh` wrote it."""

    sha256: str
    writer: tuple[str, int]  # A host and a process.
    seen: dict[str, str]  # The hashes of the files in its tree when it began, by path.
    padding: int

    @classmethod
    def of(cls, data):
        text, _, padding = data.partition(b"\n\n")
        (host, pid), *files = map(str.split, text.decode().splitlines())
        seen = {path.removeprefix("./"): sha256 for sha256, path in files}
        return cls(hashlib.sha256(data).hexdigest(), (host, int(pid)), seen, len(padding))


@dataclass
class Evidence:
    jobs: list[dict]
    limits: list[dict]
    cores: int  # Of each host.
    runs: dict[str, Run]
    # The farm's side.
    states: dict[tuple[str, str, int], str]
    flagged: set[tuple[str, str, int]]
    attempts: dict[str, Attempt]
    check_output: str = ""  # Of a `farm check` that failed.
    leftovers: list[str] = field(default_factory=list)
    losses: list[tuple[str, float]] = field(default_factory=list)  # A host, and when it was lost.
    # From their own marks: setup is the start, each frame shows life, and teardown is the end.
    slots: dict[str, Run] = field(default_factory=dict)
    # By travelling job, and then by path.
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    outputs: dict[str, dict[str, Output]] = field(default_factory=dict)
    # By layer: when the farm had confirmed its new range, and when its approval was sent.
    edits: dict[tuple[str, str], float] = field(default_factory=dict)
    approvals: dict[tuple[str, str], float] = field(default_factory=dict)

    @cached_property
    def layers(self):
        return {(job["name"], each["name"]): each for job in self.jobs for each in job["layers"]}

    @cached_property
    def fences(self):
        """By job: None pauses a cut-off frame, True kills it, and False lets it run on."""
        return {job["name"]: job.get("fence") for job in self.jobs}

    def is_fenced(self, frame):
        return self.fences[frame[0]] is not False

    @cached_property
    def successes(self):
        found = defaultdict(list)
        for uuid, attempt in self.attempts.items():
            if attempt.cause == "succeeded":
                found[attempt.frame].append(uuid)
        return found

    def standing(self, frame):
        return [uuid for uuid in self.successes.get(frame, ()) if not self.is_outdated(uuid)]

    @cached_property
    def old_ends(self):
        """By frame: the line on which any run that the farm accepted reached its end."""
        accepted = (self.runs.get(uuid) for uuids in self.successes.values() for uuid in uuids)
        return {run.frame: run.last for run in accepted if run and run.finished}

    def frames_of(self, job, layer, *, old=False):
        """A layer whose range was changed has the earlier one under `was`."""
        own = self.layers[job, layer]
        first, last = map(int, own["was" if old and "was" in own else "frames"].split("-"))
        return [(job, layer, number) for number in range(first, last + 1)]

    def awaited_by(self, frame, *, old=False):
        job, layer, number = frame
        for entry in self.layers[job, layer].get("depends", ()):
            target = entry.get("job", job), entry["layer"]
            by_frame = entry.get("type") == "frame_by_frame"
            whole = self.frames_of(*target, old=old)
            yield from [(*target, number)] if by_frame and (*target, number) in whole else whole

    def predates_an_edit(self, uuid):
        """Whether it was booked while what it waits for may still have had its old range."""
        attempt = self.attempts.get(uuid)
        job, layer, _ = attempt.frame if attempt else self.runs[uuid].frame
        depends = self.layers[job, layer].get("depends", ())
        edits = (self.edits.get((each.get("job", job), each["layer"])) for each in depends)
        return bool(attempt) and any(at and attempt.booked_at < at for at in edits)

    def is_outdated(self, uuid):
        """A success that a new range has spoilt, and that the farm must replace with another."""
        frame, run = self.attempts[uuid].frame, self.runs.get(uuid)
        return (
            bool(run)
            and self.predates_an_edit(uuid)
            and any(
                self.rendered_at(each) > run.first
                for each in set(self.awaited_by(frame)) - set(self.awaited_by(frame, old=True))
            )
        )

    def travelled(self):
        """Each frame of a travelling job, with its output if that came home."""
        for job, layer in self.layers:
            for frame in self.frames_of(job, layer) if job in self.inputs else ():
                yield frame, self.outputs.get(job, {}).get(path_of(frame))

    def rendered_at(self, frame):
        """The line on which the run that the farm accepted reached its end."""
        runs = [self.runs.get(uuid) for uuid in self.standing(frame)]
        ends = [run.last for run in runs if run and run.finished and run.frame == frame]
        return min(ends, default=math.inf)

    def overlaps(self):
        by_frame = defaultdict(list)
        for run in self.runs.values():
            by_frame[run.frame].append(run)
        return {
            frame
            for frame, runs in by_frame.items()
            if any(a.first < b.last and b.first < a.last for a, b in combinations(runs, 2))
        }

    def moments(self):
        """Each run, with all that were running when it began."""
        running = []
        for run in sorted(self.runs.values(), key=lambda run: run.first):
            running = [*(other for other in running if other.last > run.first), run]
            yield run, running

    def is_excused(self, run, at):
        """What a lost host has not killed does not count towards limits."""
        attempt = self.attempts.get(run.uuid)
        if attempt is None or self.fences[run.frame[0]]:
            return False
        return any(lost - CLOCK_STEP <= at <= back + CLOCK_STEP for lost, back in attempt.unheard)


def path_of(frame):
    return f"{frame[1]}/{frame[2]}"


def no_frame_lost(evidence):
    for layer in evidence.layers:
        for frame in evidence.frames_of(*layer):
            if (state := evidence.states.get(frame, "missing")) != "succeeded":
                yield f"{frame} is {state}"
            elif evidence.rendered_at(frame) == math.inf:
                yield f"{frame} succeeded by a run that never reached its end, or had an old range"


def no_success_twice(evidence):
    for frame, uuids in evidence.successes.items():
        if len(uuids) > 1 and (len(uuids) > 2 or len(evidence.standing(frame)) > 1):
            yield f"{frame} has {len(uuids)} successes"


def no_needless_repeat(evidence):
    """No frame here fails, so only a lost host, a fence or a kill may waste a run."""
    for run in evidence.runs.values():
        attempt = evidence.attempts.get(run.uuid)
        cause = attempt.cause if attempt else "unknown"
        if run.starts > 1:
            yield f"{run.frame} was started {run.starts} times under grant {run.uuid}"
        elif cause not in ("succeeded", "host_lost", "killed"):
            yield f"{run.frame} ran under grant {run.uuid}, which the farm has as {cause}"


def dependencies_respected(evidence):
    for run in evidence.runs.values():
        if evidence.predates_an_edit(run.uuid):
            then = evidence.awaited_by(run.frame, old=True)
            if all(evidence.old_ends.get(frame, math.inf) < run.first for frame in then):
                continue
        needed = evidence.awaited_by(run.frame)
        if early := [frame for frame in needed if evidence.rendered_at(frame) > run.first]:
            yield f"{run.frame} began before {early[0]} was rendered"


def ranges_followed(evidence):
    """A dropped frame leaves its layer, and is not booked once the farm has said so."""
    for layer, at in evidence.edits.items():
        dropped = set(evidence.frames_of(*layer, old=True)) - set(evidence.frames_of(*layer))
        for frame in sorted(dropped & evidence.states.keys()):
            yield f"{frame} was dropped, and is still {evidence.states[frame]}"
        for attempt in evidence.attempts.values():
            if attempt.frame in dropped and attempt.booked_at > at + CLOCK_STEP:
                yield f"{attempt.frame} was booked after it was dropped"


def approvals_awaited(evidence):
    for run in evidence.runs.values():
        approved_at = evidence.approvals.get(run.frame[:2], math.inf)
        if (
            evidence.layers[run.frame[:2]].get("approval")
            and run.began_at < approved_at - CLOCK_STEP
        ):
            yield f"{run.frame} began before it was approved"


def outputs_came_home(evidence):
    """Whole, and from the run that the farm accepted."""
    for frame, output in evidence.travelled():
        winners = [evidence.runs.get(uuid) for uuid in evidence.successes[frame]]
        if output is None:
            yield f"{frame} has no output"
        elif output.writer not in [(run.host, run.pid) for run in winners if run]:
            yield f"{frame} has the output of a run that did not win, on {output.writer[0]}"
        elif output.padding != int(evidence.layers[frame[:2]]["env"]["PADDING"]):
            yield f"{frame} has an output that is not whole"


def trees_exact(evidence):
    """A frame has its job's inputs, the outputs of the frames that it waits for, and no more."""
    outputs = dict(evidence.travelled())
    for frame, output in outputs.items():
        upstream = [each for each in evidence.awaited_by(frame) if outputs.get(each)]
        due = evidence.inputs[frame[0]] | {path_of(each): outputs[each].sha256 for each in upstream}
        if output and (wrong := due.items() ^ output.seen.items()):
            yield f"{frame} had the wrong files: {sorted({path for path, _ in wrong})}"


def no_retry_for_a_transfer(evidence):
    for uuid, attempt in evidence.attempts.items():
        is_free = attempt.cause in ("succeeded", "host_lost", "killed")
        if attempt.frame[0] in evidence.inputs and uuid not in evidence.runs and not is_free:
            yield f"{attempt.frame} never ran under grant {uuid}, which ended as {attempt.cause}"


def limits_kept(evidence):
    limits = {limit["name"]: limit for limit in evidence.limits}
    for run, running in evidence.moments():
        for name in evidence.layers[run.frame[:2]].get("limits", ()):
            holders = [
                other
                for other in running
                if name in evidence.layers[other.frame[:2]].get("limits", ())
                and not evidence.is_excused(other, run.began_at)
            ]
            per = limits[name]["per"]
            used = len({other.host if per == "host" else other.uuid for other in holders})
            if used > limits[name]["maximum"]:
                yield f"{used} {per}s held {name} at line {run.first} of the marks"


def slots_set_up_once(evidence):
    for slot in evidence.slots.values():
        if slot.starts != 1:
            yield f"the slot {slot.uuid} of {slot.frame[:2]} was set up {slot.starts} times"
        elif slot.outlived_its_end:
            yield f"the slot {slot.uuid} of {slot.frame[:2]} was used after its teardown"


def slots_within_limits(evidence):
    """From setup to teardown, busy or idle. One on a lost host has lost its seat."""
    slots = evidence.slots.values()
    for limit in evidence.limits:
        users = [
            s for s in slots if limit["name"] in evidence.layers[s.frame[:2]].get("limits", ())
        ]
        for slot in users:
            holders = [
                other
                for other in users
                if other.first <= slot.first <= other.last
                and not any(
                    host == other.host and other.began_at - 1 <= at <= slot.began_at + CLOCK_STEP
                    for host, at in evidence.losses
                )
            ]
            if len(holders) > limit["maximum"]:
                yield f"{len(holders)} slots held {limit['name']} at line {slot.first} of theirs"


def hosts_not_overbooked(evidence):
    for run, running in evidence.moments():
        layers = [evidence.layers[other.frame[:2]] for other in running if other.host == run.host]
        if (used := sum(layer.get("min_cores", 1) for layer in layers)) > evidence.cores:
            yield f"{run.host} ran frames of {used} cores at line {run.first} of the marks"


def overlaps_flagged(evidence):
    for frame in sorted(evidence.overlaps() - evidence.flagged):
        yield f"{frame} ran twice at once, and is not flagged"


def no_overlap_under_fence(evidence):
    for frame in sorted(evidence.overlaps()):
        if evidence.is_fenced(frame):
            yield f"{frame} ran twice at once under a fence"


def silent_while_lost(evidence):
    """Whether or not another host happened to start its frame."""
    for uuid, attempt in evidence.attempts.items():
        if (run := evidence.runs.get(uuid)) and evidence.is_fenced(run.frame):
            for lost, back in attempt.unheard:
                if any(lost + CLOCK_STEP < at < back - CLOCK_STEP for at in run.wrote_at):
                    yield f"{run.frame} wrote on {run.host} after the farm had given it up"


def no_process_left(evidence):
    yield from evidence.leftovers


def ledger_clean(evidence):
    yield from evidence.check_output.splitlines()


CHECKS = (
    no_frame_lost,
    no_success_twice,
    no_needless_repeat,
    dependencies_respected,
    ranges_followed,
    approvals_awaited,
    outputs_came_home,
    trees_exact,
    no_retry_for_a_transfer,
    limits_kept,
    slots_set_up_once,
    slots_within_limits,
    hosts_not_overbooked,
    overlaps_flagged,
    no_overlap_under_fence,
    silent_while_lost,
    no_process_left,
    ledger_clean,
)


def judge(evidence):
    """The findings of each check that failed, by its name."""
    return {check.__name__: found for check in CHECKS if (found := list(check(evidence)))}
