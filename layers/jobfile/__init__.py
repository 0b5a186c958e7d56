"""The job file: its syntax, ranges, chunks and tokens. Only its serializers need Django."""
