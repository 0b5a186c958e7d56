"""What is learnt from like layers. It needs no Django, so that a forecast can carry it."""

from typing import NamedTuple

from sessions.common.values.units import format_size

USUAL_SPREAD = 0.3  # Between chunks, over their mean, where too few were timed to tell.
SPEED_UP = 0.8  # Twice the cores give 2 ** 0.8 times the speed.
SHORTEST = 0.001

# By the kind of match, from the closest to the loosest.
MATCHES = {
    "command": "with the same command",
    "shot": "for the same shot",
    "similar": "with a similar command",
}


class LikeSource(NamedTuple):
    """The like layer that counted most towards a figure."""

    layer: int
    layer_name: str
    job: int
    job_name: str
    match: str  # A key of MATCHES.

    def __str__(self) -> str:
        return f"{self.layer_name} of job {self.job} ({self.job_name})"


class LikeTime(NamedTuple):
    """For one chunk of the layer that asked, from its grant to its end."""

    seconds: float  # The mean.
    deviation: float  # Between chunks, in seconds.
    doubt: float  # The standard deviation of the logarithm of the true mean over `seconds`.
    millicores: float  # The cores that those times hold for.
    source: LikeSource


class LearntMemory(NamedTuple):
    """What a layer started with, and the fields of its `LikeSource`. The layer stores it."""

    memory: int
    needed: int  # The like layer's peak, or what it ran out of.
    ran_out: bool
    layer: int
    layer_name: str
    job: int
    job_name: str
    match: str

    @property
    def summary(self) -> str:
        source = LikeSource(self.layer, self.layer_name, self.job, self.job_name, self.match)
        need = f"{'ran out of' if self.ran_out else 'used'} {format_size(self.needed)}"
        cut = ", the most that it can be given" if self.memory < self.needed else ""
        return (
            f"{format_size(self.memory)} of memory to start with{cut}, since "
            f"{source}, {MATCHES[self.match]}, {need}."
        )
