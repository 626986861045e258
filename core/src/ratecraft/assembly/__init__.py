"""Puts a model, a table and a configuration together as a problem."""

from ratecraft.assembly.formulas import Reader
from ratecraft.assembly.parts import Assembly

__all__ = ["Assembly", "Reader"]
