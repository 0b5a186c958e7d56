"""How far a frame has got, read from the latest lines of its log."""

import math
import time
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress

import regex

from farmsite.agent.attempts.rules import SECONDS_PER_SCAN, compile_pattern
from sessions.common.terminal import as_shown

QUICK_SECONDS = 1.0  # Before the first reading.
INTERVAL_SECONDS = 0.5
RECENT_BYTES = 256 * 1024
REDRAWING = regex.compile(rb"[\r\x08]|\x1b\[[01]?G")

# Cycles counts samples, within tiles if the picture is large; Eevee words it differently.
BLENDER = regex.compile(
    r"\bFra: ?(?P<frame>-?\d{1,9}) .{0,500}?\| "
    r"(?:(?:Rendered (?P<tile>\d+)/(?P<tiles>\d+) Tiles, )?Sample|Rendering) "
    r"(?P<done>\d+) ?/ ?(?P<total>\d+)"
)


class ProgressMeter:
    """`feed` only keeps bytes, so a frame that ends before its first reading costs no matching."""

    def __init__(self) -> None:
        self.percent: float | None = None
        self.trouble = ""  # Why it has given up.
        self._recent = b""
        self._is_new = False
        self._due_at = time.monotonic() + QUICK_SECONDS

    def feed(self, data: bytes) -> None:
        if data:
            self._recent = (self._recent + data[-RECENT_BYTES:])[-RECENT_BYTES:]
            self._is_new = True

    @property
    def is_due(self) -> bool:
        return self._is_new and not self.trouble and time.monotonic() >= self._due_at

    def read(self, pattern: str, frames: Sequence[int]) -> None:
        """May take `SECONDS_PER_SCAN`, and releases the GIL: call it in a thread."""
        lines, _, unfinished = self._recent.rpartition(b"\n")
        # A bar that is drawn again and again ends no line, and is on show all the same.
        shown = self._recent if REDRAWING.search(unfinished) else lines
        text = as_shown(shown.decode(errors="replace"))
        self._recent = unfinished[max(0, unfinished.rfind(b"\r")) :]
        self._is_new, self._due_at = False, time.monotonic() + INTERVAL_SECONDS
        try:
            matches = _matches(compile_pattern(pattern) if pattern else BLENDER, text)
        except (TimeoutError, MemoryError):
            self.trouble = "the progress pattern is too slow, and was dropped"
        except ValueError:
            self.trouble = "the progress pattern cannot be compiled here, and was dropped"
        else:
            for match in reversed(matches):
                with suppress(ArithmeticError, LookupError, TypeError, ValueError):
                    self.percent = round(100 * _share_of_chunk(match, frames), 1)
                    break


def _matches(pattern: regex.Pattern[str], text: str) -> list[regex.Match[str]]:
    matches, deadline = [], time.monotonic() + SECONDS_PER_SCAN
    for match in pattern.finditer(text, concurrent=True, timeout=SECONDS_PER_SCAN):
        matches.append(match)
        if time.monotonic() > deadline:
            raise TimeoutError
    return matches


def _share_of_chunk(match: regex.Match[str], frames: Sequence[int]) -> float:
    named = match.groupdict()
    if "done" in named and "total" in named:
        done, total = named["done"], named["total"]
    else:
        frame_group = match.re.groupindex.get("frame")
        groups = [text for index, text in enumerate(match.groups(), 1) if index != frame_group]
        done, total = [*groups, "100"][:2]
    share = float(done) / float(total)
    if not math.isfinite(share):
        raise ValueError("not a number")
    if match.re is BLENDER and named["tiles"]:
        if share in (0, 1):
            raise ValueError("between two tiles, the samples may be those of either")
        share = (int(named["tile"]) + share) / int(named["tiles"])
    share = min(max(share, 0), 1)
    if frames and named.get("frame"):
        share = (bisect_left(frames, int(named["frame"])) + share) / len(frames)
    return min(share, 1)
