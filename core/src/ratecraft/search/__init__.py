"""Searching: the optimizer interface, and the controller that serves every optimizer."""

from ratecraft.search.budget import Budget
from ratecraft.search.controller import SEARCH_RTOL, Search
from ratecraft.search.ends import End
from ratecraft.search.function import BatchFunction
from ratecraft.search.optimizer import Optimizer

__all__ = ["SEARCH_RTOL", "BatchFunction", "Budget", "End", "Optimizer", "Search"]
