from layers.admin import dependencies, frames, jobs, layers, notes

__all__ = ["dependencies", "frames", "jobs", "layers", "notes"]
