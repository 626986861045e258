"""Array types, plain and as fields of frozen records."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


def _column(dtype: type) -> PlainValidator:
    def validate(values: Any) -> NDArray[Any]:
        column: NDArray[Any] = np.array(values, dtype=dtype)
        if column.ndim != 1:
            raise ValueError("expected a flat list of numbers")
        if dtype is np.int64 and (column != np.asarray(values)).any():
            raise ValueError("expected whole numbers")
        column.flags.writeable = False
        return column

    return PlainValidator(validate, json_schema_input_type=list[float])


_as_list = PlainSerializer(np.ndarray.tolist, return_type=list[Any])

FloatColumn = Annotated[Floats, _column(np.float64), _as_list]
IntColumn = Annotated[Ints, _column(np.int64), _as_list]
AnyArray = Annotated[NDArray[Any], PlainValidator(lambda values: np.asarray(values))]
