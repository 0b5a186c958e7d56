"""What the farm has used and lost, over time."""
