"""Jobs, layers, frames and the commands that change them."""
