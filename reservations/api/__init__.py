"""REST routes for reservations and their slices."""
