"""/metrics, for Prometheus. Every figure is read from PostgreSQL, so any web process will do."""
