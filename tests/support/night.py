"""A small farm whose finishes can be worked out by hand: four cores, and frames of half an hour."""

from datetime import timedelta

from django.utils import timezone

from layers.models import Layer
from sessions.models import Session
from tests.support.ledger import add_host, submit

FRAME_SECONDS = 1800
TIMED = 400  # So many equal frames leave next to no doubt.


def add_job(name, frames, hours=None, layer=None, **settings):
    job = submit({"frames": f"1-{frames}", **(layer or {})}, name=name, **settings)
    Layer.objects.filter(job=job).update(
        timed=TIMED, run_seconds=TIMED * FRAME_SECONDS, run_seconds_squared=TIMED * FRAME_SECONDS**2
    )
    if hours:
        set_due(job, hours)
    return job


def set_due(job, hours):
    Session.objects.filter(pk=job.pk).update(deadline=timezone.now() + timedelta(hours=hours))


def add_night():
    """`hog` takes ten hours. `dailies` then takes two, and is due in three and a half."""
    add_host(cores=4)
    return add_job("hog", frames=80, priority=60), add_job("dailies", frames=16, hours=3.5)
