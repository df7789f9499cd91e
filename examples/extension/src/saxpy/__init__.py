from collections.abc import Iterable

import numpy as np

from . import _native


def saxpy(a: float, x: Iterable[float], y: Iterable[float], device: str = "cuda") -> "np.ndarray":
    """Return a * x + y in single precision, computed on the device "cuda" or "cpu"."""
    x = np.array(x, dtype=np.float32, order="C", copy=False)
    result = np.array(y, dtype=np.float32, order="C")
    _native.saxpy(a, x, result, device == "cuda")
    return result
