"""Gillespie's exact stochastic simulation, with a run in each lane."""
