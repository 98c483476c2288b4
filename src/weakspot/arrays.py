"""Names for the common types of arrays, and a way to select from one."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.intp]
ClusterCodes: TypeAlias = NDArray[np.int32] | None
"""Each row's cluster, numbered from 0; or None for independent rows."""


def where_true(values: Array, kept: Mask) -> Array:
    """`values[kept]`, without a copy if that is all of them."""
    return values if kept.all() else values[kept]
