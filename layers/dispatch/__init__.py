"""Layers in the scheduler's cycle: their frames' launches, and what each ending means."""
