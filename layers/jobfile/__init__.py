"""The job file: its syntax, ranges, chunks and tokens. Only its serializers need Django."""

DRIVER = "(driver)"  # The name of the layer that a job's driver runs as.
