"""The four case studies of the KInfer manual: their true rates, and its estimates of them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

EXAMPLES = Path(__file__).parents[1] / "examples"


class Case(NamedTuple):
    name: str
    true: tuple
    published: tuple
    suffix: str = "kin"

    @property
    def model(self):
        return EXAMPLES / self.name / f"{self.name}.{self.suffix}"

    @property
    def data(self):
        return self.model.with_suffix(".csv")

    @property
    def rates(self):
        return {f"k{number}": value for number, value in enumerate(self.true, 1)}

    def of(self, estimates):
        return np.array([estimates[name] for name in self.rates])


GENE = Case("gene-transcription", (0.027, 0.1667, 0.4), (0.0248, 0.163, 0.376))
GOUTSIAS = Case(
    "goutsias",
    (0.043, 0.0007, 0.0715, 0.00395, 0.02, 0.4791, 0.083, 0.5),
    (0.04329, 0.015117, 0.069322, 0.00021555, 0.015682, 0.38645, 0.083878, 0.51538),
)
S_SYSTEM = Case(
    "s-system",
    (12, 10, 8, 3, 3, 5, 2, 6),
    (11.702, 9.765, 6.617, 2.519, 3.011, 5.005, 1.903, 5.588),
    "ode",
)
LOTKA_VOLTERRA = Case(
    "lotka-volterra", (1e-4, 0.01, 10), ("9.739e-05 to 0.0001035", 0.007, "6.599 to 6.753")
)
CASES = (GENE, GOUTSIAS, S_SYSTEM, LOTKA_VOLTERRA)
