class CliError(Exception):
    """Ends a command with its message on stderr and exit status 1, without a traceback."""
