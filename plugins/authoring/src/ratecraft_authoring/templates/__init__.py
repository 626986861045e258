"""The components that `new-plugin` starts from, each named `example`."""
