"""All that is sent to a worker and back: arrays and plain values. A path or any other object is refused.

Arrays go as .npy, which every NumPy reads. A pickle of NumPy 2's does not load in Blender 4.5's NumPy 1.
"""

import io
from typing import Any

import msgpack
import numpy as np

from ..storage.packed import array_from

_TEXT = "surrogatepass"  # A prompt may come from a command line in any encoding.


def _packed_array(value: object) -> msgpack.ExtType:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"A {type(value).__name__} is not sent to a cluster.")
    np.save(stream := io.BytesIO(), value, allow_pickle=False)
    return msgpack.ExtType(0, stream.getvalue())


def _unpacked_array(_code: int, data: bytes) -> Any:
    return array_from(data)[()]


def pack(value: Any) -> bytes:
    return msgpack.packb(value, default=_packed_array, unicode_errors=_TEXT) or b""


def unpack(data: bytes) -> Any:
    """Lists come back as tuples."""
    return msgpack.unpackb(data, ext_hook=_unpacked_array, use_list=False, unicode_errors=_TEXT)
