"""The steps: `options` defines them all, and each has a module for its work."""
