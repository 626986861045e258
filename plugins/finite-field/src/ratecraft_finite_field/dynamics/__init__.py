"""What a network does in the long run."""
