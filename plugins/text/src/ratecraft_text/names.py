"""The names that a script defines, and what it says of each."""

from dataclasses import dataclass, field

from ratecraft.errors import suggest
from ratecraft_text.span import Span
from ratecraft_text.statements import Script

_ROLES = {"amount": "species", "boundary": "species", "constant": None}


@dataclass
class Entry:
    place: Span
    role: str | None = None
    """`species`, `parameter`, `compartment` or `reaction`. Left open, it is a parameter."""
    keywords: set[str] = field(default_factory=set)
    compartment: str | None = None


class Names(dict[str, Entry]):
    """The entries by name, in the order of the text."""

    def __init__(self, script: Script) -> None:
        self.unquoted: set[str] = set()
        """The names that win over `time`, `t`, `pi` and the other reserved words."""
        for declaration in script.declarations:
            keyword = declaration.keyword
            self.add(declaration.name, _ROLES.get(keyword, keyword)).keywords.add(keyword)
        for _, name, compartment in script.declarations:
            if compartment:
                self._place(self[name.name], compartment)
        for reaction in script.reactions:
            if reaction.label:
                if reaction.label.name in self:
                    raise reaction.label.error(f"the name '{reaction.label.name}' is taken")
                self.add(reaction.label, "reaction")
            for term in reaction.reactants + reaction.products:
                self.add(term.species, "species")
            for item in reaction.kinetics:
                if str(item) in ("pi", "inf", "nan", "π"):
                    self.unquoted.add(str(item))
        for kind, target, _, measure in script.settings:
            entry = self.add(target, "species" if measure else None)
            if entry.role == "reaction":
                raise target.error(f"'{target.name}' is a reaction, whose rate stands beside it")
            if kind in ("start", "derivative"):
                entry.role = entry.role or "species"
        for event in script.events:
            for assignment in event.assignments:
                self._check_settable(assignment.target)

    def add(self, name: Span, role: str | None) -> Entry:
        entry = self.setdefault(name.name, Entry(name))
        if role and entry.role not in (None, role):
            raise name.error(f"'{name.name}' cannot be both a {entry.role} and a {role}")
        entry.role = entry.role or role
        entry.place = min(entry.place, name, key=lambda span: span.start)
        self.unquoted.add(str(name))
        return entry

    def having(self, role: str) -> list[str]:
        chosen = [name for name, entry in self.items() if (entry.role or "parameter") == role]
        return sorted(chosen, key=lambda name: self[name].place.start)

    def _place(self, entry: Entry, compartment: Span) -> None:
        name = compartment.name
        if name not in self or self[name].role != "compartment":
            raise compartment.error(
                f"'{name}' is not declared, as in 'compartment {name} = 1'."
                + suggest(name, self.having("compartment"))
            )
        if entry.compartment not in (None, name):
            raise compartment.error(f"this species is already in '{entry.compartment}'")
        entry.compartment = name

    def _check_settable(self, target: Span) -> None:
        if target.name not in self or self[target.name].role == "reaction":
            raise target.error(
                f"'{target.name}' is set by an event, but has no value before it."
                + suggest(target.name, self)
            )
