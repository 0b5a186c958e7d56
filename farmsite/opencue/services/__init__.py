"""One module for each of OpenCue's services, or for a few small ones that belong together."""

from farmsite.opencue.services import depends, frames, hosts, jobs, layers, limits, shows

__all__ = ["depends", "frames", "hosts", "jobs", "layers", "limits", "shows"]
