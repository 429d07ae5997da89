"""Reads the gauges, on a thread of its own: often at first, and then ever less."""

import signal
import time
from typing import Callable, Set

from .. import injected, unpatched_sleep, unpatched_start_thread
from ..storage import store
from . import gauges, gpu_monitor

_clock = time.perf_counter

# The gap between readings is this share of the time so far, so that a short run has enough and a long one pays little.
_GAP_SHARE = 1 / 100
_SHORTEST_GAP_SECONDS = 0.005
_LONGEST_GAP_SECONDS = 5.0  # So that a late change still shows in a run of days.
# The thread takes the interpreter's lock from the program, so it wakes and reads only at every few gaps. Its sleep has
# bounds, since it also writes calls that wait, and must end soon after the recording.
_GAPS_PER_READING, _SHORTEST_SLEEP_SECONDS, _LONGEST_SLEEP_SECONDS = 4, 0.05, 0.5
_THREAD_GAP_SHARE = 0.25  # Of the time so far. The threads' CPU times take a system call each.
_FREE_HEAP_SECONDS, _HEAP_SHARE = 0.05, 0.001  # Reading the heap may take this long, plus this share of the run.
_MOST_RESTARTS = 8  # Each new kind starts the gaps afresh. A sweep of many kinds must not keep them short for good.

running: "Set[Monitor]" = set()  # Those whose threads have not ended.


class Monitor:
    def __init__(self, files: store.Store, on_wake: Callable[[], None], on_fault: Callable[[Exception], None]) -> None:
        self._store = files
        self._on_wake, self._on_fault = on_wake, on_fault
        self._gauges = gauges.Gauges()
        self.gpus = gpu_monitor.GpuMonitor(files)
        self._kinds: Set[int] = set()
        self._first_began = self.began = _clock()
        self._heap_seconds = 0.0
        self._next_call_gauges = self._next_gauges = self._next_threads = 0.0
        self._is_on = True

    def start(self) -> None:
        running.add(self)
        unpatched_start_thread(self._run, ())  # Unlike threading, this keeps it out of the program's list of threads.

    def _gap(self, now: float) -> float:
        thinning = 2.0**self._store.monitor_space.level
        usual = min((now - self.began) * _GAP_SHARE, _LONGEST_GAP_SECONDS)
        return usual * thinning + _SHORTEST_GAP_SECONDS * (thinning - 1)

    def note_kind(self, kind: int) -> None:
        """A new job, such as training after a long set-up, is looked at as closely as the first."""
        if kind not in self._kinds and len(self._kinds) < _MOST_RESTARTS:
            self._kinds.add(kind)
            self.began = _clock()
            injected.look_closely()
            self._next_call_gauges = self._next_threads = 0.0

    def after_call(self, now: float) -> None:
        """Memory is lowest, and the same from step to step, between calls. That is where a leak shows best."""
        if now >= self._next_call_gauges and self._is_on:
            self._next_call_gauges = now + self._gap(now)
            self._store.add_gauges(self._gauges.process(after_call=True) + self._read_heap(now))

    def _read_heap(self, now: float) -> bytes:
        """It takes longer the more fragments the heap has, so it has a budget."""
        if self._heap_seconds > _FREE_HEAP_SECONDS + _HEAP_SHARE * (now - self._first_began):
            return b""
        began = _clock()
        record = self._gauges.heap()
        self._heap_seconds += _clock() - began
        return record

    def _read(self, now: float) -> None:
        if now >= self._next_gauges:
            self._next_gauges = now + self._gap(now) * _GAPS_PER_READING
            self._store.add_gauges(self._gauges.process(after_call=False) + self.gpus.read())
        if now >= self._next_threads:
            self._next_threads = now + max((now - self.began) * _THREAD_GAP_SHARE, self._gap(now))
            self._store.add_gauges(self._gauges.threads())

    def _sleep_seconds(self, now: float) -> float:
        return max(min(self._next_gauges - now, _LONGEST_SLEEP_SECONDS), self._gap(now), _SHORTEST_SLEEP_SECONDS)

    def _run(self) -> None:
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, list(signal.Signals))  # They must wake the threads of the program.
            unpatched_sleep(_SHORTEST_GAP_SECONDS)
            while self._is_on and not self._store.is_monitor_full:
                self._read(_clock())
                self._on_wake()
                unpatched_sleep(self._sleep_seconds(_clock()))
            self.gpus.close()
        except Exception as error:
            if self._is_on:
                self._on_fault(error)
        finally:
            running.discard(self)

    def stop(self) -> None:
        self._is_on = False
