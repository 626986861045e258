"""Random networks as plain tables, and their series, made without the code under test."""

from typing import NamedTuple

import numpy as np


class Truth(NamedTuple):
    field: int
    inputs: list[tuple[int, ...]]
    tables: list[np.ndarray]

    @property
    def genes(self):
        return tuple(f"g{gene + 1}" for gene in range(len(self.inputs)))

    @property
    def regulators(self):
        genes = self.genes
        return {
            gene: [genes[at] for at in one] for gene, one in zip(genes, self.inputs, strict=True)
        }

    def step(self, states):
        columns = np.moveaxis(states, -1, 0)
        rules = zip(self.inputs, self.tables, strict=True)
        return np.stack([table[tuple(columns[list(inputs)])] for inputs, table in rules], axis=-1)

    def series(self, rng, count, steps=1, noise=0.0):
        """As (series, times, genes). Noise changes that share of all readings to another level."""
        states = [rng.integers(self.field, size=(count, len(self.inputs)))]
        for _ in range(steps):
            states.append(self.step(states[-1]))
        clean = np.stack(states, axis=1)
        shifts = rng.integers(1, self.field, clean.shape) * (rng.random(clean.shape) < noise)
        return (clean + shifts) % self.field

    def network(self):
        from ratecraft_finite_field.field import gf
        from ratecraft_finite_field.network import Network
        from ratecraft_finite_field.polynomials import of_table

        pairs = zip(self.regulators.items(), self.tables, strict=True)
        rules = {gene: of_table(gf(self.field), names, table) for (gene, names), table in pairs}
        return Network(field=self.field, rules=rules)


def random_truth(rng, field, genes, sizes=(1, 2, 3)):
    """Every input matters."""
    inputs, tables = [], []
    for size in rng.choice(sizes, genes).clip(max=genes):
        inputs.append(tuple(sorted(rng.choice(genes, size, replace=False).tolist())))
        table = np.zeros([field] * size, dtype=int)
        while not all(np.diff(table, axis=axis).any() for axis in range(size)):
            table = rng.integers(field, size=table.shape)
        tables.append(table)
    return Truth(field, inputs, tables)


def write_series(path, genes, series, conditions=None):
    conditions = conditions or [f"s{at}" for at in range(len(series))]
    rows = [
        ",".join([str(time), condition, *(f"{level:g}" for level in state)])
        for condition, states in zip(conditions, series, strict=True)
        for time, state in enumerate(np.asarray(states).tolist())
    ]
    path.write_text("\n".join([",".join(["time", "condition", *genes]), *rows]) + "\n")
    return path
