"""Checks that the site's submission hook can be imported."""

from collections.abc import Iterator

from django.conf import settings

from farmsite.doctor.findings import Diagnosis, Health
from layers.actions.hook.process import hook_warning


def submission_hook() -> Iterator[Diagnosis]:
    if not (name := settings.FARM_SUBMISSION_HOOK):
        return
    if message := hook_warning():
        fix = "Mend it, or set FARM_SUBMISSION_HOOK to /PATH/FILE.py:FUNCTION or MODULE:FUNCTION."
        yield Diagnosis(Health.FAILED, message, fix)
    else:
        yield Diagnosis(Health.OK, f"Submissions go through {name}.")
