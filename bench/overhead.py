"""Measures what recording costs, from inside one recorded process, since separate runs differ by more than that.

usage: stepscope record -- python overhead.py MODEL SECONDS
"""

import json
import statistics
import sys
import time
from typing import Any, Callable, Dict, List, Set

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.client import session as sessions

Step = Callable[[], Any]
ENTRY_POINTS = [(sessions.BaseSession, "run"), (sessions.BaseSession._Callable, "__call__")]
PATCHED = [getattr(owner, name) for owner, name in ENTRY_POINTS]
CALLS_PER_TURN = 5
RANDOM = np.random.RandomState(0)
INJECTED = sys.modules["stepscope_recorder.injected"]
SAMPLER_SECONDS_OF_START: float = INJECTED.sampler_seconds()  # What that delays is in the time to start and end.


def set_recording(on: bool) -> None:
    for (owner, name), patched in zip(ENTRY_POINTS, PATCHED):
        setattr(owner, name, patched if on else patched.__wrapped__)


def time_python_part() -> List[float]:
    """A median cannot see the rare call that writes a batch or is considered for a trace, so those are timed apart."""
    recorder = sys.modules["stepscope_recorder.core.recorder"].Recorder
    seconds = []

    def timing(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = method(*arguments)
            seconds.append(time.perf_counter() - start)
            return result

        return call

    for name in ("begin", "end", "end_batch"):
        setattr(recorder, name, timing(getattr(recorder, name)))
    return seconds


def sampler_seconds() -> float:
    """The CPU time of the recorder's threads. All of it is counted, though much runs beside the program."""
    [thread] = [
        thread for thread, frame in sys._current_frames().items() if "stepscope_recorder" in frame.f_code.co_filename
    ]
    of_stacks: float = INJECTED.sampler_seconds()
    return of_stacks - SAMPLER_SECONDS_OF_START + time.clock_gettime(time.pthread_getcpuclockid(thread))


def timed(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


PYTHON_SECONDS = time_python_part()


def training(logits: Any, feed: Dict[Any, Any], monitored: bool = False) -> Step:
    loss = tf.reduce_mean(tf.square(logits))
    train = tf.train.AdamOptimizer().minimize(loss)
    session = tf.train.MonitoredSession() if monitored else tf.Session()
    if not monitored:
        session.run(tf.global_variables_initializer())
    return lambda: session.run([loss, train], feed)


def perceptron(batch: int, inputs: int, width: int, monitored: bool = False) -> Step:
    x = tf.placeholder(tf.float32, [None, inputs])
    logits = tf.layers.dense(tf.layers.dense(x, width, tf.nn.relu), 10)
    return training(logits, {x: RANDOM.rand(batch, inputs).astype(np.float32)}, monitored)


def lstm() -> Step:
    x = tf.placeholder(tf.float32, [None, 50, 32])
    _, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(32), x, dtype=tf.float32)
    return training(state.h, {x: RANDOM.rand(16, 50, 32).astype(np.float32)})


def keras(batch: int, inputs: int, width: int) -> Step:
    model = tf.keras.Sequential([tf.keras.layers.Dense(width, "relu", input_shape=[inputs]), tf.keras.layers.Dense(10)])
    model.compile("adam", "mse")
    x, y = RANDOM.rand(batch, inputs).astype(np.float32), RANDOM.rand(batch, 10).astype(np.float32)
    return lambda: model.train_on_batch(x, y, reset_metrics=False)


def median_of_turn(step: Step, is_recorded: bool) -> float:
    set_recording(is_recorded)
    step()  # The switch has emptied Python's caches of methods.
    return statistics.median(timed(step) for _ in range(CALLS_PER_TURN))


def added_per_call(step: Step, calls: int) -> float:
    """Plain and recorded calls take turns."""
    differences = []
    for pair in range(calls // (CALLS_PER_TURN + 1)):
        seconds = {on: median_of_turn(step, on) for on in (pair % 2 == 0, pair % 2 == 1)}
        differences.append(seconds[True] - seconds[False])
    set_recording(True)
    return statistics.median(differences)


def run(model: str, length_seconds: float) -> Dict[str, float]:
    """Adds up what the traced steps took beyond the median, saving included, the sampling, and the calls."""
    builders: Dict[str, Callable[[], Step]] = {
        "tiny": lambda: perceptron(2, 2, 2),
        "tiny-monitored": lambda: perceptron(2, 2, 2, True),
        "tiny-keras": lambda: keras(2, 2, 2),
        "mlp": lambda: perceptron(128, 784, 256),
        "lstm": lstm,
        "keras": lambda: keras(128, 784, 256),
    }
    step = builders[model]()
    trace_class = sys.modules["stepscope_recorder.tf1.tracing"].Trace
    start_trace = trace_class.__init__
    times: List[float] = []
    traced: List[int] = []
    in_traces: Set[int] = set()

    def count_trace(*arguments: Any) -> None:
        traced.append(len(times))
        in_traces.update((len(PYTHON_SECONDS), len(PYTHON_SECONDS) + 1))  # Its `begin` and its `end`.
        start_trace(*arguments)

    trace_class.__init__ = count_trace
    PYTHON_SECONDS.clear()
    start = time.perf_counter()
    while time.perf_counter() - start < length_seconds:
        times.append(timed(step))
    seconds = time.perf_counter() - start
    trace_class.__init__ = start_trace
    sampling = sampler_seconds()
    in_python = sum(part for index, part in enumerate(PYTHON_SECONDS) if index not in in_traces)

    usual = statistics.median(times)
    tracing = sum(max(times[index] - usual, 0) for index in traced)
    per_call = max(added_per_call(step, int(length_seconds / 6 / usual)), 0)
    return {
        "seconds": seconds,
        "step_seconds": usual,
        "calls": len(times),
        "traces": len(traced),
        "tracing_seconds": tracing,
        "sampling_seconds": sampling,
        "calls_seconds": per_call * len(times) + in_python,
    }


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1], float(sys.argv[2]))))
