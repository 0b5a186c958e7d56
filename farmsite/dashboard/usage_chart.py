"""The last day's use by pool, as stacked SVG paths: x in steps, y from 100 (idle) up to 0."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.utils import timezone

from sessions.models import UsageSample

STEPS = 144
MOST_POOLS = 5
OTHERS = "other pools"
# A young farm's chart covers the least of these that holds its history.
SPANS = [timedelta(hours=hours) for hours in (2.4, 12, 24)]


class Band(NamedTuple):
    name: str
    path: str
    mean_millicores: int


class Chart(NamedTuple):
    start: datetime
    end: datetime
    top_millicores: int
    capacity: str
    bands: list[Band]
    steps: int = STEPS


def usage_chart() -> Chart | None:
    recent = UsageSample.objects.filter(at__gt=timezone.now() - SPANS[-1])
    latest = recent.order_by("-at").values_list("at", "pk").first()
    return _draw(*latest) if latest else None


@lru_cache(maxsize=1)
def _draw(end: datetime, _latest_id: int) -> Chart:
    rows = UsageSample.objects.filter(at__gt=end - SPANS[-1], at__lte=end).order_by("at")
    samples = list(rows.values_list("at", "millicores", "pools"))
    span = next(span for span in SPANS if samples[0][0] > end - span)
    totals: Counter[str] = Counter()
    by_step = defaultdict(list)
    for at, capacity, pools in samples:
        totals.update(pools)
        by_step[STEPS - 1 - (end - at) * STEPS // span].append((capacity, pools))
    named = sorted(name for name, _ in totals.most_common(MOST_POOLS))
    layers = {name: {name} for name in named}
    if rest := totals.keys() - named:
        layers[OTHERS] = rest
    top = max(1000, *(max(capacity, sum(pools.values())) for _, capacity, pools in samples))

    # A step without samples, when the scheduler was not running, stays blank.
    floor = dict.fromkeys(by_step, 100.0)
    bands = []
    for name, members in layers.items():
        bars = []
        for step, group in by_step.items():
            use = sum(pools.get(pool, 0) for _, pools in group for pool in members) / len(group)
            if height := 100 * use / top:
                bars.append(f"M{step} {floor[step]:.1f}v-{height:.1f}h1v{height:.1f}z")
                floor[step] -= height
        mean = sum(totals[pool] for pool in members) / len(samples)
        bands.append(Band(name, "".join(bars), int(round(mean, -2))))
    capacity_line = "".join(
        f"M{step} {100 - 100 * max(capacity for capacity, _ in group) / top:.1f}h1V100h-1z"
        for step, group in by_step.items()
    )
    return Chart(end - span, end, top, capacity_line, bands)
