from layers.admin import acknowledgements, dependencies, frames, jobs, layers, notes, notifications

__all__ = ["acknowledgements", "dependencies", "frames", "jobs", "layers", "notes", "notifications"]
