"""The file of doubles in which a trial counts its steps. src/tune/timeline.c reads it while the trial runs."""

import contextlib
import math
import mmap
import time
from typing import Iterator

_COUNT, _PAUSED, _BEGAN, _SIDES, _ENDS = 0, 1, 2, 3, 11
_CALLS, _SECONDS, _LOGARITHMS, _SQUARES = range(4)  # For each side of an alternation.


class Clock:
    def __init__(self, path: str) -> None:
        with open(path, "r+b") as file:
            self._values = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")

    def now(self) -> float:
        """Without the time that looking at results has taken."""
        return time.monotonic() - self._values[_PAUSED]

    def count(self) -> int:
        return int(self._values[_COUNT])

    def begin_step(self) -> None:
        if not self._values[_BEGAN]:
            self._values[_BEGAN] = self.now()

    def end_step(self) -> None:
        count = self.count()
        if _ENDS + count < len(self._values):
            self._values[_ENDS + count] = self.now()
            self._values[_COUNT] = count + 1

    def add_to_side(self, is_changed: bool, seconds: float) -> None:
        side, logarithm = _SIDES + 4 * is_changed, math.log(seconds)
        self._values[side + _CALLS] += 1
        self._values[side + _SECONDS] += seconds
        self._values[side + _LOGARITHMS] += logarithm
        self._values[side + _SQUARES] += logarithm**2

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self._values[_PAUSED] += time.monotonic() - began
