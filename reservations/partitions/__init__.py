"""Render partitions: reservations on a named host that serve one session, or one demand of it."""
