"""Times each call of this process, and has a sample of them traced."""

import atexit
import os
import time
from types import FrameType
from typing import Any, Optional

from . import catalog, graphs, journal, manifest, profiler, schedule, store, tracing

_clock = time.perf_counter
_wall_clock = time.time  # Op times are on this one.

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
        atexit.register(self._keep_last_calls)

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

        flags = journal.TRACED if own_level or call.trace else 0
        if kind.disturbances_at_last_start != self._disturbances:
            flags |= journal.DISTURBED
        kind.disturbances_at_last_start = self._disturbances
        kind.last_was_fresh, plan.is_fresh = plan.is_fresh, False
        if plan.is_cold:
            plan.is_cold = False
            flags |= journal.COLD
            kind.disturbances_at_last_start = -1
        call.flags = flags
        call.start = _wall_clock()
        call.began = began = _clock()
        call.period_ns = -1 if kind.last_start is None else int((began - kind.last_start) * 1e9)
        kind.last_start = began
        return call

    def end(self, session: Any, call: Call, failed: bool) -> None:
        seconds = _clock() - call.began
        kind, trace = call.kind, call.trace
        if failed:
            call.flags |= journal.FAILED
        if call.flags & journal.TRACED:
            self._disturbances += 1
            if call.borrows_profiler:
                self.profiler.resume()
            if trace is not None:
                seconds -= trace.set_up_seconds
                if self._end_trace(session, call, trace, seconds):
                    return
        elif not call.flags & (journal.COLD | journal.FAILED):
            kind.untraced_seconds = seconds
        if not self.is_on:
            return
        fields = (call.flags, call.index, int(call.start * 1e9), int(seconds * 1e9), call.period_ns)
        level = self.store.call_space.level
        if level:
            if call.index < kind.next_kept_index:
                kind.last_unkept = fields
                self.store.call_space.note_thinning()
                return
            kind.next_kept_index = (
                call.index + (1 << level) + 1
            )  # Odd, so as not to keep step with the program's habits.
            kind.last_unkept = None
        self.store.add_call(journal.call_record(kind.number, *fields))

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

    def _keep_last_calls(self) -> None:
        """After thinning, a kind's last call is what tells how many there were."""
        if not self.is_on or self.pid != os.getpid():
            return
        try:
            for kind in list(self._catalog.kinds.values()):
                if kind.last_unkept:
                    self.store.add_call(journal.call_record(kind.number, *kind.last_unkept))
        except OSError:
            pass  # The count is then a lower bound, as it is after a kill.
