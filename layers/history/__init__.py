"""What like layers took: the time and the memory to expect of a layer that has not run yet."""
