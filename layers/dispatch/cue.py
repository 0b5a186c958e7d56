"""What a frame written for OpenCue expects at launch: `#IFRAME#` and its kin, and `CUE_*`."""

import re
from collections.abc import Sequence
from enum import IntEnum
from uuid import UUID

from layers.selection import numbers_in
from sessions.models import Demand
from sessions.protocol import Launch
from sessions.providers import Granted

MARK = "CUE3"  # OpenCue sets this variable in every frame; here it asks for the rest.

_TOKEN = re.compile("#(IFRAME|ZFRAME|FRAME_START|FRAME_END|FRAME_CHUNK|FRAMESPEC|FRAME|LAYER|JOB)#")


class Kind(IntEnum):
    JOB = 1
    LAYER = 2
    FRAME = 3
    DEPENDENCY = 4
    HOST = 5
    PROC = 6
    LIMIT = 7
    SUBSCRIPTION = 8
    PARTITION = 9
    COMMENT = 10

    def id(self, pk: int) -> str:
        """Shaped as a UUID, since OpenCue's tools tell an id from a name by its shape."""
        return f"{self.value:08x}-0000-0000-{pk >> 48:04x}-{pk & (2**48 - 1):012x}"

    def pk(self, text: str) -> int | None:
        try:
            kind, pk = divmod(UUID(text).int, 2**96)
        except ValueError:
            return None
        return pk if kind == self and pk < 2**63 else None


def frame_name(number: int, layer: str) -> str:
    return f"{number:04}-{layer}"


def add_cue_values(launches: Sequence[Launch], grants: Sequence[Granted]) -> None:
    pairs = zip(launches, grants, strict=True)
    marked = [(launch, grant) for launch, grant in pairs if launch["env"].get(MARK) == "1"]
    demands = Demand.objects.in_bulk({grant.demand_id for _, grant in marked})
    for launch, grant in marked:
        _add_values(launch, grant, demands[grant.demand_id])


def _add_values(launch: Launch, grant: Granted, demand: Demand) -> None:
    env, command = launch["env"], launch["command"]
    numbers = numbers_in(env["FARM_FRAMES"])
    values = {
        "IFRAME": str(numbers[0]),
        "ZFRAME": f"{numbers[0]:04}",
        "FRAME_START": str(numbers[0]),
        "FRAME_END": str(numbers[-1]),
        "FRAME_CHUNK": env.get("CUE_CHUNK", str(len(numbers))),
        "FRAMESPEC": env["FARM_FRAMES"],
        "FRAME": frame_name(numbers[0], env["FARM_LAYER"]),
        "LAYER": env["FARM_LAYER"],
        "JOB": env.get("CUE_JOB", ""),
    }

    def fill(text: str) -> str:
        return _TOKEN.sub(lambda match: values[match[1]], text)

    launch["command"] = fill(command) if isinstance(command, str) else list(map(fill, command))
    env |= {
        "CUE_IFRAME": values["IFRAME"],
        "CUE_FRAME": values["FRAME"],
        "CUE_LAYER": values["LAYER"],
        "CUE_JOB_ID": Kind.JOB.id(grant.session_id),
        "CUE_LAYER_ID": Kind.LAYER.id(grant.demand_id),
        "CUE_FRAME_ID": Kind.FRAME.id(grant.unit),
        "CUE_THREADS": str(max(grant.millicores // 1000, 1)),
        "CUE_MEMORY": str(grant.memory // 1024),
        "CUE_GPUS": str(grant.gpus),
        "CUE_GPU_MEMORY": str(demand.min_gpu_memory // 1024),
        "CUE_THREADABLE": str(int(demand.threadable)),
    }
