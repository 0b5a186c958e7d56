"""Answers "why is this waiting?", from the dependencies and the planner's own checks."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q, Sum

from layers.models import Dependency, Frame, Job, Layer
from layers.models.frames import LEFT_KILLED
from layers.why.transfers import transfers_of
from sessions.planner.views import Snapshot
from sessions.snapshot import take_snapshot
from sessions.why.demands import why_demand
from sessions.why.reasons import Explanation, Reason

MOST_LAYERS = 20
MOST_DEPENDENCIES = 200
WHICH_FRAMES = {
    "frame_by_frame": "the same frames",
    "previous_frame": "earlier frames",
    "any_frame": "any frame",
}
PAUSED = Reason.of("paused", noun="job")
OF_THE_JOB = ("paused", "paused.itself")


def why_layer(layer: Layer, snapshot: Snapshot | None = None) -> Explanation:
    return _closed(layer.job) or _explain_layers(layer.job, [layer], snapshot)[0]


def why_each_layer(job: Job, snapshot: Snapshot | None = None) -> list[tuple[Layer, Explanation]]:
    """Led by the layer that most needs a person: one that cannot run, then one that could."""
    unfinished = Q(waiting__gt=0) | Q(depend__gt=0) | Q(running__gt=0) | Q(dead__gt=0)
    needed = job.layers.filter(unfinished).exclude(skipped=True, running=0, dead=0)
    layers = list(needed.order_by("gated", "asked_at", "standby", "-waiting", "pk")[:MOST_LAYERS])
    answers = zip(layers, _explain_layers(job, layers, snapshot), strict=True)
    return sorted(answers, key=lambda pair: (pair[1].can_run, not pair[1].reasons))


def why_job(job: Job, snapshot: Snapshot | None = None) -> Explanation:
    if closed := _closed(job):
        return closed
    answers = why_each_layer(job, snapshot)
    if not answers:
        return Explanation([Reason("summary.nothing_waits")])
    layer, first = answers[0]
    if len(answers) == 1:
        return first
    reasons = [
        reason if reason.key in OF_THE_JOB else reason._replace(layer_name=each.name)
        for each, answer in answers
        for reason in answer.reasons
    ]
    opening, *rest = first.headlines
    if not job.session.paused:
        opening = opening._replace(layer_name=layer.name)
    return Explanation([opening, *rest], list(dict.fromkeys(reasons)), first.can_run)


def _closed(job: Job) -> Explanation | None:
    if job.state == Job.State.SUCCEEDED:
        return Explanation([Reason("summary.succeeded")])
    if job.state == Job.State.KILLED:
        killed = Reason("killed", of_layer=True)
        return Explanation([killed, Reason("summary.reopen")], [killed], can_run=False)
    return None


def _explain_layers(
    job: Job, layers: Sequence[Layer], snapshot: Snapshot | None
) -> list[Explanation]:
    if snapshot is None and any(layer.counts["waiting"] for layer in layers):
        snapshot = take_snapshot()
    unmet = defaultdict(list)
    killed: dict[int, int] = {}
    if any(layer.counts["depend"] for layer in layers):
        dependencies = job.depends.filter(Q(layer__in=layers) | Q(layer=None), met=False)
        related = dependencies.select_related("on_job__session", "on_layer", "on_frame")
        for dependency in related.order_by("pk")[:MOST_DEPENDENCIES]:
            unmet[dependency.layer_id].append(dependency)
        left = Frame.objects.filter(LEFT_KILLED, layer__in=layers)
        killed = dict(left.values_list("layer").annotate(Sum("size")))
    answers = [
        _explain(job, layer, unmet[None] + unmet[layer.pk], killed.get(layer.pk, 0), snapshot)
        for layer in layers
    ]
    if job.paused_itself:
        answers = [_paused_itself(answer, job.paused_itself) for answer in answers]
    if job.inputs_id:
        moving = transfers_of(layers)
        answers = list(map(_with_transfers, answers, (moving.get(one.pk) for one in layers)))
    return [
        answer._replace(reasons=[reason._replace(of_layer=True) for reason in answer.reasons])
        for answer in answers
    ]


def _paused_itself(answer: Explanation, story: str) -> Explanation:
    reason = Reason.of("paused.itself", story=story)
    others = [other for other in answer.reasons if other.key != "paused"]
    return Explanation([reason], [reason, *others], can_run=False)


def _with_transfers(answer: Explanation, transfers: list[Reason] | None) -> Explanation:
    if not transfers:
        return answer
    headlines = [*answer.headlines, *transfers] if answer.reasons else transfers
    return Explanation(headlines, [*answer.reasons, *transfers], answer.can_run)


def _explain(
    job: Job, layer: Layer, unmet: list[Dependency], killed: int, snapshot: Snapshot | None
) -> Explanation:
    counts = layer.counts
    if layer.skipped and counts["depend"]:
        return Explanation([Reason("skipped")], [Reason("skipped")])
    blocks = [_block(dependency) for dependency in unmet] if counts["depend"] else []
    reasons = list(dict.fromkeys(reason for reason, _ in blocks))
    if layer.asked_at:
        reasons.insert(0, Reason.of("approval", job=str(job.pk)))
    elif layer.approval and not layer.approved_at and counts["depend"]:
        reasons.append(Reason("approval.later"))
    if layer.dead:
        reasons.append(Reason.of("dead", frames=layer.dead))
    if killed:
        reasons.append(Reason.of("killed.frames", frames=killed))
    if layer.paused and layer.waiting + layer.depend:
        pauses = [PAUSED] * job.session.paused + [Reason("paused.layer")]
        return Explanation(pauses, [*pauses, *reasons])
    if counts["depend"] and layer.recut_at and layer.frames.filter(awaits_stop=True).exists():
        blocks.append((Reason.of("depend", target="a dropped chunk to stop"), False))
        reasons.append(blocks[-1][0])
    if counts["waiting"] and snapshot is not None:
        planned = why_demand(snapshot, layer.pk)
        return planned._replace(reasons=[*planned.reasons, *reasons])
    if job.session.paused:
        return Explanation([PAUSED], [PAUSED, *reasons])
    if not reasons:
        key = "summary.running" if layer.running else "summary.layer_done"
        return Explanation([Reason.of(key, frames=layer.running)])
    if layer.asked_at:
        return Explanation(reasons[:1], reasons)
    stuck = [reason for reason, hopeless in blocks if hopeless]
    can_run = not stuck and bool(blocks or layer.running)
    return Explanation((stuck or reasons)[:1], reasons, can_run)


def _block(dependency: Dependency) -> tuple[Reason, bool]:
    """What the dependency waits for, and whether only a person can help."""
    job, layer, frame = dependency.on_job, dependency.on_layer, dependency.on_frame
    parts = [WHICH_FRAMES[dependency.type]] if dependency.type in WHICH_FRAMES else []
    parts += [f"frame {frame.frames}"] if frame else []
    parts += [f"layer {layer}"] if layer else []
    parts += [f"job {job.pk} ({job})"] if job.pk != dependency.job_id else []
    target = " of ".join(parts)
    if dependency.when != Dependency.When.DONE:
        return Reason.of(f"depend.{dependency.when}", target=target), False
    dead = int(frame.state == "dead") if frame else (layer or job).dead
    if job.state == Job.State.KILLED:
        return Reason.of("depend.killed", target=target), True
    if dead:
        hopeless = dependency.type == Dependency.Type.WHOLE or job.state == Job.State.FAILED
        return Reason.of("depend.dead", target=target, frames=dead), hopeless
    return Reason.of("depend", target=target), False
