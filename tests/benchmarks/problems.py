"""The published estimation problems."""

import json

import numpy as np

from public_data import DATA

FOLDER = DATA / "petab-problems"
REFERENCE = json.loads((FOLDER / "reference.json").read_text())


def chosen(words=()):
    """The short name and the file of each problem whose name holds one of the words, or of all."""
    return {
        name.partition("_")[0]: FOLDER / entry["file"]
        for name, entry in REFERENCE.items()
        if not words or any(word in name for word in words)
    }


def usual_point(problem):
    """The nominal values, but with zeros raised to the lower bound, for a log scale's sake."""
    lower = np.array([parameter.lower for parameter in problem.parameters])
    return np.where(problem.nominal == 0, np.maximum(lower, 0), problem.nominal)
