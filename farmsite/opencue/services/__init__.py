"""One module for each of OpenCue's services, or for a few small ones that belong together."""

from farmsite.opencue.services import (
    comments,
    depends,
    frames,
    hosts,
    jobs,
    layers,
    limits,
    presets,
    shows,
)

__all__ = ["comments", "depends", "frames", "hosts", "jobs", "layers", "limits", "presets", "shows"]
