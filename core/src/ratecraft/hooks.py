"""The hooks that a plugin, found in the entry-point group `ratecraft`, may implement."""

from collections.abc import Iterable

import pluggy

from ratecraft.component import Component

hookspec = pluggy.HookspecMarker("ratecraft")
hookimpl = pluggy.HookimplMarker("ratecraft")


@hookspec
def ratecraft_components() -> Iterable[type[Component]]:
    """Return the classes of the plugin's components."""
    return ()
