"""Farms whose every frame takes a known time, and their forecasts in minutes from now."""

from layers.forecast.changes import changed
from layers.forecast.play import play
from layers.forecast.reading import read_farm
from layers.models import Layer
from tests.support.ledger import submit


def job_of(*layers, **settings):
    """Each layer's `minutes`, 10 by default, is what its chunks have all taken so far."""
    minutes = [layer.pop("minutes", 10) for layer in layers]
    job = submit(*layers, **settings)
    for layer, each in zip(job.layers.order_by("pk"), minutes, strict=False):
        seconds = 60 * each
        Layer.objects.filter(pk=layer.pk).update(
            timed=20,
            run_seconds=20 * seconds,
            run_seconds_squared=20 * seconds**2,
            millicore_seconds=20 * seconds * layer.demand.min_millicores,
        )
    return job


def frames(count, name="render", **settings):
    return {"name": name, "frames": f"1-{count}", **settings}


def forecast(*changes, now=None):
    return play(changed(read_farm(now), changes))


def finishes(*jobs, changes=(), now=None):
    found = forecast(*changes, now=now)
    moments = (found.jobs[job.pk].finish for job in jobs)
    return [moment and round((moment - found.at).total_seconds() / 60) for moment in moments]


def why_not(job, *changes):
    return forecast(*changes).jobs[job.pk].why_not
