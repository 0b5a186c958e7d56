from layers.admin import (
    acknowledgements,
    dependencies,
    files,
    frames,
    jobs,
    lateness,
    layers,
    notes,
    notifications,
    presets,
    templates,
)

__all__ = [
    "acknowledgements",
    "dependencies",
    "files",
    "frames",
    "jobs",
    "lateness",
    "layers",
    "notes",
    "notifications",
    "presets",
    "templates",
]
