"""Prints the benchmarks as Markdown: all, or one by name, on all its cases or on those given.

python tests/benchmarks [NAME [CASE ...]]
"""

import importlib
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ["OMP_NUM_THREADS"] = "1"

BENCHMARKS = ("simulation", "startup", "search", "evaluation")

for name in sys.argv[1:2] or BENCHMARKS:
    importlib.import_module(name).main(*filter(None, [sys.argv[2:]]))
