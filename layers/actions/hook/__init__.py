"""The site's submission hook, which may amend or refuse each job.

Call these between validation and storing, outside any transaction: the hook may take seconds.
"""

import logging
import socket
import textwrap
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models.functions import Now
from rest_framework.exceptions import ValidationError

from layers.actions.hook.documents import Data, amended, document_of
from layers.actions.hook.process import HookFailure, HookRefusal, call_hook
from layers.jobfile.inputs import Inputs
from layers.models import Job
from sessions.access.actors import Actor
from sessions.common.errors import Conflict, complaints
from sessions.events import record_event
from sessions.models import Event

HOOK_FAILED = "hook_failed"
QUIET_FOR = timedelta(hours=1)  # After an alert, the same failure only goes to the log.
LONGEST_REFUSAL = 500
BROKEN = (
    "The studio's check of new jobs failed, so nothing was submitted. The fault is in that check, "
    "and the farm's admins have been told."
)

log = logging.getLogger(__name__)


def review_jobs(
    jobs: Sequence[Data], actor: Actor, context: Mapping[str, Any], **facts: Any
) -> list[Data]:
    """Validated job files, as the hook leaves them. `facts` are fields of its `Submission`."""
    if not settings.FARM_SUBMISSION_HOOK:
        return list(jobs)
    documents = [document_of(job) for job in jobs]
    user = actor.user if "adds_to" in facts else actor.require_user()
    assert user is not None
    if not connection.in_atomic_block:
        connection.close()  # Frees a pooled connection while a slow hook runs.
    try:
        submission = {"user": user.username, "role": user.role, "via": actor.via, **facts}
        results = call_hook(documents, submission)
        try:
            return [
                amended(*each, context, one_layer="adds_to" in facts)
                for each in zip(jobs, documents, results, strict=True)
            ]
        except ValidationError as error:
            found = (f"{'.'.join(map(str, at))} {why}" for at, why in complaints(error.detail))
            raise HookFailure("returned what is not a valid job", "\n".join(found)) from None
    except HookRefusal as refusal:
        place = f"Job {refusal.index + 1} of {len(jobs)}: " if len(jobs) > 1 else ""
        raise ValidationError(place + _sentence(refusal.text), "refused") from None
    except HookFailure as failure:
        log.error("The submission hook %s, for %s:\n%s", failure.what, actor.name, failure.trace)
        _alert(failure)
        raise Conflict(BROKEN, HOOK_FAILED) from None


def review_layer(job: Job, layer: Data, actor: Actor, context: Mapping[str, Any]) -> Data:
    """A validated layer that is to be added to this job. The hook sees the job with it alone."""
    if not settings.FARM_SUBMISSION_HOOK:
        return layer
    actor.require_owner(job.session.user_id, job.pk)
    whole = {key: each.stored(job) for key, each in Job.SETTINGS.items()} | {
        "pool": job.session.pool.name,
        "driver": None,
        "inputs": Inputs(job.inputs_id) if job.inputs_id else None,
        "shell": context["shell"],
        "layers": [layer],
    }
    [reviewed] = review_jobs([whole], actor, context, adds_to=job.pk)
    return reviewed["layers"][0]


def _sentence(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:10_000])
    one_line = " ".join(printable.split()) or "The studio's check of new jobs refused it."
    return textwrap.wrap(one_line, LONGEST_REFUSAL, max_lines=1)[0]


@transaction.atomic
def _alert(failure: HookFailure) -> None:
    """Every user may read events, so the traceback stays in the log."""
    message = (
        f"The submission hook {failure.what}, so a job was refused. The details are in the "
        f"server's log on {socket.gethostname()}."
    )
    connection.cursor().execute("SELECT pg_advisory_xact_lock(1, hashtext(%s))", [HOOK_FAILED])
    if not Event.objects.filter(kind=HOOK_FAILED, message=message, at__gt=Now() - QUIET_FOR):
        record_event(HOOK_FAILED, message)
