"""Times the readers of reaction text and of tables, at sizes that show how they scale."""

import tempfile
from pathlib import Path

import numpy as np

from measure import duration, fastest, header, row
from ratecraft_tables.source import TableSource
from ratecraft_text.components import ReactionSource


def network(size):
    lines = [f"total := {' + '.join(f'X{n}' for n in range(size))}"]
    for n in range(size // 2):
        lines += [
            f"X{2 * n} + X{2 * n + 1} <-> X{2 * n + 2} : kf{n}, kr{n}",
            f"X{2 * n + 1} -> X{2 * n} : V{n}*X{2 * n + 1}/(K + total)",
            f"kf{n} = 0.5; X{2 * n} = 1",
        ]
    return "\n".join(lines)


def tables(rows):
    values = np.random.default_rng(1).lognormal(size=(rows, 3)).round(4).tolist()
    wide = "time,A,B,C\n" + "".join(f"{n},{a},{b},{c}\n" for n, (a, b, c) in enumerate(values))
    yield "wide, three columns", wide
    yield "the same with decimal commas", wide.replace(",", ";").replace(".", ",")
    long = (f"{t},c{n % 50},X{n % 7},{a},{b + 1:.3f}\n" for n, (t, a, b) in enumerate(values))
    yield "long, unsorted", "time,condition,observable,value,sd\n" + "".join(long)


def report(label, read, source):
    row(label, duration(fastest(lambda: read(source), at_least=1)))


def main():
    header("Reading large inputs", "input", "time")
    for size in (500, 5_000):
        report(f"{size:,} reactions as text", ReactionSource().parse, network(size))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for label, text in tables(1_000_000):
            path.write_text(text)
            report(f"1,000,000 rows, {label}", TableSource().read, path)
