"""Why a job waits, layer by layer, with a link from each reason to where it can be changed."""

from collections.abc import Iterator
from typing import Any

from django.urls import reverse

from layers.models import Job, Layer
from layers.why.jobs import why_each_layer
from sessions.why.reasons import Explanation, Reason


def waits_of(job: Job, may_change: bool) -> list[dict[str, Any]]:
    return [
        {
            "layer": layer,
            "verdict": _verdict(answer),
            "can_run": answer.can_run,
            "reasons": [
                (reason.message, list(_links(reason, layer, may_change)))
                for reason in answer.reasons
            ],
        }
        for layer, answer in why_each_layer(job)
        if answer.reasons
    ]


def _verdict(answer: Explanation) -> str:
    codes = {reason.code for reason in answer.reasons}
    if codes == {"transfer"}:
        return "is moving files"
    if any(reason.key == "approval" for reason in answer.reasons):
        return "needs approval"
    if answer.can_run:
        return "is waiting"
    return (
        "needs a person"
        if codes <= {"dead", "depend", "approval"}
        else "can never run as things are"
    )


def _links(reason: Reason, layer: Layer, may_change: bool) -> Iterator[tuple[str, str]]:
    for text, to, name in reason.wording.links:
        match to:
            case "layer setting" if may_change:
                yield f"?layer={layer.pk}&edit={name}", text
            case "job setting" if may_change:
                yield f"?edit={name}", text
            case "frames":
                yield f"?layer={layer.pk}&state={name}", text
            case "page":
                yield reverse(f"dashboard:{name}"), text
            case "pool":
                yield reverse("dashboard:pool", args=[dict(reason.figures)[name]]), text
