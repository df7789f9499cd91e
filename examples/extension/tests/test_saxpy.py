import os

import numpy as np
from saxpy import saxpy

DEVICE = os.environ.get("SAXPY_DEVICE", "cuda")


def test_arrays():
    x = np.array(range(1000), dtype=np.float32)
    assert list(saxpy(2, x, x, DEVICE)) == [3 * i for i in range(1000)]


def test_lists():
    assert list(saxpy(2, [1, 2], [10, 20], DEVICE)) == [12, 24]
