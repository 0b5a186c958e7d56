"""Drives the real ledger and cycle in the test's own process, standing in for the agents."""

import uuid

from django.db.models.functions import Now

from layers.actions.commands import queue_command
from layers.actions.presets import reading_context
from layers.actions.recutting.changing import recut_layer
from layers.actions.settings import update_layer
from layers.actions.submission import append_layer, submit_job
from layers.commands.queue import run_commands
from layers.jobfile.serializers import (
    JobFileSerializer,
    LayerEditSerializer,
    LayerSerializer,
    LayerSettingsSerializer,
)
from layers.models import Frame, Layer
from sessions.access.actors import Actor
from sessions.access.models import User
from sessions.check import differences
from sessions.common.queries import keep_plans
from sessions.common.values.fields import validated
from sessions.cycle.hosts import sweep_hosts
from sessions.cycle.scheduler import Scheduler
from sessions.cycle.view import KeptView
from sessions.models import Grant, Host, Pool, Presence, Report, Slot

GB = 2**30


def actor(name="wrangler", role="wrangler"):
    return Actor(User.objects.get_or_create(username=name, defaults={"role": role})[0], via="api")


def add_host(name="node", cores=8, memory=64 * GB, **fields):
    host = Host.objects.create(
        name=name, millicores=int(cores * 1000), memory=memory, **{"state": "up", **fields}
    )
    Presence.objects.create(host=host, connection=uuid.uuid4(), seen_at=Now())
    return host


def layer_document(name="render", **settings):
    return {"name": name, "command": ["true"], **settings}


def submit(*layers, by=None, **settings):
    """Each layer is a dict of job-file keys; `name` and `command` have defaults."""
    Pool.objects.get_or_create(name="default")
    document = {"name": "job", "layers": [layer_document(**one) for one in layers or [{}]]}
    data = validated(JobFileSerializer, document | settings, context=reading_context("sh"))
    job = submit_job(data, actor=by or actor())
    job.refresh_from_db()
    return job


def append(job, **settings):
    data = validated(LayerSerializer, layer_document(**settings), context=reading_context("sh"))
    return append_layer(job.pk, data, actor=actor())


def change(layer, **settings):
    data = validated(LayerSettingsSerializer, settings, partial=True)
    return update_layer(layer.pk, data, actor=actor())


def recut(layer, by=None, keep_stale=False, **settings):
    data = validated(LayerEditSerializer, settings, partial=True)
    return recut_layer(layer.pk, data | {"keep_stale": keep_stale}, actor=by or actor())


def cycle(sweep=False):
    keep_plans()
    return Scheduler().run_cycle(sweep=sweep)


def sweep_hosts_at(now):
    view = KeptView()
    view.catch_up()
    sweep_hosts(now, view.watched_hosts)


def live_grants(target=None):
    """Of a job, of a layer, or of the whole farm, oldest first."""
    grants = Grant.objects.filter(ended_at=None).order_by("pk")
    if target is None:
        return list(grants)
    return list(grants.filter(**{"demand" if isinstance(target, Layer) else "session": target.pk}))


def report(grant, kind="ended", cause="succeeded", **result):
    exit_code = 0 if cause == "succeeded" else 1
    Report.objects.create(
        grant=grant,
        session_id=grant.session_id,
        kind=kind,
        result={"cause": cause, "exit_code": exit_code, "run_time": 1.0, **result}
        if kind == "ended"
        else None,
        received_at=Now(),
    )


def report_slots_closed():
    Report.objects.bulk_create(
        Report(grant_id=pk, session_id=session, kind="closed", result={}, received_at=Now())
        for pk, session in Slot.objects.filter(state="closing").values_list("pk", "session")
    )


def finish(grants, cause="succeeded", **result):
    """Report these grants as ended, and run a cycle."""
    for grant in grants:
        report(grant, cause=cause, **result)
    cycle()


def run_to_end(cause="succeeded"):
    cycle()
    while grants := live_grants():
        finish(grants, cause)


def command(verb, target, /, by=None, **arguments):
    """Queue a command on a job or a layer, apply it, and return it."""
    ids = (target.job_id, target.pk) if isinstance(target, Layer) else (target.pk, None)
    queued = queue_command(verb, *ids, arguments, actor=by or actor())
    run_commands(ids[0])
    queued.refresh_from_db()
    return queued


def states(layer):
    """Frame number to the state that users see."""
    frames = Frame.objects.filter(layer=layer.pk).select_related("layer").order_by("number")
    return {frame.number: frame.shown_state for frame in frames}


def running(layer):
    return [number for number, state in states(layer).items() if state == "running"]


def state_of(job):
    job.refresh_from_db()
    return job.state


def assert_consistent():
    assert differences() == []
