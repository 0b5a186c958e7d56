"""How much quicker some kinds of host are than others, going by layers that have run on several."""

from collections.abc import Iterable, Sequence
from math import exp, log

import numpy as np

from layers.forecast.farm import HostKind
from layers.history.values import SHORTEST

EVIDENCE = 5  # A kind is taken to have run so many more chunks, at the usual speed.
ROUNDS = 10


def host_speeds(layers: Iterable[Sequence[tuple[HostKind, float]]]) -> dict[HostKind, float]:
    """Each layer is its finished frames: where each ran, and its seconds. The usual speed is 1."""
    numbers: dict[HostKind, int] = {}
    rows = [
        (layer, numbers.setdefault(kind, len(numbers)), log(max(seconds, SHORTEST)))
        for layer, frames in enumerate(each for each in layers if len({k for k, _ in each}) > 1)
        for kind, seconds in frames
    ]
    if not rows:
        return {}
    of_layer, of_kind, times = map(np.array, zip(*rows, strict=True))
    slowness = np.zeros(len(numbers))
    for _ in range(ROUNDS):  # The layers' levels and the kinds' slowness, each given the other.
        levels = np.bincount(of_layer, times - slowness[of_kind]) / np.bincount(of_layer)
        excess = np.bincount(of_kind, times - levels[of_layer])
        slowness[:] = excess / (np.bincount(of_kind) + EVIDENCE)
    return {kind: exp(-slowness[number]) for kind, number in numbers.items()}
