"""The sample shot of `farm demo`."""
