"""What a new range or chunk does, in frames and in words."""

import re
from typing import NamedTuple

from django.utils.text import Truncator

from layers.actions.recutting.outdated import Outdated
from layers.actions.recutting.plan import RecutPlan
from layers.models import Dependency, Job, Layer
from sessions.common.wording import count_of

MOST_NAMED = 5


class Recut(NamedTuple):
    added: int = 0
    dropped: int = 0
    dropped_succeeded: int = 0
    stopped: int = 0
    redone: int = 0
    recut: int = 0
    remade: int = 0
    stale: int = 0
    effects: tuple[str, ...] = ("Changes no frames.",)


def report_of(
    layer: Layer, plan: RecutPlan, outdated: Outdated, old: list[int], *, reopens: bool
) -> Recut:
    """`layer` has its new settings, and its job its old state."""
    dropped, succeeded = plan.dropped.total(), plan.dropped["succeeded"]
    stopped = plan.dropped["running"] + plan.restarted
    unfinished = (chunk for chunk in plan.new if chunk.state in ("waiting", "dead"))
    recut = sum(len(chunk.numbers) for chunk in unfinished) - plan.added
    recut -= plan.restarted + plan.redone_frames
    remade, stale = outdated.remade.total(), outdated.stale
    of_them = f", of which {succeeded:,} had succeeded; their files stay" if succeeded else ""
    again = f"; {plan.restarted:,} of them will start again" if plan.restarted else ""
    counted = [
        (plan.added, "Adds {}."),
        (stopped, f"Stops {{}} now running{again}."),
        (dropped, f"Drops {{}}{of_them}."),
        (plan.redone_frames, "Renders {} again, since one file held their whole chunk."),
        (recut, f"Puts {{}} that did not finish in new chunks of up to {layer.chunk:,}."),
        (stale, "Marks as stale {} made from the old range."),
    ]
    effects = [text.format(count_of(count, "frame")) for count, text in counted if count]
    effects += _remade(layer, outdated, old)
    if reopens:
        effects.append("The job becomes active again.")
    elif plan.added and layer.job.state == Job.State.KILLED:
        effects.append("The job stays killed until it is retried.")
    if plan.added or dropped:
        effects += _other_ranges(layer)
    figures = plan.added, dropped, succeeded, stopped, plan.redone_frames, recut, remade, stale
    return Recut(*figures, tuple(effects) or Recut().effects)


def _remade(layer: Layer, outdated: Outdated, old: list[int]) -> list[str]:
    if not outdated.remade:
        return []
    most = [one for one, _ in outdated.remade.most_common(MOST_NAMED)]
    names = ", ".join(_name(one, layer) for one in most)
    more = " and others" if len(outdated.remade) > len(most) else ""
    frames = count_of(outdated.remade.total(), "frame")
    ends = {str(abs(min(old))), str(abs(max(old)))}
    return [
        f"Redoes {frames} made from the old range, in {names}{more}.",
        *(
            f"The command of {_name(one, layer)} seems to name the old range: set it too."
            for one in most
            if ends <= {n.lstrip("0") or "0" for n in re.findall(r"\d+", str(one.command))}
        ),
    ]


def _name(one: Layer, edited: Layer) -> str:
    return f"{one}" if one.job_id == edited.job_id else f"{one} of job {one.job_id}"


def _other_ranges(layer: Layer) -> list[str]:
    waiters = Layer.objects.filter(
        depends__on_layer=layer, depends__type=Dependency.Type.FRAME_BY_FRAME
    ).exclude(range=layer.range)
    return [
        f"Layer {_name(one, layer)}, which waits "
        f"frame by frame, keeps its own range, {Truncator(one.range).chars(40)}."
        for one in waiters[:MOST_NAMED]
    ]
