"""Adds to an explanation the hosts that bursting may yet bring."""

from functools import lru_cache
from typing import NamedTuple

from django.db.models import Prefetch

from sessions.burst.models import LIVE, TURNED_ON, BurstAgent, HostShape
from sessions.planner.fit import mismatch
from sessions.planner.views import HostView, Shape, Snapshot
from sessions.why.reasons import NEVER_HERE, Explanation, Reason

# While one of these holds work back, no host is asked for.
GATES = ("paused", "start_after", "limit", "max_cores", "pool", "budget")
# The summary mentions these reasons even if the farm's own hosts could run the work.
NEWS = ("burst.setback", "burst.asked", "burst.pending")


class Offer(NamedTuple):
    shape: HostShape
    sample: HostView
    progress: Reason


def add_burst_hosts(answer: Explanation, shape: Shape, snapshot: Snapshot) -> Explanation:
    if not answer.can_run and answer.headlines[0] != NEVER_HERE:
        return answer  # No host would help.
    offers, bars = [], []
    for lent, sample, progress in _offers(snapshot):
        match mismatch(shape, sample):
            case None:
                offers.append(progress)
            case "time_limit":
                bars.append(
                    Reason.of("time_limit.of_shape", shape=lent.name, limit=lent.time_limit)
                )
            case "admins_only":
                bars.append(
                    Reason.of("admins_only.of_shape", shape=lent.name, cure=lent.admins_only)
                )
    if bars:
        before = answer.headlines if answer.can_run else [NEVER_HERE]
        answer = Explanation([*before, bars[0]], [*bars, *answer.reasons], answer.can_run)
    if not offers:
        return answer
    if gates := [one for one in answer.reasons if one.code in GATES and one.hosts is None]:
        return Explanation(gates[:1], answer.reasons)
    reasons, news = [*answer.reasons, *offers], [one for one in offers if one.key in NEWS]
    if not answer.can_run:
        return Explanation([Reason("summary.waiting_for_a_host"), (news or offers)[0]], reasons)
    return Explanation([*answer.headlines, *news[:1]], reasons)


@lru_cache(maxsize=1)
def _offers(snapshot: Snapshot) -> list[Offer]:
    """Read once for each snapshot, however many demands it explains."""
    agents = Prefetch("agents", BurstAgent.objects.filter(LIVE))
    shapes = HostShape.objects.filter(TURNED_ON).prefetch_related("setbacks", agents)
    return [Offer(shape, shape.sample, _progress(shape)) for shape in shapes.order_by("name")]


def _progress(shape: HostShape) -> Reason:
    names, agents = (
        {"provider": shape.get_provider_display(), "shape": shape.name},
        shape.agents.all(),
    )
    if setbacks := shape.setbacks.all():
        return Reason.of(
            "burst.setback", setback=str(setbacks[0]), message=setbacks[0].message[:300]
        )
    if pending := [agent for agent in agents if agent.is_pending]:
        state = pending[0].provider_state
        key = "burst.pending" if state else "burst.asked"
        return Reason.of(key, count=len(pending), state=state, **names)
    if len(agents) >= shape.max_hosts:
        return Reason.of("burst.at_maximum", most=shape.max_hosts, **names)
    return Reason.of("burst", wait=shape.wait_time, **names)
