"""Bursting: borrowing hosts from an outside resource manager while work waits."""
