"""REST routes for jobs, layers, frames, dependencies and commands."""
