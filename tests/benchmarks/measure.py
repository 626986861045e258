"""Timing and reporting that the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np


def fastest(work, seconds=0.3, at_least=3):
    """The shortest time of repeated calls. Noise from other processes only ever adds."""
    times, deadline = [], time.perf_counter() + seconds
    while len(times) < at_least or time.perf_counter() < deadline:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def geometric_mean(ratios):
    return float(np.exp(np.log(list(ratios)).mean()))


def in_new_process(code, *arguments, cache=None):
    """The number that Python code prints last. Ratecraft's cache is empty unless one is given."""
    with tempfile.TemporaryDirectory() as empty:
        done = subprocess.run(
            [sys.executable, "-c", code, *map(str, arguments)],
            env=os.environ | {"RATECRAFT_CACHE": str(cache or empty)},
            capture_output=True,
            text=True,
            check=True,
        )
    return float(done.stdout.split()[-1])


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def header(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row("---", *["--:"] * (len(columns) - 1))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
