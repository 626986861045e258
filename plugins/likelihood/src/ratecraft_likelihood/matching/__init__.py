"""Matches a table to a model: its columns, conditions, starts and unknowns."""
