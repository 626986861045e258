"""Draws as a NetCDF file in the layout that ArviZ reads."""

import io
from collections.abc import Sequence

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.naming import unused

_DIMENSIONS = ("chain", "draw")


def netcdf(names: Sequence[str], values: Floats, log_density: Floats) -> bytes:
    import h5netcdf

    taken = {*names, *_DIMENSIONS}
    names = [unused(name, taken) if name in _DIMENSIONS else name for name in names]
    groups = {
        # A slash would begin a group.
        "posterior": {name.replace("/", "|"): values[..., at] for at, name in enumerate(names)},
        "sample_stats": {"lp": log_density},
    }
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        for title, variables in groups.items():
            group = file.create_group(title)
            group.attrs["inference_library"] = "ratecraft"
            group.dimensions = dict(zip(_DIMENSIONS, log_density.shape, strict=True))
            for name, length in zip(_DIMENSIONS, log_density.shape, strict=True):
                group.create_variable(name, (name,), data=np.arange(length))
            for name, variable in variables.items():
                group.create_variable(name, _DIMENSIONS, data=variable)
    return content.getvalue()
