"""Prints benchmarks as Markdown: those of speed but the long `fitting`, or one, on the cases given.

python tests/benchmarks [NAME [CASE ...]]
"""

import importlib
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ["OMP_NUM_THREADS"] = "1"

BENCHMARKS = (
    *("simulation", "stochastic", "steady", "startup", "readers", "search", "evaluation"),
    *("gradients", "kinfer", "profiles", "sampling", "design", "networks", "front", "cluster"),
    "steps",
)

for name in sys.argv[1:2] or BENCHMARKS:
    importlib.import_module(name).main(*filter(None, [sys.argv[2:]]))
