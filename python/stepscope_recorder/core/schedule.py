"""Decides which calls to trace."""

import time
from typing import List, Optional

from ..storage import budget, manifest
from . import trace_limit

_DEFAULT_SKIP = 2  # The second call is often still slow.
_SHORTEST_GAP = 3  # Leaves untraced periods to measure.
_GAP_WITH_COUNT = 2  # Leaves an untraced call to compare each traced one with.
# The gap to the next trace is the call's index over a divisor, so that a short run has enough traces and a long one has
# some from every stage: about 20 in 100 calls, and 80 in a billion.
_GAP_DIVISOR, _LATE_GAP_DIVISOR, _LATE_INDEX = 8, 3, 128
# A kind with so many traces has enough for every analysis, and needs more only to show later stages. The gap then
# widens until a trace costs this share of it, but never beyond the calls so far, so a run's second half has a trace.
_ENOUGH_TRACES, _SHARE_OF_GAP = 24, 0.001

# Tracing may take this long, plus this share of the time so far. Together they are 0.5% of a one-minute run.
_FREE_SECONDS, _SHARE_OF_RUN = 0.2, 0.002
_AUXILIARY_SHARE = 1 / 4  # Of that time, for setting up and saving, which must leave some for the real work.
# A kind gets so many traces outside the budget if each is this cheap, so that it does not rest on one sample because
# other kinds used up the time.
_CHEAP_SECONDS, _CHEAP_TRACES = 0.1, 3
_CHEAP_FUNCTION_SECONDS = 0.5  # In TensorFlow 2 a trace costs more, and the first often finds a prefetch still full.
# If so many untraced calls in a row take this many times the median traced one, the traces no longer show the usual
# step, as when a prefetch has run dry. The kind then gets a few more outside the budget.
_OUTGROWN_RATIO, _OUTGROWN_LOOKS, _EXTRA_TRACES = 1.5, 2, 3
_RETRY_SECONDS = 0.5  # How often to look for that while a trace waits for the budget. Looking slows the call.

_MOST_QUIET_CALLS = 1 << 30  # Stands for infinity, which is no int.


class Progress:
    """How far the tracing of one kind has come."""

    def __init__(self, next_index: float, is_auxiliary: bool) -> None:
        self.is_auxiliary = is_auxiliary
        self.next_index = next_index
        self.usual_next_index = next_index  # What it would be without thinning.
        self.traces = 0
        self.cost_seconds = 0.0  # What its next trace is expected to cost.
        self.spent_seconds = 0.0  # What its latest trace did cost.
        self.traced_seconds: List[float] = []  # Of its traced calls, sorted. Only in TensorFlow 2.
        self.latest_trace = (0, 0.0)  # Its index and time.
        self.slow_looks = 0  # In a row, at untraced calls far slower than those, as when a prefetch has run dry.
        self.extra_traces = 0  # Taken for that reason.
        self.is_requested = False  # By the user, while the program runs.
        self.caution = trace_limit.Caution()

    def note_untraced(self, seconds: Optional[float]) -> None:
        traced = self.traced_seconds
        is_slow = traced and (seconds or 0) > _OUTGROWN_RATIO * traced[(len(traced) - 1) // 2]
        self.slow_looks = self.slow_looks + 1 if is_slow else 0


class Schedule:
    def __init__(self, settings: manifest.Manifest, space: budget.Budget) -> None:
        self._settings = settings
        self._space = space
        self._started = time.monotonic()
        self._spent_seconds = 0.0
        self.is_default = settings.every is None and settings.count is None

    def begin(self, is_auxiliary: bool = False) -> Progress:
        skip = _DEFAULT_SKIP if self._settings.skip is None else self._settings.skip
        return Progress(float("inf") if self._settings.count == 0 else skip, is_auxiliary)

    def _can_afford(self, progress: Progress) -> bool:
        """A kind's first trace is always taken, and so is whatever the user asked for by number."""
        if not self.is_default or progress.traces == 0 or progress.is_requested:
            return True
        cheap_seconds = _CHEAP_FUNCTION_SECONDS if progress.traced_seconds else _CHEAP_SECONDS
        if progress.traces < _CHEAP_TRACES and progress.cost_seconds <= cheap_seconds and not progress.is_auxiliary:
            return True
        if progress.slow_looks >= _OUTGROWN_LOOKS and progress.extra_traces < _EXTRA_TRACES:
            return True
        allowed = _FREE_SECONDS + _SHARE_OF_RUN * (time.monotonic() - self._started)
        if progress.is_auxiliary:
            allowed *= _AUXILIARY_SHARE
        return self._spent_seconds + progress.cost_seconds <= allowed

    def charge(self, progress: Progress, spent_seconds: float, next_cost_seconds: float) -> None:
        """A kind's first trace, with the graph that it saves, is needed for any report, so it is free."""
        if progress.traces > 0:
            self._spent_seconds += spent_seconds
        progress.cost_seconds, progress.spent_seconds = next_cost_seconds, spent_seconds

    @staticmethod
    def request(progress: Progress) -> bool:
        """Makes the next call due a trace, unless the kind is auxiliary or is being traced."""
        if progress.is_auxiliary or progress.usual_next_index > progress.next_index:
            return False
        progress.is_requested = True
        progress.next_index = progress.usual_next_index = 0
        return True

    def postpone(self, progress: Progress, index: int) -> None:
        """The trace that was due at `index` could not be made."""
        progress.next_index = progress.usual_next_index = index + self._gap(index)

    def retry(self, progress: Progress, index: int) -> None:
        """The trace at `index` was given up, and the next one will leave out more."""
        progress.next_index = progress.usual_next_index = index + 1

    def _gap(self, index: int) -> int:
        if self._settings.every is not None:
            return self._settings.every
        divisor = _GAP_DIVISOR if index < _LATE_INDEX else _LATE_GAP_DIVISOR
        return max(_SHORTEST_GAP, index // divisor) if self.is_default else _GAP_WITH_COUNT

    def _gap_for_cost(self, progress: Progress, index: int) -> int:
        """Going by the pace of the calls since the trace before."""
        earlier_index, earlier_time = progress.latest_trace
        now = time.monotonic()
        progress.latest_trace = (index, now)
        if not self.is_default or progress.traces < _ENOUGH_TRACES or now <= earlier_time:
            return 0
        calls_per_second = (index - earlier_index) / (now - earlier_time)
        return min(int(progress.spent_seconds / _SHARE_OF_GAP * calls_per_second), index)

    def advance(self, progress: Progress, index: int, fitted: bool) -> None:
        """Moves past the trace at `index`. One that did not fit under the size cap is the kind's last."""
        progress.traces += 1
        progress.is_requested = False
        progress.extra_traces += progress.slow_looks >= _OUTGROWN_LOOKS
        count: Optional[int] = self._settings.count
        if not fitted or (count is not None and progress.traces >= count):
            progress.next_index = progress.usual_next_index = float("inf")
            return
        gap = max(self._gap(index), self._gap_for_cost(progress, index))
        progress.usual_next_index = index + gap
        progress.next_index = index + (gap << self._space.level)

    def is_due(self, progress: Progress, index: int) -> bool:
        """Only worth asking from `usual_next_index` on."""
        if index < progress.next_index:
            self._space.note_thinning()
            progress.usual_next_index = progress.next_index
            return False
        return self._can_afford(progress)

    @staticmethod
    def quiet_calls(progress: Progress, index: int, call_seconds: Optional[float]) -> int:
        """How many calls after the one at `index` need not be asked about."""
        if progress.usual_next_index > index:
            return int(min(progress.usual_next_index - index - 1, _MOST_QUIET_CALLS))
        # A trace is overdue and waits for its time budget, which grows slowly.
        if not call_seconds:
            return 0
        most = index // _GAP_DIVISOR
        return min(int(_RETRY_SECONDS / call_seconds), most) if progress.traced_seconds else most
