"""What a job asks of the farm and of its hosts."""

from typing import Any

import bpy
from bpy.types import Scene

from .settings import ANY_VERSION, Preferences, names_in, own_version


def job_settings(scene: Scene) -> dict[str, Any]:
    settings = scene.farmsite
    # Left out, the default comes down to the pool's ceiling.
    asked = {"priority": settings.priority} if settings.is_property_set("priority") else {}
    return {
        "pool": settings.pool.strip() or "default",
        **asked,
        "show": settings.show.strip(),
        "shot": settings.shot.strip(),
    }


def render_settings(scene: Scene, needs_gpu: bool, programs: Preferences) -> dict[str, Any]:
    settings = scene.farmsite
    cores = {"min_cores": settings.cores, "threadable": True}
    return {
        **helper_settings(scene, programs),
        **(cores if settings.cores else {"min_cores": "all"}),
        "min_gpus": max(settings.gpus, int(needs_gpu)),
        "limits": names_in(settings.limits),
    }


def helper_settings(scene: Scene, programs: Preferences) -> dict[str, Any]:
    """For a layer that runs Blender, and renders nothing."""
    settings, version = scene.farmsite, tagged_version(scene, programs)
    blender = [f"blender-{version}"] if version else []
    memory = {"min_memory": settings.memory} if settings.memory.strip() else {}
    return {**memory, "tags": [*blender, *names_in(settings.tags)]}


def tagged_version(scene: Scene, programs: Preferences) -> str:
    """A program that the artist names may be one that no host's probe finds, so it needs no tag."""
    if version := scene.farmsite.blender_version.strip():
        return "" if version == ANY_VERSION else version
    return own_version() if programs.blender == "blender" else ""


def expected_version() -> str:
    """The major and minor version that a host's Blender must have."""
    version = bpy.context.scene.farmsite.blender_version.strip()
    return own_version() if version in ("", ANY_VERSION) else ".".join(version.split(".")[:2])
