"""Applies accepted commands to their jobs, once each and in order."""
