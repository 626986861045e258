"""The size and shape of the region in which a function is at most zero."""
