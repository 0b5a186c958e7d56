"""What if: reading a list of changes, comparing the forecast with and without them, applying it."""
