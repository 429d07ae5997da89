"""Times one job on a large trace, with TensorFlow's modules or with our stand-ins. bench/tfprof.py runs it.

usage: tfprof_job.py tensorflow|stepscope|unparsed profiler|timeline FOLDER

`unparsed` is the stand-ins with their own RunMetadata.
"""

import hashlib
import importlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Dict, Iterator

import tensorflow as tf

TENSORFLOW = {"profiler": "tensorflow.python.profiler.model_analyzer", "timeline": "tensorflow.python.client.timeline"}

seconds: Dict[str, float] = {}


def timed(part: str, call: Callable[..., Any], *arguments: Any) -> Any:
    start, start_cpu = time.perf_counter(), time.process_time()
    result = call(*arguments)
    spent, spent_cpu = time.perf_counter() - start, time.process_time() - start_cpu
    for name, amount in ((part, spent), ("total", spent), ("cpu", spent_cpu)):
        seconds[name] = seconds.get(name, 0) + amount
    return result


def traces(folder: Path, kind: Any) -> Iterator[Any]:
    """Parsing is not timed: a program gets its RunMetadata from `Session.run`."""
    for path in sorted(folder.glob("step_*.run_metadata.pb")):
        yield kind.FromString(path.read_bytes())


def run_profiler(module: Any, folder: Path, steps: Iterator[Any]) -> str:
    """Returns a digest of the printed table."""
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString((folder / "graph.pb").read_bytes()), name="")
    profiler = timed("new", module.Profiler, graph)
    for step, trace in enumerate(steps):
        timed("add_step", profiler.add_step, step, trace)
    builder = tf.profiler.ProfileOptionBuilder
    with tempfile.NamedTemporaryFile() as report:
        options = builder(builder.time_and_memory(min_bytes=0)).select(["micros", "bytes", "float_ops", "occurrence"])
        timed("view", profiler.profile_operations, options.with_file_output(report.name).build())
        return hashlib.sha256(Path(report.name).read_bytes().split(b"\nProfile:\n")[1]).hexdigest()


def run_timeline(module: Any, steps: Iterator[Any]) -> int:
    """Returns the number of events."""
    return sum(
        timed("view", module.Timeline(trace.step_stats).generate_chrome_trace_format).count('"ph":') for trace in steps
    )


def main(tool: str, job: str, path: str) -> None:
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # tfprof prints from C++.
    module = importlib.import_module(TENSORFLOW[job] if tool == "tensorflow" else f"stepscope.{job}")
    steps = traces(
        Path(path), (importlib.import_module("stepscope.profiler") if tool == "unparsed" else tf).RunMetadata
    )
    answer = run_profiler(module, Path(path), steps) if job == "profiler" else run_timeline(module, steps)
    print(json.dumps({**seconds, "answer": answer}), file=results, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
