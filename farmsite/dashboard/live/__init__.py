"""Pages whose regions the server renders again, and pushes, when the farm changes."""
