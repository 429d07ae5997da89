"""Has glibc's malloc keep freed memory. Otherwise each step gives its large tensors back, and faults them in again."""

import os
from typing import Any, Dict, Iterator

from ..change import Change, Offer

# By the name in the environment: the number for mallopt, and the value. glibc allows no higher threshold for mmap.
_SETTINGS = {
    "MALLOC_MMAP_THRESHOLD_": (-3, 32 << 20),
    "MALLOC_TRIM_THRESHOLD_": (-1, 1 << 30),
    "MALLOC_TOP_PAD_": (-2, 64 << 20),
}


def _offers(_: Any) -> Iterator[Offer]:
    if not any(name in os.environ for name in _SETTINGS):
        values = {name: value for name, (_, value) in _SETTINGS.items()}
        words = " ".join(f"{name}={value}" for name, value in values.items())
        yield Offer(values, "keep freed memory", f"Start the program with `{words}` in its environment.")


def _prepare(values: Dict[str, int]) -> None:
    import ctypes

    for name, value in values.items():
        ctypes.CDLL(None).mallopt(_SETTINGS[name][0], value)


CHANGE = Change(
    "allocator", hook="configs", rules=("big-temporary",), offers=_offers, prepare=_prepare, is_general=True
)
