"""A seeded night's hosts and jobs, with the true time of every frame. It knows of no forecast."""

from math import ceil, exp
from random import Random
from typing import Any, NamedTuple

HOUR = 3600
GB = 2**30
STEP = 60  # Seconds between cycles. An attempt holds its room until the next one.

POOLS = {  # Weight and mode.
    "lighting": (4, "fifo"),
    "fx": (2, "fifo"),
    "comp": (2, "fair"),
    "animation": (1, "deadline"),
}
LIMITS = {"houdini": 14, "nuke": 24}
JOBS = {"lighting": 14, "fx": 5, "comp": 8, "animation": 6}
# What the farm has seen before of a job's work, by share; and how far that differs, as a logarithm.
PASTS = {"version": 0.65, "shot": 0.25, "none": 0.1}
DIFFERENCES = {"version": 0.15, "shot": 0.4}


class Mishaps(NamedTuple):
    """What no forecast can foresee."""

    outliers: float = 0  # The share of chunks that take two to four times as long.
    failures: float = 0  # The share of attempts that fail part of the way through.
    late_jobs: int = 0  # Submitted in the middle of the night.


CALM, ROUGH = Mishaps(), Mishaps(0.01, 0.03, 2)


class Machine(NamedTuple):
    name: str
    cores: int
    memory: int
    speed: float
    tags: list[str]
    working_hours: str = ""


class Work(NamedTuple):
    """A layer."""

    settings: dict[str, Any]
    usual: dict[int, float]  # Seconds by a chunk's first frame, on a host of speed 1.
    spread: float


class Submission(NamedTuple):
    at: float  # Seconds from the start of the evening, at 17:00.
    settings: dict[str, Any]
    layers: list[Work]
    after: str = ""  # The name of a job that it waits for.


class Night(NamedTuple):
    machines: list[Machine]
    past: list[Submission]
    jobs: list[Submission]
    mishaps: Mishaps

    def attempt(self, work: Work, number: int, tries: int, luck: int) -> tuple[float, bool]:
        """Its seconds, and whether it fails. A retry of a chunk is as heavy as its first try."""
        chunk = f"{luck} {work.settings['command']} {number}"
        random = Random(chunk)
        seconds = work.usual[number] * random.lognormvariate(0, work.spread)
        if random.random() < self.mishaps.outliers:
            seconds *= random.uniform(2, 4)
        random = Random(f"{chunk} {tries}")
        fails = random.random() < self.mishaps.failures
        return seconds * (random.uniform(0.01, 1) if fails else 1), fails


class Kind(NamedTuple):
    name: str
    program: str
    minutes: float  # Typical of a chunk.
    settings: dict[str, Any]


def _kind(name: str, program: str, minutes: float, cores: int, memory: int, **more: Any) -> Kind:
    return Kind(name, program, minutes, {"min_cores": cores, "min_memory": f"{memory}G", **more})


def _after(layer: str, kind: str = "frame_by_frame") -> list[dict[str, str]]:
    return [{"layer": layer, "type": kind}]


LAYERS = {
    "lighting": [
        _kind("beauty", "kick", 32, 8, 24),
        _kind("denoise", "noice", 4, 4, 8, depends=_after("beauty")),
    ],
    "fx": [
        _kind("sim", "hbatch", 2, 16, 96, tags=["sim"], depends=_after("sim", "previous_frame")),
        _kind("volume", "husk", 10, 16, 48, limits=["houdini"], depends=_after("sim")),
    ],
    "comp": [
        _kind("comp", "nuke", 6, 4, 12, limits=["nuke"]),
        _kind("movie", "ffmpeg", 5, 2, 4, frames="1", depends=_after("comp", "whole")),
    ],
    "animation": [_kind("preview", "mayabatch", 25, 4, 8, chunk=5)],
}


def make_night(seed: int, mishaps: Mishaps = ROUGH) -> Night:
    random = Random(seed)
    night = Night(_machines(), [], [], mishaps)
    pools = [pool for pool, count in JOBS.items() for _ in range(count)]
    random.shuffle(pools)
    moments = sorted(random.uniform(0, 3 * HOUR - STEP) for _ in pools[mishaps.late_jobs :])
    moments += sorted(random.uniform(4 * HOUR, 8 * HOUR) for _ in range(mishaps.late_jobs))
    for number, (pool, at) in enumerate(zip(pools, moments, strict=True), 1):
        _add_job(night, random, number, pool, at)
    return night


def _machines() -> list[Machine]:
    kinds = [
        ("new", 8, 64, 256, 1.15, ["sim"], ""),
        ("node", 12, 32, 128, 1.0, [], ""),
        ("old", 6, 16, 48, 0.75, [], ""),
        ("desk", 6, 16, 64, 0.9, [], "mon-fri 09:00-19:00 UTC"),
        ("owl", 6, 16, 64, 0.9, [], "mon-fri 10:00-22:00 UTC"),
        ("lark", 4, 16, 64, 0.9, [], "mon-fri 05:00-16:00 UTC"),
    ]
    return [
        Machine(f"{name}{index}", cores, memory * GB, *rest)
        for name, count, cores, memory, *rest in kinds
        for index in range(count)
    ]


def _add_job(night: Night, random: Random, number: int, pool: str, at: float) -> None:
    # A sequence's name is in letters, so only the shots made here are like each other.
    sequence = "".join(random.choices("ghjklmnpqrstuwxyz", k=4))
    frames = random.randint(70, 170)
    means = [kind.minutes * 60 * random.lognormvariate(0, 0.45) for kind in LAYERS[pool]]

    def submission(shot: int, version: int, frames: int, difference: float) -> Submission:
        name = f"{sequence}{shot:03}"
        scene = f"/shows/ocean/{name}/{pool}_v{version:03}.scene"
        layers = [
            _work(random, kind, scene, frames, mean * random.lognormvariate(0, difference))
            for kind, mean in zip(LAYERS[pool], means, strict=True)
        ]
        labels = {"name": f"{name} {pool} v{version}", "show": "ocean", "shot": name, "pool": pool}
        return Submission(at, labels | {"max_retries": 9}, layers)

    [past] = random.choices(list(PASTS), list(PASTS.values()))
    if past != "none":
        shot = number if past == "version" else number + 100
        night.past.append(submission(shot, 1, frames, DIFFERENCES[past]))
    job = submission(number, 2, frames, 0)
    job.settings["priority"] = random.choice([30, 50, 50, 50, 70])
    lit = [each.settings["name"] for each in night.jobs if each.settings["pool"] == "lighting"]
    if pool == "comp" and lit and random.random() < 0.7:
        job = job._replace(after=random.choice(lit))
    night.jobs.append(job)


def _work(random: Random, kind: Kind, scene: str, frames: int, mean: float) -> Work:
    command = [kind.program, "-i", scene, "-f", "{frames}"]
    settings = {"name": kind.name, "command": command, "frames": f"1-{frames}", **kind.settings}
    last = int(settings["frames"].rpartition("-")[2])
    spread, drift = random.uniform(0.1, 0.35), random.gauss(0, 0.3)
    firsts = range(1, last + 1, settings.get("chunk", 1))
    return Work(settings, {n: mean * exp(drift * (n / last - 0.5)) for n in firsts}, spread)


def in_steps(seconds: float) -> int:
    return STEP * ceil(seconds / STEP)
