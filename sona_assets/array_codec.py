"""Reversible filters that make integer and float arrays compress better."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def shuffle_bytes(array: NDArray) -> NDArray[np.uint8]:
    """Return the byte planes of `array`, with shape (itemsize, *array.shape)."""
    return np.moveaxis(np.ascontiguousarray(array)[..., None].view(np.uint8), -1, 0).copy()


def unshuffle_bytes(planes: NDArray[np.uint8], dtype: Any) -> NDArray:
    """Return the array of `dtype` whose byte planes are `planes`."""
    return np.stack(list(planes), axis=-1).view(dtype)[..., 0]


def encode_deltas(sorted_array: NDArray) -> NDArray[np.uint8]:
    """Return the byte planes of the successive differences of `sorted_array`."""
    return shuffle_bytes(np.diff(sorted_array, prepend=sorted_array.dtype.type(0)))


def decode_deltas(planes: NDArray[np.uint8], dtype: Any) -> NDArray:
    return np.cumsum(unshuffle_bytes(planes, dtype), dtype=dtype)
