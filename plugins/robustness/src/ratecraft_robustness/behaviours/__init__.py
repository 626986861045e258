"""What a design should do, as objectives that need no data."""
