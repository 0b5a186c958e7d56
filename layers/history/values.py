"""What is learnt from like layers. It needs no Django, so that a forecast can carry it."""

from typing import NamedTuple

# By the kind of match, from the closest to the loosest.
MATCHES = {
    "command": "the same command",
    "shot": "the same layer of this shot",
    "similar": "a similar command",
}


class Source(NamedTuple):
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
    source: Source
