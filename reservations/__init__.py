"""Reservations, their slices, and render partitions."""
