"""What a step found, as data, so that any front end can show it."""

from typing import TYPE_CHECKING, Any, Literal, Self, cast

from pydantic import Field, JsonValue

from ratecraft import registry
from ratecraft.arrays import AnyArray, FloatColumn
from ratecraft.record import Record

if TYPE_CHECKING:
    import pandas
    import xarray


class Displayable:
    def _repr_html_(self) -> str | None:
        return cast(str | None, registry.plugin_manager().hook.ratecraft_html(result=self))


class Table(Record, Displayable):
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str | int | float | None, ...], ...]
    shown: bool = False
    """Whether the terminal shows it. It always shows a step's first table."""

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(list(self.rows), columns=list(self.columns))

    def to_xarray(self) -> "xarray.Dataset":
        """A variable for each column, along the first."""
        return self.to_pandas().set_index(self.columns[0]).to_xarray()


class Series(Record):
    label: str
    """Series with one label share a colour and a line of the legend. An empty one has no line."""
    x: FloatColumn
    y: FloatColumn
    error: FloatColumn | None = None
    """Half the length of an error bar, or its reach below `y` if `error_above` is given."""
    error_above: FloatColumn | None = None
    style: Literal["line", "dashes", "points", "steps", "bars", "band"] = "line"
    """A band is a line whose errors are shaded."""


class Heatmap(Record):
    label: str
    x: FloatColumn
    """The centres of the cells."""
    y: FloatColumn
    values: FloatColumn
    """A row for each `y`, one after another."""
    centre: float | None = None
    """The neutral value, if the colours are to diverge from one."""


class Node(Record):
    label: str
    x: float
    y: float
    group: str = ""
    """Nodes of one group share a colour."""


class Edge(Record):
    source: int
    target: int
    style: Literal["arrow", "bar", "dashes"] = "arrow"


class Graph(Record):
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


class Panel(Record):
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    x_scale: Literal["linear", "log"] = "linear"
    y_scale: Literal["linear", "log"] = "linear"
    x_ticks: tuple[str, ...] = ()
    """Names for the positions 0, 1, 2 and so on."""
    y_ticks: tuple[str, ...] = ()
    series: tuple[Series, ...] = ()
    heatmap: Heatmap | None = None
    """Drawn beneath the series."""
    graph: Graph | None = None
    """Drawn with no axes."""


class Figure(Record, Displayable):
    title: str
    panels: tuple[Panel, ...]
    columns: int | None = None
    """Panels in a row, where their places have a meaning."""


class StepResult(Record, Displayable):
    summary: dict[str, JsonValue]
    """The step's part of `summary.json`."""
    findings: tuple[str, ...] = ()
    """What a user must know, in plain sentences."""
    tables: dict[str, Table] = {}
    figures: dict[str, Figure] = {}
    arrays: dict[str, AnyArray] = Field({}, exclude=True)
    """Numbers or text for later steps and for programs. They are stored in `arrays.npz`."""
    axes: dict[str, tuple[str, ...]] = {}
    """Names for the axes of each array. An array with an axis's name labels it."""
    files: dict[str, str | bytes] = Field({}, exclude=True)
    """Further files for the step's folder, by name."""
    estimates: dict[str, float] = {}
    """Values of all estimated parameters that later steps are to use in place of the fit's."""
    revised: dict[str, dict[str, Any]] = {}
    """What the step changed by `Context.revise`. The run fills this in."""

    def to_xarray(self) -> "xarray.Dataset":
        """The step's arrays."""
        import xarray

        def axes(name: str) -> tuple[str, ...]:
            count = self.arrays[name].ndim
            unnamed = (name,) if count == 1 else tuple(f"{name}_{n}" for n in range(count))
            return self.axes.get(name, unnamed)

        return xarray.Dataset({name: (axes(name), one) for name, one in self.arrays.items()})

    def merged(self, addition: Self) -> Self:
        """With what a plugin adds. Where both have a key, this result's entry stays."""
        changes = {
            part: own | {key: one for key, one in getattr(addition, part).items() if key not in own}
            for part, own in self
            if part != "findings"
        }
        return self.model_copy(update=changes | {"findings": self.findings + addition.findings})
