"""The names that a problem's tables may use, and formulas of them."""

from collections.abc import Callable, Collection, Iterable

from ratecraft.errors import InputError, suggest
from ratecraft.expression import Expr, parse, substitute, symbol, symbols
from ratecraft.model import Model
from ratecraft_petab.table import Table

Fault = Callable[[str], InputError]
"""Makes the error for a cause at one place of a table."""


class Scope:
    def __init__(self, model: Model, mapping: Table, parameters: Iterable[str]) -> None:
        self.model = model
        self._in_model = set(model.names)
        self._computed = model.definitions
        self.aliases = {
            alias: row.read("modelEntityId", self._model_name)
            for alias, row in mapping.by_id("petabEntityId").items()
            if row["modelEntityId"] not in ("", alias)
        }
        """The model's name for each id of the mapping table."""
        self.parameters = set(parameters)
        """The ids of the parameter table."""
        self.names = self._in_model | self.parameters | set(self.aliases)
        self._renamed = {symbol(alias): symbol(name) for alias, name in self.aliases.items()}
        self._in_table = {self.aliases.get(name, name) for name in self.parameters}
        self.outputs: dict[str, Fault] = {}
        """The parameters that only conditions define, for observables to read."""

    def formula(self, text: str, local: Collection[str] = ()) -> Expr:
        """In the model's names. It may also use the `local` ones."""
        formula = parse(text, self.names, flat_logic=True)
        for name in symbols(formula):
            if name not in self.names and name not in local:
                raise InputError(f"'{name}' is not defined.{suggest(name, [*self.names, *local])}")
        return substitute(formula, self._renamed) if self._renamed else formula

    def settable(self, name: str, fault: Fault) -> str:
        """The model's name for something that a table gives a value."""
        name = self.aliases.get(name, name)
        if name in self._computed:
            raise fault(f"'{name}' cannot be set: the model computes it from a formula")
        return name

    def target(self, name: str, fault: Fault) -> Expr:
        """What a condition sets."""
        name = self.settable(name, fault)
        if name in self._in_table:
            raise fault(f"'{name}' is set both here and in the parameter table")
        if name not in self._in_model:
            self.outputs.setdefault(name, fault)
            self.names.add(name)
        return symbol(name)

    def _model_name(self, name: str) -> str:
        reaction, dot, local = name.partition(".")
        if dot and f"{reaction}_{local}" in symbols(self._computed.get(reaction, symbol(name))):
            return f"{reaction}_{local}"
        if name not in self._in_model:
            raise InputError(f"the model has no '{name}'.{suggest(name, self._in_model)}")
        return name
