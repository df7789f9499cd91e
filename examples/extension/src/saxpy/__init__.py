import numpy as np

from . import _native


def saxpy(a, x, y, device="cuda"):
    """Return a * x + y in single precision, computed on the device "cuda" or "cpu"."""
    x = np.array(x, dtype=np.float32, order="C", copy=False)
    result = np.array(y, dtype=np.float32, order="C")
    _native.saxpy(a, x, result, device == "cuda")
    return result
