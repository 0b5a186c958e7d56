"""Past work, made through the real cycle."""

from datetime import timedelta

from django.db.models import F

from sessions.models import Grant
from tests.support.ledger import cycle, finish, live_grants, submit


def render(scene="sh010_v001", *options, **settings):
    command = ["blender", "-b", f"/shows/ocean/{scene}.blend", *options]
    return {"command": command, "frames": "1-2", **settings}


def take(grants, seconds, cause="succeeded", **result):
    for grant in grants:
        began = F("granted_at") - timedelta(seconds=seconds)
        Grant.objects.filter(pk=grant.pk).update(granted_at=began)
    finish(grants, cause, run_time=seconds, **result)


def ran(layer, seconds=60, peak_memory=None, **job):
    """The layer of a job that has succeeded."""
    job = submit(layer, **job)
    cycle()
    while grants := live_grants(job):
        take(grants, seconds, peak_memory=peak_memory)
    return job.layers.get()


def new(layer, **job):
    return submit(layer, **{"paused": True, **job}).layers.select_related("demand").get()
