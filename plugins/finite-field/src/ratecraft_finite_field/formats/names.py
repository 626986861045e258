"""Names for formats that take only letters, digits and underscores."""

import re
from collections.abc import Sequence


def plain(name: str) -> str:
    return re.sub(r"(?i)^(?=\d|(?:true|false|and|or|not)$)|\W", "_", name, flags=re.ASCII)


def identifiers(genes: Sequence[str]) -> dict[str, str]:
    """A name that is plain already is kept."""
    found = {gene: gene for gene in genes if plain(gene) == gene}
    taken = set(found)
    for gene in genes:
        if gene not in found:
            found[gene] = unused(plain(gene), taken)
    return found


def unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name
