"""Runs the server: its private database, its processes and their supervisor."""


class StartError(Exception):
    """Why the server cannot start, in one line that says what to do."""
