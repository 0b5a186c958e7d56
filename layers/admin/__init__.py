from layers.admin import dependencies, frames, jobs, layers

__all__ = ["dependencies", "frames", "jobs", "layers"]
