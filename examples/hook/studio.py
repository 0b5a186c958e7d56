"""A studio's rules for new jobs. See docs/pipeline/submission-hook.md."""

import re

from farmsite.hooks import Refusal

HOUR = 3600
SHOT = re.compile(r"sh\d{3,}")


def review(job, submission):
    if submission.role == "artist" and not job["show"]:
        raise Refusal("Say which show this is for, as in: farm submit --show demo")
    if not job["shot"] and (found := SHOT.search(job["name"])):
        job["shot"] = found[0]
    for layer in job["layers"]:
        if not layer["preset"] and "blender" in str(layer["command"]):
            layer["preset"] = "blender"
        if not 0 < layer["timeout"] <= 8 * HOUR:
            layer["timeout"] = 8 * HOUR
    return job
