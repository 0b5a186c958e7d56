from layers.admin import acknowledgements, dependencies, frames, jobs, layers, notes

__all__ = ["acknowledgements", "dependencies", "frames", "jobs", "layers", "notes"]
