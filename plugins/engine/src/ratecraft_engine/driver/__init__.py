"""The solver around a model's routines. It is compiled once, for all models."""
