"""Core-hours by day, as stacked SVG bars, with the waste hanging below on the same scale.

Across, positions are percentages; down, they are pixels. So labels keep their shape at any width.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from math import ceil, floor, log10
from typing import NamedTuple

from sessions.usage.days import DAY
from sessions.usage.totals import Row

MOST_SERIES = 5  # The colours in tokens.css. The next one is for the rest.
MOST_EMPTY_DAYS = 366  # Before the first use.
MOST_DATES = 6
FEWEST_PLACES = 7  # So that one day is a bar, and not a wall.
TOP, HEIGHT, DATES_HEIGHT = 10, 220, 24


class Piece(NamedTuple):
    series: int
    name: str | None  # None for all the rest.
    hours: float
    y: float
    height: float


class DayBar(NamedTuple):
    day: date
    link: str
    x: float
    hours: float
    wasted: float
    waste_height: float
    pieces: list[Piece]


class DailyChart(NamedTuple):
    bars: list[DayBar]
    bar_width: float
    legend: list[tuple[int, str | None]]
    gridlines: list[tuple[float, str]]  # A `y`, with its core-hours.
    dates: list[tuple[float, date]]  # An `x`, with its day.
    baseline: int
    height: int


def daily_chart(
    first: date,
    last: date,
    days: Sequence[Row],
    names: Sequence[str],
    hours: Mapping[tuple[date, str], float],
    link: Callable[[date], str],
) -> DailyChart | None:
    """`days` are the totals, in order, and `hours` the parts of them that `names` took."""
    if not (peak := max((day["core_hours"] for day in days), default=0)):
        return None
    if (days[0]["day"] - first).days > MOST_EMPTY_DAYS:
        first = days[0]["day"]
    count = (max(last, days[-1]["day"]) - first).days + 1
    width = 100 / max(count, FEWEST_PLACES)
    step = _round_step(peak / 4)
    steps, baseline = ceil(peak / step), TOP + HEIGHT
    scale = HEIGHT / (steps * step)
    bars = []
    for row in days:
        day, wasted = row["day"], row["wasted_core_hours"]
        parts = [(n, name, hours.get((day, name), 0)) for n, name in enumerate(names, 1)]
        rest = row["core_hours"] - sum(part[2] for part in parts)
        y, pieces = float(baseline), []
        for series, name, amount in [*parts, (MOST_SERIES + 1 if names else 1, None, rest)]:
            if amount * scale > 0.01:
                y -= amount * scale
                pieces.append(Piece(series, name, amount, round(y, 2), round(amount * scale, 2)))
        x = round(((day - first).days + 0.1) * width, 3)
        waste_height = round(max(wasted * scale, 1), 2) if wasted else 0
        bars.append(DayBar(day, link(day), x, row["core_hours"], wasted, waste_height, pieces))
    every = ceil(count / MOST_DATES)
    return DailyChart(
        bars,
        round(0.8 * width, 3),
        sorted({(piece.series, piece.name) for bar in bars for piece in bar.pieces}),
        [(baseline - round(n * step * scale), f"{n * step:,.10g}") for n in range(steps + 1)],
        [(round((n + 0.5) * width, 3), first + n * DAY) for n in range(every // 2, count, every)],
        baseline,
        baseline + ceil(max(bar.waste_height for bar in bars)) + DATES_HEIGHT,
    )


def _round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, or their tenths, that is at least this."""
    power = 10.0 ** floor(log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
