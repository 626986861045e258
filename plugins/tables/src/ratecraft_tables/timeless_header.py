"""Finds the header of a table that has no time column to tell it by."""

from collections import Counter
from itertools import zip_longest

from ratecraft_tables.grid import Header, Row, cell_at
from ratecraft_tables.headers import is_identifier
from ratecraft_tables.numbers import are_numbers, looks_numeric
from ratecraft_tables.stacking import counts_replicates, qualifies, spread, stacked


class TopRows:
    """A file's first rows, seen from its columns of numbers."""

    def __init__(self, rows: list[Row]) -> None:
        self.lines, self.rows = [line for line, _ in rows], [cells for _, cells in rows]
        body = [cells for cells in self.rows if any(map(looks_numeric, cells))]
        self.columns = list(zip_longest(*body, fillvalue=""))
        self.first, *others = [at for at, cells in enumerate(self.columns) if any(cells)] or [0]
        self.numeric = dict.fromkeys(at for at in others if are_numbers(self.columns[at]))
        if self.numeric and not are_numbers(self.columns[0]):
            for at, cells in enumerate(self.rows):  # R gives its row names no header
                if len(cells) == len(body[-1]) - 1 and not is_identifier(cells[0]):
                    self.rows[at] = ["", *cells]
        self.over = [self._over_numbers(cells) for cells in self.rows]

    def header(self) -> Header | None:
        if not self.numeric or (last := self._last_of_header()) is None:
            return None
        stack = [self.rows[last]]
        for at in reversed(range(last)):
            if self.lines[at] != self.lines[at + 1] - 1 or not any(self.over[at]):
                break
            stack.insert(0, spread(self.rows[at], stack[0]))
        if len(stack) == 1:
            stack = [self._unmerged(stack[0])]
        cells = stack[-1]
        for upper in reversed(stack[:-1]):  # as far up as it takes to tell the columns apart
            if _is_grouped(lower := self._over_numbers(cells)) or qualifies(lower):
                cells = [
                    both if at in self.numeric else cell_at(cells, at) or both
                    for at, both in enumerate(stacked(upper, cells))
                ]
        return Header(cells, self.lines[last], None, stack)

    def _over_numbers(self, cells: list[str]) -> list[str]:
        return [cell_at(cells, at) for at in self.numeric]

    def _last_of_header(self) -> int | None:
        """The fullest row of text that stands over numbers, unless numbers are headers too."""
        is_text = [not are_numbers(cells, if_empty=True) for cells in self.over]
        above_last = range(len(self.rows) - 1)
        if not (ends := [at for at in above_last if is_text[at] and not is_text[at + 1]]):
            return next(filter(self._lacks_label, above_last), None)
        at = min(ends, key=lambda at: self.over[at].count(""))
        upper, lower = self.over[at : at + 2]
        has_labels = not are_numbers(self.columns[self.first][1:])
        is_numbered = counts_replicates(upper, lower) and self._label(at) == self._label(at + 1)
        goes_on = _is_grouped(upper) and (is_numbered or (has_labels and self._lacks_label(at + 1)))
        return at + 1 if goes_on else at

    def _label(self, row: int) -> str:
        return cell_at(self.rows[row], self.first)

    def _lacks_label(self, row: int) -> bool:
        return any(self.over[row]) and (not self._label(row) or is_identifier(self._label(row)))

    def _unmerged(self, cells: list[str]) -> list[str]:
        """Equal gaps after the names are their replicates. Any other gap is a missing header."""
        filled = spread(cells, ["x" * (at in self.numeric) for at in range(len(cells))])
        sizes = Counter(self._over_numbers(filled))
        return filled if len(sizes) > 1 and len(set(sizes.values())) == 1 else cells


def _is_grouped(headers: list[str]) -> bool:
    return "" in headers or len(set(headers)) < len(headers)
