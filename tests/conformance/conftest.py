"""Ends a conformance run with a table of its results."""

from collections import Counter, defaultdict

COLUMNS = ("passed", "refused", "skipped", "failed")


def pytest_terminal_summary(terminalreporter, config):
    counts = defaultdict(Counter)
    for outcome in ("passed", "skipped", "failed"):
        for report in terminalreporter.stats.get(outcome, []):
            name = report.nodeid.removeprefix("tests/conformance/").partition("[")[0]
            counts[name][dict(report.user_properties).get("verdict", outcome)] += 1
    if config.args == ["tests/conformance"]:
        rows = [("check", *COLUMNS), ("---", *["--:"] * len(COLUMNS))]
        rows += [(name, *(counts[name][one] for one in COLUMNS)) for name in sorted(counts)]
        for row in rows:
            terminalreporter.write_line(f"| {' | '.join(map(str, row))} |")
