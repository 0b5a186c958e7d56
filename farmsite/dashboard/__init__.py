"""The pages that people watch the farm in."""
