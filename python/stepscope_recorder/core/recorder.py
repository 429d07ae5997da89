"""Times each call of this process, and has a sample of them traced."""

import bisect
import os
import threading
import time
from types import FrameType
from typing import Any, Callable, Dict, List, NamedTuple, Optional

from .. import injected
from ..out_of_memory import watch
from ..pipelines import records as pipeline_records
from ..sampling import monitor, status
from ..storage import constants, graphs, journal, manifest, redaction, store
from ..tf1 import iterators, tracing
from ..tf2 import datasets, devices, function_tracing, functions
from . import catalog, cupti, feeds, gpus, profiler, schedule, trace_limit

_clock = time.perf_counter
_CALLS_WRITTEN_AT_ONCE = 100  # The first calls wait for no batch, so that a program that is killed early loses none.
_wall_clock = time.time  # Op times are on this one.

# A write takes 100 µs with the caches as a step leaves them, so calls wait in batches, for a share of the time so far.
# A kill loses the batch that waits, which is why it has a longest time.
_BATCH_SHARE, _LONGEST_BATCH_SECONDS = 1 / 16, 0.5
_MOST_BATCH_CALLS = 1024  # Half of what the log holds, since other threads go on adding to it.
_BATCHES_IN_FREE_SPACE = 32  # Thinning is set between batches, so none may take much of what is left.
_STALE_SECONDS = 0.05  # A batch that is overdue by this much is written by the sampling thread.

_STAGES_NOTE = (
    "The stages of tf.data ran too often to trace within 256 MB and 2 s, so their times are unknown. Record with "
    "--count 1 to trace them whatever it costs."
)

_KERNELS_NOTE = (
    "A call launches too many GPU kernels to trace within 256 MB and 2 s, so its traces have only the ops on the host, "
    "and the GPU's time is unknown. Record with --count 1 to trace the kernels whatever it costs."
)

# After a cold call this slow, the stacks of a graph this large are read at once, so that no trace has to pay for it.
_SLOW_COLD_SECONDS, _MANY_NODES = 1, 5000
_LONGEST_FAILURE = 400
_TRACED_FAILURE = " (the call was being traced, which takes memory; --count 0 only times calls)"

_LOWERED_NOTE = (
    "One of the program's own full traces was lowered to SOFTWARE_TRACE, because a call that stepscope was tracing "
    "held TensorFlow's profiler and did not end."
)

_PAUSED_NOTE = (
    "The calls inside a `with stepscope.record` block went to that block's own recording, and are not in this one."
)


class Entry(NamedTuple):
    """How a call came into TensorFlow 2."""

    began: float
    callee: Any
    function: Any  # The tf.function that it came through, or None.
    inputs: Callable[[], Any]  # Gives its tensors, or a tape's variables.


class Call:
    """One call, from `Recorder.begin` to `Recorder.end`."""

    __slots__ = (
        "began",
        "borrows_profiler",
        "collects_graph",
        "counted_before",
        "fed",
        "flags",
        "has_new_graph",
        "index",
        "iterators",
        "kind",
        "period_ns",
        "plan",
        "result",
        "start",
        "trace",
    )

    flags: int
    start: float
    began: float
    period_ns: int
    trace: Any  # A `tracing.Trace`, a `function_tracing.FunctionTrace` or None.

    def __init__(self, plan: catalog.Plan, kind: catalog.Kind) -> None:
        self.plan, self.kind, self.trace = plan, kind, None
        self.index = kind.take_index()
        self.fed: Optional[List[feeds.Feed]] = None  # Only for the few calls whose feeds are looked at.
        self.result: Any = None
        self.counted_before: Optional[int] = None  # Only if its ops are being counted.
        self.iterators: List[Any] = []  # Those that a traced call of TensorFlow 2 is given.
        self.borrows_profiler = self.has_new_graph = self.collects_graph = False


class Recorder:
    def __init__(self, recording: manifest.Manifest, on_fault: Callable[[Exception], None]) -> None:
        self.pid = os.getpid()
        self.store = store.Store(recording)
        self.profiler = profiler.of_process(self.pid)
        self._limiter = trace_limit.of_process(self.pid)
        self.is_on = False
        self._schedule = schedule.Schedule(recording, self.store.trace_space)
        self._catalog = catalog.Catalog(self.store, self._schedule)
        self._functions = functions.Functions(self.store, self._catalog)
        self._feeds = feeds.Feeds(self.store)
        self._pipelines = pipeline_records.Writer(self.store)
        self.log = injected.CallLog()
        self.log.fork_generation = injected.fork_generation()
        self._batches = 0
        self._open_traces: Dict[Any, int] = {}  # With the thread of each.
        self._device_role = ""  # Of the latest call that was seen to give a device work.
        self._on_fault = on_fault
        self._monitor: Optional[monitor.Monitor] = None

    def start(self) -> None:
        self.store.open()
        self.is_on = self.store.is_open
        if self.is_on:
            self._monitor = monitor.Monitor(self.store, self._write_stale_calls, self._on_fault)
            self._monitor.start()
            if self.store.is_in_run_folder:
                status.follow(self.log, self._request_traces)

    def _request_traces(self) -> None:
        """The user has asked for a trace now."""
        for kind in list(self._catalog.kinds.values()):
            if self._schedule.request(kind.progress):
                kind.quiet_calls = 0

    def stop(self) -> None:
        self.is_on = False
        status.unfollow(self.log)
        self._end_quiet_spells()
        if self._monitor:
            self._monitor.stop()

    def _wants_trace(self, plan: catalog.Plan, kind: catalog.Kind, index: int) -> bool:
        # The first call with new fetches is slow, so the next one is a better sample, unless each call has new ones.
        if plan.is_fresh and index > 0 and not kind.last_was_fresh and self._schedule.is_default:
            return False
        if not self._schedule.is_due(kind.progress, index) or not self._limiter.has_room():
            return False
        kind.progress.usual_next_index = float("inf")  # Keeps other threads from tracing this kind meanwhile.
        return True

    def _allowance_for(
        self, kind: catalog.Kind, is_of_function: bool, unsaved_nodes: int
    ) -> Optional[trace_limit.Allowance]:
        """None for a trace that the user asked for by number, which has no limit."""
        if not self._schedule.is_default:
            return None
        return trace_limit.Allowance(is_of_function, kind.untraced_seconds, kind.progress.caution, unsaved_nodes)

    def _refuse(self, call: Call, reason: str) -> None:
        self.store.add_refusal(call.kind.number, reason)
        self._schedule.postpone(call.kind.progress, call.index)

    def _can_copy(self, graphs_run: List[Any]) -> bool:
        """Whether TensorFlow may be asked for their optimised forms."""
        is_heavy = self._schedule.is_default and constants.are_heavy(graphs_run)
        if is_heavy:
            self.store.add_note(constants.LEFT_OUT_NOTE)
        return not is_heavy

    def _start_trace(self, call: Call, session: Any, options: Any, run_metadata: Any) -> None:
        unsaved_nodes = 0 if self.store.has_saved(session.graph) else session.graph.version
        allowance, progress = self._allowance_for(call.kind, False, unsaved_nodes), call.kind.progress
        reason = allowance and allowance.refusal(session.graph, tracing.runs_in_process(session), tracing.has_loop)
        if allowance and allowance.may_pass(tracing.timeout_seconds(session, options)):
            reason = trace_limit.NEAR_TIMEOUT
        if reason == trace_limit.UNCOUNTED:
            call.counted_before = self._limiter.count_ops(True)
            return
        if reason:
            self._refuse(call, reason)
            return
        with_partitions = not call.plan.has_partitions and self._can_copy([session.graph])
        self.store.begin_trace(call.kind.number, call.index)
        call.trace = tracing.Trace(session, options, run_metadata, with_partitions, allowance)
        self._open_traces[call.trace] = threading.get_ident()
        call.trace.start(self.profiler, session, may_block=progress.is_auxiliary)

    def expected_trace(self, session: Any, options: Any) -> Optional[tracing.Trace]:
        """One with the options that the first trace of such a call will most likely have. It is never started."""
        allowance = trace_limit.Allowance(False, None, trace_limit.Caution(), 0)
        if not self.is_on or not self._schedule.is_default or options.trace_level or allowance.is_short_of_memory:
            return None
        trace = tracing.Trace(session, options, None, self._can_copy([session.graph]), None)
        trace.options.trace_level = profiler.FULL_TRACE if tracing.gains_by_full(session) else profiler.SOFTWARE_TRACE
        return trace

    def _note_gpus(self, placement: gpus.Placement, graph: Any, default_device: str = "") -> None:
        if placement.seen and cupti.would_crash():
            self.store.add_note(cupti.MISSING_NOTE)
        if placement.seen and graph is not None:
            placement = placement._replace(asks_for_cpu=gpus.asks_for_cpu(graph, default_device))
        if self._monitor:
            self._monitor.gpus.note(placement)

    def _start_function_trace(self, call: Call, graph: Any, gpu: str) -> None:
        allowance = self._allowance_for(call.kind, True, 0 if graph.version else graph.node_count())
        reason = function_tracing.refusal(allowance) or (
            allowance and allowance.refusal(graph, True, type(graph).has_loop)
        )
        if reason:
            self._refuse(call, reason)
            return
        trace = function_tracing.FunctionTrace(graph, self.store, allowance, self._device_role, gpu)
        self._open_traces[trace] = threading.get_ident()
        if trace.start():
            self.store.begin_trace(call.kind.number, call.index)
            call.trace, call.collects_graph = trace, call.has_new_graph
        else:
            del self._open_traces[trace]
            self._schedule.postpone(call.kind.progress, call.index)

    def _looks_at_feeds(self, call: Call) -> bool:
        """A kind's first call gives its first trace something to be compared with."""
        progress = call.kind.progress
        is_sample = call.trace is not None or (call.index == 0 and progress.next_index != float("inf"))
        return is_sample and not progress.is_auxiliary and self._feeds.is_wanted(call.kind.number)

    def begin(
        self, session: Any, fetches: Any, caller: FrameType, options: Any, run_metadata: Any, can_trace: bool, fed: Any
    ) -> Optional[Call]:
        """None if the call is not recorded. `fed` has pairs of a tensor and its value, or is None if unknown."""
        entered = _clock()
        self.write_calls()
        plan = self._catalog.plan_for(session, fetches, caller)
        if plan is None or plan.kind is None:
            return None
        kind = plan.kind
        if self._monitor and not kind.progress.is_auxiliary:
            self._monitor.note_kind(kind.number)
        if plan.is_cold:
            self._note_gpus(gpus.of_session(session), session.graph)
        call = Call(plan, kind)
        index = call.index
        own_level = options.trace_level if options is not None else 0
        if can_trace and index >= kind.progress.usual_next_index and self._wants_trace(plan, kind, index):
            self._start_trace(call, session, options, run_metadata)
        if own_level:
            self._limiter.lift(call, True)
        call.borrows_profiler = own_level >= profiler.HARDWARE_TRACE
        if call.borrows_profiler and not self.profiler.make_way() and can_trace and not session.sess_str:
            call.trace = call.trace or tracing.Trace(session, options, run_metadata, False, None)
            call.trace.options.trace_level = profiler.SOFTWARE_TRACE
            self.store.add_note(_LOWERED_NOTE)
        if fed is not None and self._looks_at_feeds(call):
            call.fed = feeds.of_session(fed, self._feeds.wants_padding(kind.number))
        return self._start_clock(call, entered, bool(own_level or call.trace))

    def begin_eager(self, target: functions.Target, caller: FrameType, entry: Entry) -> Optional[Call]:
        """The same for TensorFlow 2."""
        entered = _clock()
        self.write_calls()
        plan = self._functions.plan_for(target, caller)
        kind, graph = plan.kind, target.graph
        if kind is None:
            return None
        if self._monitor:
            self._monitor.note_kind(kind.number)
        if not kind.progress.is_auxiliary:
            self._device_role = kind.role
        if plan.is_cold:
            self._note_gpus(gpus.of_context(), graph.source, devices.context().device_name)
        call = Call(plan, kind)
        if not target.has_run:
            call.has_new_graph = True
            plan.is_cold, call.collects_graph = self._functions.note_graph(
                kind, call.index, entry.callee, entry.function
            )
        progress = kind.progress
        progress.note_untraced(kind.untraced_seconds)
        if call.index >= progress.usual_next_index and self._wants_trace(plan, kind, call.index):
            inputs = entry.inputs()
            graph.note_inputs(inputs)
            call.iterators = datasets.iterators_among(inputs)
            # Before the profiler starts, so that it sees none of this.
            if self._feeds.is_wanted(kind.number):
                call.fed = functions.arguments_fed(target, inputs, self._feeds.wants_padding(kind.number))
            self._start_function_trace(call, graph, devices.gpu_among(inputs))
        elif self._looks_at_feeds(call):
            call.fed = functions.arguments_fed(target, entry.inputs(), self._feeds.wants_padding(kind.number))
        if call.collects_graph and not self._can_copy(graph.with_nested()):
            call.collects_graph, graph.is_heavy = False, True
        return self._start_clock(call, entered, call.trace is not None, entered - entry.began)

    def _start_clock(self, call: Call, entered: float, is_traced: bool, head_start: float = 0.0) -> Call:
        plan, kind = call.plan, call.kind
        kind.last_was_fresh, plan.is_fresh = plan.is_fresh, False
        call.start = _wall_clock() - head_start
        call.began = _clock() - head_start
        self.log.own_seconds += call.began + head_start - entered
        call.flags, call.period_ns = self.log.begin(kind, call.began)
        if is_traced:
            call.flags |= journal.TRACED
        if plan.is_cold:
            plan.is_cold = False
            call.flags |= journal.COLD
            kind.disturbances_at_last_start = -1
        return call

    def write_calls(self) -> None:
        log, space = self.log, self.store.call_space
        if not log.count or self.pid != os.getpid():
            return
        with self.store.lock:
            records, count = log.take()
            if self.is_on and self.store.has_room_for_calls(count):
                self.store.add_calls(records)
            if log.has_thinned:
                space.note_thinning()
            log.level = space.level
            log.batch_calls = min(space.free_bytes // _BATCHES_IN_FREE_SPACE // journal.CALL_BYTES, _MOST_BATCH_CALLS)

    def end_batch(self) -> None:
        ended = _clock()
        self.write_calls()
        if self._monitor and self.pid == os.getpid():
            self._batches += 1
            if self._batches > _CALLS_WRITTEN_AT_ONCE:
                self.log.write_after = ended + min((ended - self._monitor.began) * _BATCH_SHARE, _LONGEST_BATCH_SECONDS)
            self._leave(ended)

    def _write_stale_calls(self) -> None:
        """The program has stopped making calls, and may be about to be killed."""
        if _clock() > self.log.write_after + _STALE_SECONDS:
            self.write_calls()

    def _leave(self, ended: float) -> None:
        if self._monitor:
            self._monitor.after_call(ended)
        self.log.own_seconds += _clock() - ended

    def note_failure(self, error: Optional[BaseException], is_traced: bool) -> None:
        """Saves what there is to know about running out of memory. Other errors are the program's own business."""
        if not self.is_on or error is None or not watch.is_lack_of_memory(error):
            return
        op = getattr(error, "op", None)
        where = "" if op is None else " in {}".format(op.name)
        text = type(error).__name__ + where + (_TRACED_FAILURE if is_traced else "")
        self.store.add_failure(redaction.source_text(text[:_LONGEST_FAILURE]), graphs.stack_of_op(op) if op else ())

    def end(self, graph: Any, call: Call, failed: bool) -> None:
        ended = _clock()
        seconds = ended - call.began
        kind, trace, saved = call.kind, call.trace, False
        if failed:
            call.flags |= journal.FAILED
        if call.counted_before is not None:
            counted = self._limiter.count_ops(False) - call.counted_before
            kind.progress.caution.ops_per_second = (
                None if call.flags & (journal.COLD | journal.FAILED) else counted / seconds
            )
            self._schedule.retry(kind.progress, call.index)
        if call.flags & journal.TRACED:
            self.log.disturbances += 1
            self._limiter.lift(call, False)
            if call.borrows_profiler:
                self.profiler.resume()
            if trace is not None:
                seconds -= trace.set_up_seconds
                self.log.own_seconds += trace.set_up_seconds
                try:
                    saved = self._end_trace(graph, call, trace, seconds)
                finally:
                    self.store.end_trace(kind.number, call.index)
                    if trace.allowance:
                        self._limiter.note_saved(trace.allowance)
        if self.is_on:
            kind.quiet_calls = self._schedule.quiet_calls(kind.progress, call.index, kind.untraced_seconds)
        if self.is_on and not saved:
            self.log.add(kind, call.flags, call.index, call.began, seconds, call.period_ns, graph._version)
            self.write_calls()
        if self.is_on and call.fed is not None and not failed:
            self._feeds.add(kind.number, call.fed, call.result, self._pipelines.padding_read_by(kind.number))
        if self.is_on and call.has_new_graph:
            self._functions.note_retrace(kind, seconds)
        if self.is_on and call.flags & journal.COLD and not call.flags & (journal.TRACED | journal.FAILED):
            self._prepare_graph(graph, call, seconds)
        self._leave(ended)

    def _prepare_graph(self, graph: Any, call: Call, cold_seconds: float) -> None:
        """The stacks of a large graph take too long to read for a trace. They take far less than its cold call did."""
        if cold_seconds < _SLOW_COLD_SECONDS or call.kind.progress.is_auxiliary or not self._schedule.is_default:
            return
        if call.has_new_graph and graph.node_count() > _MANY_NODES:
            graph.read_stacks()
        elif graph._version > _MANY_NODES:
            self.store.read_stacks(graph)

    def _end_trace(self, graph: Any, call: Call, trace: Any, seconds: float) -> bool:
        """Returns whether the call was saved, with its trace."""
        kind, began_saving = call.kind, _clock()
        trace.finish(bool(call.flags & journal.FAILED))
        self._open_traces.pop(trace, None)
        kind.progress.usual_next_index = kind.progress.next_index
        if trace.outcome.is_hopeless:
            self.store.add_refusal(kind.number, trace.allowance.excess)
            self._schedule.advance(kind.progress, call.index, fitted=False)
        elif not trace.outcome.is_usable:
            self.store.add_refusal(kind.number, trace.allowance.excess)
            self._schedule.retry(kind.progress, call.index)
        elif kind.progress.caution.drops_stages:
            self.store.add_note(_STAGES_NOTE)
        if trace.outcome.is_usable and kind.progress.caution.drops_kernels:
            self.store.add_note(_KERNELS_NOTE)
        if trace.data is None or not self.is_on:
            return False
        tag = "{}_{}_{}".format(kind.name, kind.number, call.index)
        event = graphs.trace_event(tag, call.index, trace.data, keep_partitions=not call.plan.has_partitions)
        start_ns = int((call.start + trace.set_up_seconds) * 1e9)
        times = (start_ns, int(seconds * 1e9), call.period_ns)
        record = journal.call_record(kind.number, call.flags, call.index, *times, graph._version)
        with self.store.lock:
            saved = self.store.add_trace(graph, record, tag, event)
        if saved:
            read = datasets.measure(call.iterators) or iterators.read_in(graph, trace.data)
            self._pipelines.add(kind.number, tag, read)
        call.plan.has_partitions = True
        self.log.disturbances += 1

        slowdown = 0.0 if kind.untraced_seconds is None else max(seconds - kind.untraced_seconds, 0.0)
        # A new callable's first run is slow in itself, and so says nothing of what the next trace will cost.
        next_cost = (0.0 if trace.set_up_seconds or call.has_new_graph else slowdown) + trace.saving_seconds
        self._schedule.charge(kind.progress, _clock() - began_saving - trace.waited_seconds + slowdown, next_cost)
        if trace.saving_seconds and not call.has_new_graph:
            bisect.insort(kind.progress.traced_seconds, seconds)
        self._schedule.advance(kind.progress, call.index, saved)
        return saved

    def finish(self) -> None:
        """The process is ending. After thinning, a kind's last call is what tells how many there were."""
        if self._monitor:
            self._monitor.stop()
        if self.is_on and self._monitor:
            self._monitor.gpus.describe()
        if self.is_on:
            self._functions.finish()
            self._pipelines.finish()
            self.store.end_all_traces()
        for kind in list(self._catalog.kinds.values()):
            self.write_calls()
            self.log.add_last(kind)
        self.write_calls()

    def _end_quiet_spells(self) -> None:
        """Sessions remember their kinds, and would go on timing them for whichever recorder comes next."""
        for kind in list(self._catalog.kinds.values()):
            kind.quiet_calls = 0

    def pause(self) -> None:
        self._end_quiet_spells()
        self.write_calls()
        self.log.disturbances += 1
        if self.is_on:
            self.store.add_note(_PAUSED_NOTE)

    def close(self) -> None:
        """The recording ends, and the process goes on."""
        try:
            # An interrupt can cut our own code short. The next block would then find the profiler taken.
            for trace, thread in list(self._open_traces.items()):
                if thread == threading.get_ident():
                    trace.cancel()
            self.finish()
        finally:
            self.stop()
            self.store.close()
