"""Read-only answers about jobs, for people: why they wait, what they made, what they cost."""
