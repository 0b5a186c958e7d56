"""What makes two layers alike: three keys, from the closest likeness to the loosest.

Layers are alike when one of their keys is equal. Keys are stored, so a change to these rules needs
a migration that writes them again.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import blake2b
from itertools import takewhile
from typing import Any, NamedTuple

import orjson

from layers.jobfile import DRIVER

_BREAKS = r"""\s=,;:*&|<>()'"\[\]"""
_WORD_WITH_DIGIT = re.compile(rf"(?<![^{_BREAKS}])[^{_BREAKS}0-9]*+[0-9][^{_BREAKS}]*")
_LETTERS = re.compile(r"[^\W\d_]{2}|^[vV][0-9]")
_LIKE_A_PATH = re.compile(r"[/\\]|\.[^\W\d]|^[^\W\d]")
_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}|[0-9]{8,}|[0-9]{4}(?:-[0-9]{2}){2}"
)
_VERSION = re.compile(
    r"(?i)(?<![a-z])(?:v|ver|version|rev|take)_?[0-9]+"
    r"|(?<![0-9])[0-9]{1,2}(?:\.[0-9]{1,3})+(?![0-9])"
)
_RANGE = re.compile(r"(?<![\w.-])[0-9]+-[0-9]+(?:[xy:][0-9]+)?(?![\w-])")
_NUMBER = re.compile("[0-9]+")
_OPTION = re.compile(r"--?\w|/[a-z]$", re.IGNORECASE)
# What these run is in their arguments, so their name says nothing of the work.
_INTERPRETER = re.compile(
    r"(?i)([bd]?a|z|k|t?c|pw|fi)?sh|cmd|powershell|py|python\S*|mayapy|hython|perl|ruby|node|java"
    r"|env|sudo|nice|timeout|xvfb-run|docker|podman|apptainer|singularity|conda|uv|rez\S*|wine\S*"
)


class Likeness(NamedTuple):
    """Named as the layer's columns."""

    like_command: int | None = None  # The same work, but for its version and its frames.
    like_shot: int | None = None  # The same program, for the same layer of the same shot.
    like_similar: int | None = None  # The same work, but for the numbers in its paths and names.


def likeness_of(layer: Any) -> Likeness:
    """Of a layer with its demand, its job and the job's session. A migration's models will do."""
    if layer.name == DRIVER:
        return Likeness()
    job, owner = layer.job, layer.job.session.user_id
    words = layer.command.split() if isinstance(layer.command, str) else layer.command
    command = " ".join([*words, layer.openjd])
    if not layer.range.lstrip("-").isdigit():  # In a layer of one frame, a range is its size.
        command = _RANGE.sub("#", command)
    # The gateway's variables hold the job's name and range.
    env = sorted(item for item in (job.env | layer.env).items() if not item[0].startswith("CUE_"))
    work = [command, layer.name, job.workdir, " ".join(f"{name}={text}" for name, text in env)]
    # Variables and steps are secret. If others could match them, they could test guesses at them.
    keeper = owner if env or layer.openjd else None
    common = job.show, layer.demand.min_gpus > 0
    like_shot = None
    if job.shot:
        program = _NUMBER.sub("#", _ID.sub("#", (not layer.openjd and _program(words)) or command))
        name = _versionless(layer.name)
        like_shot = _key(program, name, job.shot, owner if layer.openjd else None, *common)
    return Likeness(
        _key(*map(_versionless, work), job.shot, keeper, *common),
        like_shot,
        _key(*map(_numberless, work), keeper, *common),
    )


@lru_cache(maxsize=8)  # A job's layers share its folder and its variables.
def _versionless(text: str) -> str:
    return _in_names(text, lambda word: _VERSION.sub("#", _ID.sub("#", word)))


@lru_cache(maxsize=8)
def _numberless(text: str) -> str:
    return _in_names(_versionless(text), lambda word: _NUMBER.sub("#", word))


def _in_names(text: str, blank: Callable[[str], str]) -> str:
    """Only paths and names change: `64`, `8GB` and `1920x1080` say how much work there is."""

    def change(match: re.Match[str]) -> str:
        word = match[0]
        return blank(word) if _LETTERS.search(word) and _LIKE_A_PATH.search(word) else word

    return _WORD_WITH_DIGIT.sub(change, text)


def _program(words: Iterable[str]) -> str:
    """The file names before the first option, or nothing if they do not say what runs."""
    leading = takewhile(lambda word: not _OPTION.match(word), words)
    names = [re.split(r"[/\\]", word)[-1].removesuffix(".exe") for word in leading]
    return "" if any(map(_INTERPRETER.fullmatch, names)) else " ".join(names)


def _key(*parts: object) -> int:
    return int.from_bytes(blake2b(orjson.dumps(parts), digest_size=8).digest(), signed=True)
