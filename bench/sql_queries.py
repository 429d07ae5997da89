"""Times SQL over a million executions, and the exports of them."""

import argparse
import importlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, List

import compare

LEAST_EXECUTIONS, MOST_GROUPING_SECONDS = 1_000_000, 1.0
GROUPINGS = {
    "by type": "SELECT type, count(*), sum(duration_ns) FROM executions GROUP BY type",
    "by name": "SELECT name, count(*), sum(duration_ns) FROM executions GROUP BY name",
    "by step and device": "SELECT step, device, count(*), max(duration_ns) FROM executions GROUP BY step, device",
    "by an expression": "SELECT duration_ns / 1000, count(*) FROM executions GROUP BY 1",
}
OTHERS = {
    "by type, with steps": "SELECT type, sum(total_ns) FROM executions JOIN steps USING (step) GROUP BY type",
    "by type, with nodes": "SELECT n.type, sum(total_ns) FROM executions JOIN nodes n ON n.id = node GROUP BY 1",
    "one id": "SELECT * FROM executions WHERE id = 500000",
    "a millisecond": "SELECT count(*) FROM executions WHERE start_ns BETWEEN 50000000 AND 51000000",
}


def time_query(package: Any, inputs: List[Path], query: str) -> List[float]:
    """Its seconds and its CPU seconds on a profile that has just been read, and its seconds when it is asked again."""
    with package.open(*inputs) as profile:
        began, cpu_began = time.perf_counter(), time.process_time()
        profile.sql(query)
        ended, cpu_ended = time.perf_counter(), time.process_time()
        profile.sql(query)
        return [ended - began, cpu_ended - cpu_began, time.perf_counter() - ended]


def time_exports(build: Path, inputs: List[Path]) -> None:
    print("export, with reading  seconds  peak MB")
    for to in ("pprof", "sqlite", "tensorboard"):
        with tempfile.TemporaryDirectory() as scratch:
            usage = compare.measure([build / "stepscope", "export", "--to", to, "-o", scratch + "/out", *inputs])
        print(f"{to:21} {usage.seconds:7.2f}  {usage.peak_mb:7.0f}")


def time_sql(options: argparse.Namespace) -> None:
    build = options.build
    os.environ["STEPSCOPE_LIBRARY"] = str(build / "libstepscope.so")
    sys.path.insert(0, str(build / "python-path"))
    package = importlib.import_module("stepscope")
    inputs = [path for name in ("loop", "wide") for path in compare.inputs_of(compare.large_trace(name, options))]

    time_exports(build, inputs)  # First, as a child's peak memory starts from that of this process.

    began = time.perf_counter()
    with package.open(*inputs) as profile:
        reading = time.perf_counter() - began
        [count] = profile.sql("SELECT count(*) FROM executions")[0].values()
    print(f"{count:,} executions, read in {reading:.2f} s\nquery                first s  CPU s  again s  target")
    for name, query in {**GROUPINGS, **OTHERS}.items():
        runs = [time_query(package, inputs, query) for _ in range(options.runs)]
        first, cpu, again = map(statistics.median, zip(*runs))
        is_judged = name in GROUPINGS and count >= LEAST_EXECUTIONS
        target = compare.verdict(first < MOST_GROUPING_SECONDS) if is_judged else ""
        print(f"{name:20} {first:7.3f}  {cpu:5.2f}  {again:7.4f}  {target}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="a Python with TensorFlow 1.14, to make missing traces")
    parser.add_argument("--data", type=Path, required=True, help="where the large traces are kept")
    parser.add_argument("--build", type=Path, default=compare.STEPSCOPE.parent)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    time_sql(parser.parse_args())
