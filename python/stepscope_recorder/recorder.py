"""Times each call of this process, and has a sample of them traced."""

import collections
import os
import time
from types import FrameType
from typing import Any, Deque, Optional, Tuple

from . import catalog, graphs, journal, manifest, profiler, schedule, store, tracing

_clock = time.perf_counter
_wall_clock = time.time  # Op times are on this one.

# Writing a call takes over 30 µs with the caches as a step leaves them, and a tenth of that in a batch.
_CALLS_WRITTEN_AT_ONCE, _BATCH_SECONDS = 256, 0.25

_LOWERED_NOTE = (
    "One of the program's own full traces was lowered to SOFTWARE_TRACE, because a call that stepscope was tracing "
    "held TensorFlow's profiler and did not end."
)


class Call:
    """One call, from `Recorder.begin` to `Recorder.end`."""

    __slots__ = ("began", "borrows_profiler", "flags", "index", "kind", "period_ns", "plan", "start", "trace")

    plan: catalog.Plan
    kind: catalog.Kind
    index: int
    flags: int
    start: float
    began: float
    period_ns: int
    trace: Optional[tracing.Trace]
    borrows_profiler: bool


class Recorder:
    def __init__(self, recording: manifest.Manifest) -> None:
        self.pid = os.getpid()
        self.store = store.Store(recording)
        self.profiler = profiler.Profiler()
        self.is_on = self.store.is_open
        self._schedule = schedule.Schedule(recording, self.store.trace_space)
        self._catalog = catalog.Catalog(self.store, self._schedule)
        self._disturbances = 0  # Counts traces, so that a period can tell whether it holds one.
        self.quiet_calls: Deque[Tuple[catalog.Kind, float, float, int]] = collections.deque()  # Began, ended, flags.
        self.write_after = 0.0
        self._writes = 0

    def _wants_trace(self, plan: catalog.Plan, kind: catalog.Kind, index: int) -> bool:
        # The first call with new fetches is slow, so the next one is a better sample, unless each call has new ones.
        if plan.is_fresh and index > 0 and not kind.last_was_fresh and self._schedule.is_default:
            return False
        if not self._schedule.is_due(kind.progress, index):
            return False
        kind.progress.usual_next_index = float("inf")  # Keeps other threads from tracing this kind meanwhile.
        return True

    def begin(
        self, session: Any, fetches: Any, caller: FrameType, options: Any, run_metadata: Any, can_trace: bool
    ) -> Optional[Call]:
        """None if the call is not recorded."""
        self.write_quiet_calls()
        plan = self._catalog.plan_for(session, fetches, caller)
        if plan is None or plan.kind is None:
            return None
        kind = plan.kind
        call = Call()
        call.plan, call.kind, call.trace = plan, kind, None
        call.index = index = next(kind.indices)
        own_level = options.trace_level if options is not None else 0
        if can_trace and index >= kind.progress.usual_next_index and self._wants_trace(plan, kind, index):
            call.trace = tracing.Trace(session, options, run_metadata, not plan.has_partitions)
            call.trace.choose_level(self.profiler, session, may_block=kind.progress.is_auxiliary)
        call.borrows_profiler = own_level >= profiler.HARDWARE_TRACE
        if call.borrows_profiler and not self.profiler.make_way() and can_trace and not session.sess_str:
            call.trace = call.trace or tracing.Trace(session, options, run_metadata, not plan.has_partitions)
            call.trace.options.trace_level = profiler.SOFTWARE_TRACE
            self.store.add_note(_LOWERED_NOTE)

        call.flags = self._period_flags(kind) | (journal.TRACED if own_level or call.trace else 0)
        kind.last_was_fresh, plan.is_fresh = plan.is_fresh, False
        if plan.is_cold:
            plan.is_cold = False
            call.flags |= journal.COLD
            kind.disturbances_at_last_start = -1
        call.start = _wall_clock()
        call.began = _clock()
        call.period_ns = self._advance_period(kind, call.began)
        return call

    def _period_flags(self, kind: catalog.Kind) -> int:
        before, kind.disturbances_at_last_start = kind.disturbances_at_last_start, self._disturbances
        return journal.DISTURBED if before != self._disturbances else 0

    @staticmethod
    def _advance_period(kind: catalog.Kind, began: float) -> int:
        before, kind.last_start = kind.last_start, began
        return -1 if before is None else int((began - before) * 1e9)

    def _encode(
        self, kind: catalog.Kind, flags: int, index: int, start: float, seconds: float, period_ns: int
    ) -> bytes:
        """The call's record, or nothing if thinning or the size cap leaves it out."""
        if not flags & (journal.TRACED | journal.COLD | journal.FAILED):
            kind.untraced_seconds = seconds
        fields = (flags, index, int(start * 1e9), int(seconds * 1e9), period_ns)
        level = self.store.call_space.level
        if level:
            if index < kind.next_kept_index:
                kind.last_unkept = fields
                self.store.call_space.note_thinning()
                return b""
            kind.next_kept_index = index + (1 << level) + 1  # Odd, so as not to keep step with the program's habits.
            kind.last_unkept = None
        return journal.call_record(kind.number, *fields) if self.store.has_room_for_call() else b""

    def write_quiet_calls(self) -> None:
        if not self.quiet_calls or not self.is_on or self.pid != os.getpid():
            self.quiet_calls.clear()
            return
        with self.store.lock:
            now = _clock()
            to_wall_clock = _wall_clock() - now
            batch = [self.quiet_calls.popleft() for _ in range(len(self.quiet_calls))]
            batch.sort(key=lambda call: call[1])
            records = []
            for kind, began, ended, flags in batch:
                period_ns, flags = self._advance_period(kind, began), flags | self._period_flags(kind)
                records.append(
                    self._encode(kind, flags, next(kind.indices), began + to_wall_clock, ended - began, period_ns)
                )
            self._writes += 1
            self.write_after = now + _BATCH_SECONDS if self._writes > _CALLS_WRITTEN_AT_ONCE else 0.0
            self.store.add_calls(b"".join(records))

    def end(self, session: Any, call: Call, failed: bool) -> None:
        seconds = _clock() - call.began
        kind, trace, saved = call.kind, call.trace, False
        if failed:
            call.flags |= journal.FAILED
        if call.flags & journal.TRACED:
            self._disturbances += 1
            if call.borrows_profiler:
                self.profiler.resume()
            if trace is not None:
                seconds -= trace.set_up_seconds
                saved = self._end_trace(session, call, trace, seconds)
        kind.quiet_calls = self._schedule.quiet_calls(kind.progress, call.index, kind.untraced_seconds)
        if self.is_on and not saved:
            self.store.add_calls(self._encode(kind, call.flags, call.index, call.start, seconds, call.period_ns))

    def _end_trace(self, session: Any, call: Call, trace: tracing.Trace, seconds: float) -> bool:
        """Returns whether the call was saved, with its trace."""
        kind, began_saving = call.kind, _clock()
        trace.finish()
        kind.progress.usual_next_index = kind.progress.next_index
        if trace.data is None or not self.is_on:
            return False
        tag = "{}_{}_{}".format(kind.name, kind.number, call.index)
        event = graphs.trace_event(tag, call.index, trace.data, keep_partitions=not call.plan.has_partitions)
        start_ns = int((call.start + trace.set_up_seconds) * 1e9)
        record = journal.call_record(kind.number, call.flags, call.index, start_ns, int(seconds * 1e9), call.period_ns)
        with self.store.lock:
            saved = self.store.add_trace(session.graph, record, tag, event)
        call.plan.has_partitions = True
        self._disturbances += 1

        slowdown = 0.0 if kind.untraced_seconds is None else max(seconds - kind.untraced_seconds, 0.0)
        # A new callable's first run is slow in itself, and so says nothing of what the next trace will cost.
        self._schedule.charge(
            kind.progress, _clock() - began_saving + slowdown, 0.0 if trace.set_up_seconds else slowdown
        )
        self._schedule.advance(kind.progress, call.index, saved)
        return saved

    def finish(self) -> None:
        """The process is ending. After thinning, a kind's last call is what tells how many there were."""
        self.write_quiet_calls()
        for kind in list(self._catalog.kinds.values()):
            if kind.last_unkept and self.is_on and self.store.has_room_for_call():
                self.store.add_calls(journal.call_record(kind.number, *kind.last_unkept))
