"""Path mapping: one folder has a root on each platform, and a host is given its own."""
