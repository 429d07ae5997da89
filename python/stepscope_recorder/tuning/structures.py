"""Nested lists, tuples and dictionaries."""

from typing import Any, List


def leaves(value: Any) -> List[Any]:
    """TensorFlow's own `flatten` sorts keys, and fails on those of a monitored session's fetches."""
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for one in value for leaf in leaves(one)] if isinstance(value, (list, tuple)) else [value]
