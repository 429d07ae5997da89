"""Measures how much of an array of sequences is padding. Only lengths are kept."""

import sys
from typing import Any, Iterable, NamedTuple, Optional

_LEAST_WIDTH, _FEWEST_ROWS = 16, 2
_MOST_ROWS, _MOST_ELEMENTS = 128, 1 << 18
# One-hot rows and bags of words also end in zeros, but they are mostly zeros before that too.
_LEAST_DENSITY = 0.8


class Padding(NamedTuple):
    width: int  # The steps in each row.
    longest: int  # Of the sequences that were looked at, as is the next.
    mean: int


def _at_end(steps: Any) -> Optional[Padding]:
    """`steps` has rows, steps and features. The filler is whatever most rows end with."""
    numpy, (rows, width, _) = sys.modules["numpy"], steps.shape
    values, counts = numpy.unique(steps[:, -1, 0], return_counts=True)
    if 2 * counts.max() <= rows:
        return None
    is_used = (steps != values[counts.argmax()]).any(axis=2)
    lengths = (width - is_used[:, ::-1].argmax(axis=1)) * is_used.any(axis=1)
    mean = round(float(lengths.mean()))
    is_padded = 1 < mean <= width / 2 and is_used.sum() >= _LEAST_DENSITY * lengths.sum()
    return Padding(width, int(lengths.max()), mean) if is_padded else None


def may_fit(shape: Any) -> bool:
    return len(shape) in (2, 3) and all(shape) and shape[0] >= _FEWEST_ROWS and shape[1] >= _LEAST_WIDTH


def of_array(array: Any) -> Optional[Padding]:
    """None unless it is a batch of sequences, of which half or more is one filler at one end."""
    if array.dtype.kind not in "iuf" or not may_fit(array.shape):
        return None
    rows = min(_MOST_ROWS, _MOST_ELEMENTS * len(array) // array.size)
    if rows < _FEWEST_ROWS:
        return None
    some = array[:: -(-len(array) // rows)]
    steps = some if some.ndim == 3 else some[:, :, None]
    return _at_end(steps) or _at_end(steps[:, ::-1])


def of_rows(rows: Any) -> Optional[Padding]:
    """The same for a list of lists of numbers, or of arrays, such as a tokenizer gives."""
    numpy = sys.modules["numpy"]
    some = rows[:: len(rows) // _MOST_ROWS + 1]
    if not all(type(row) in (list, numpy.ndarray) and getattr(row, "ndim", 1) == 1 for row in some):
        return None
    if len(set(map(len, some))) != 1 or len(some) * len(some[0]) > _MOST_ELEMENTS:
        return None
    is_numbers = all(type(row) is not list or set(map(type, row)) <= {int, float} for row in some)
    return of_array(numpy.array(some)) if is_numbers else None


def widest(found: Iterable[Optional[Padding]]) -> Optional[Padding]:
    """Of equals, the one with the longest sequences: ids, and not the marks of a second sentence."""
    return max(filter(None, found), default=None)
