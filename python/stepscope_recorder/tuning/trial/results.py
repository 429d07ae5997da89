"""Boils what a step gave down to a few numbers, which are about as far apart for two runs as the values are."""

import functools
import zlib
from typing import Any, Dict, Iterator, List, Sequence

import numpy as np

from .. import structures

_BUCKETS = 16
_MOST_VALUES = 1 << 16  # Of one array.
_MOST_ARRAYS, _MOST_SCALARS = 64, 8
_NOT_FINITE = 1e30  # JSON has no NaN.


def arrays_in(result: Any) -> Iterator[Any]:
    for leaf in structures.leaves(result)[:_MOST_ARRAYS]:
        if hasattr(leaf, "has_value"):  # Keras 3 wraps its logs in an Optional.
            yield from arrays_in(leaf.get_value()) if leaf.has_value() else ()
        elif isinstance(leaf, (np.ndarray, np.generic, bytes)):
            yield np.asarray(leaf)
        elif hasattr(leaf, "numpy") and getattr(leaf.dtype, "name", "") not in ("variant", "resource"):
            yield np.asarray(leaf.numpy())
        elif hasattr(leaf, "values"):
            yield from arrays_in(leaf.values)


def sample_of(array: Any) -> Any:
    values = array.reshape(-1)[:: array.size // _MOST_VALUES + 1].astype(np.float64)
    return np.where(np.isfinite(values), values.clip(-_NOT_FINITE, _NOT_FINITE), _NOT_FINITE)


@functools.lru_cache(maxsize=None)
def _signs() -> Any:
    return np.random.RandomState(0).choice([-1.0, 1.0], _MOST_VALUES + _MOST_ARRAYS)


def sketch(samples: Sequence[Any]) -> List[float]:
    """Sums with random signs, in a few buckets: a count sketch, which keeps distances."""
    sums = np.zeros(_BUCKETS)
    for at, values in enumerate(samples):
        signed = values * _signs()[at : at + len(values)]
        sums += np.bincount((np.arange(len(values)) + at) % _BUCKETS, signed, _BUCKETS)
    return [float(one) for one in sums]


def parts_of(arrays: Sequence[Any]) -> Dict[str, List[float]]:
    """Arrays go together, since one that is all but zero, as some gradients are, has only rounding to compare."""
    numbers = [array for array in arrays if array.dtype.kind in "fiu" and array.size]
    # A counter that is fetched in the step that raises it is one more in some runs than in others.
    scalar_kinds = "f" if any(array.dtype.kind == "f" for array in numbers) else "iu"
    scalars = [array for array in numbers if array.size == 1 and array.dtype.kind in scalar_kinds][:_MOST_SCALARS]
    parts = {f"value {at + 1}": [float(sample_of(array)[0])] for at, array in enumerate(scalars)}
    for name, kinds in (("arrays", "f"), ("whole numbers", "iu")):
        alike = [sample_of(array) for array in numbers if array.size > 1 and array.dtype.kind in kinds]
        if alike:
            parts[name] = sketch(alike)
    texts = [one for array in arrays if array.dtype.kind in "OS" for one in array.flat if isinstance(one, bytes)]
    if texts:
        parts["text"] = [float(zlib.crc32(b"".join(texts)))]
    return parts
