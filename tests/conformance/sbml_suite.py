"""Runs the SBML Test Suite, and prints the cases that do not pass and a table by feature.

python tests/conformance/sbml_suite.py [--simulator NAME] [--all-files] [CASE or TAG ...]
"""

import argparse
import csv
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ratecraft as rc

sys.path.insert(0, str(Path(__file__).parents[1]))
from public_data import DATA

SUITE = DATA / "sbml-suite"
SOLVER = {"rtol": 1e-9}
VERDICTS = ("passed", "refused", "failed", "wrong")


class Outcome(NamedTuple):
    verdict: str
    detail: str = ""


def tags_by_case():
    if not SUITE.is_dir():
        return {}
    with (SUITE / "index.tsv").open() as index:
        return {
            row["case"]: set(f"{row['component_tags']},{row['test_tags']}".split(",")) - {""}
            for row in csv.DictReader(index, delimiter="\t")
        }


def model_files(case):
    """From the oldest Level and Version to the newest."""
    return sorted((SUITE / case).glob(f"{case}-sbml-*.xml"))


def settings_of(case):
    lines = (SUITE / case / f"{case}-settings.txt").read_text().splitlines()
    pairs = (line.partition(":") for line in lines)
    return {key.strip(): value.replace(",", " ").split() for key, _, value in pairs}


def selection(model, settings):
    species = {one.name for one in model.species}
    forms = dict.fromkeys(settings["amount"], "amount(`{}`)")
    forms |= dict.fromkeys(settings["concentration"], "[`{}`]")
    return [
        forms.get(name, "{}").format(name) if name in species else name
        for name in settings["variables"]
    ]


def check(file, simulator="engine", transform=lambda model: model):
    """Whether the model in a case's file, after `transform`, gives the case's results."""
    case = file.parent.name
    settings = settings_of(case)
    start, duration, steps, absolute, relative = (
        float(settings[key][0]) for key in ("start", "duration", "steps", "absolute", "relative")
    )
    times = start + duration * np.arange(steps + 1) / steps
    results = SUITE / case / f"{case}-results.csv"
    expected = np.loadtxt(results, delimiter=",", skiprows=1, ndmin=2)[:, 1:]
    try:
        model = transform(rc.load_model(file))
        select = selection(model, settings)
        found = np.asarray(rc.simulate(model, times, select=select, simulator=simulator, **SOLVER))
    except rc.UnsupportedError as error:
        return Outcome("refused", error.cause)
    except rc.RatecraftError as error:
        return Outcome("failed", str(error))
    agrees = np.isclose(found, expected, rtol=relative, atol=absolute, equal_nan=True)
    for row, column in np.argwhere(~agrees)[:1]:
        values = f"{found[row, column]:.9g}, not {expected[row, column]:.9g}"
        return Outcome("wrong", f"{select[column]} at {times[row]:g} is {values}")
    return Outcome("passed")


def table(verdicts):
    """Markdown, from each case's verdict."""
    tags, counts = tags_by_case(), defaultdict(Counter)
    for case, verdict in verdicts.items():
        for tag in ("all", *tags[case]):
            counts[tag][verdict] += 1
    rows = [("feature", "cases", *VERDICTS), ("---", *["--:"] * (1 + len(VERDICTS)))]
    for tag, count in sorted(counts.items(), key=lambda item: (-item[1].total(), item[0])):
        rows.append((tag, count.total(), *(count[verdict] for verdict in VERDICTS)))
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="numbers of cases, or feature tags")
    parser.add_argument("--simulator", default="engine")
    parser.add_argument("--all-files", action="store_true", help="not only a case's newest file")
    parser.add_argument("--every", type=int, default=1, help="take every n-th case")
    parser.add_argument("--no-table", action="store_true")
    options = parser.parse_args()
    only = {word.zfill(5) if word.isdigit() else word for word in options.only}
    cases = [case for case, tags in tags_by_case().items() if not only or only & {case, *tags}]
    verdicts = {}
    for case in cases[:: options.every]:
        verdicts[case] = "passed"
        for file in model_files(case)[0 if options.all_files else -1 :]:
            try:
                verdict, detail = check(file, options.simulator)
            except Exception as error:  # one bug should not hide the other cases
                verdict, detail = "failed", repr(error)
            if verdict != "passed":
                print(f"{file.name} {verdict}: {detail}", flush=True)
            verdicts[case] = max(verdicts[case], verdict, key=VERDICTS.index)
    print(dict(Counter(verdicts.values())) if options.no_table else table(verdicts))


if __name__ == "__main__":
    main()
