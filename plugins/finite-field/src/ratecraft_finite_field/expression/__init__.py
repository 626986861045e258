"""From measured expression to levels."""
