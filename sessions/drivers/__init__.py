"""Driver sessions: for tools that discover their work as they go."""
