"""Makes and drops dependencies. Callers hold the locks of the jobs at both ends."""
